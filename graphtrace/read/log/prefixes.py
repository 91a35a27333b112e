"""What launchers and CI systems put before each line, learned from the lines that start records."""

import re

_NAMES = rb"Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|Mon|Tue|Wed|Thu|Fri|Sat|Sun"
_TOKEN = re.compile(rb"( *\d+)|(" + _NAMES + rb")|(.)", re.DOTALL)
_TIME = re.compile(rb"\d{4}[-/]\d\d[-/]\d\d|\d+:\d\d(?::\d\d)?(?:[.,]\d+)?| *\d+\.\d+|(?:" + _NAMES + rb") *\d*")
_MOST_SHAPES = 64
_LONGEST = 1024


def channel_of(prefix: bytes) -> bytes:
    """Who wrote the line: the prefix without its clock."""
    return _TIME.sub(b"", prefix)


class Prefixes:
    def __init__(self) -> None:
        self._shapes: dict[bytes, re.Pattern[bytes]] = {}

    def learn(self, prefix: bytes) -> None:
        if len(prefix) > _LONGEST or self.match(prefix) == prefix:
            return
        shape = b"".join(
            rb" *\d+" if number else b"(?:" + _NAMES + b")" if name else re.escape(other)
            for number, name, other in _TOKEN.findall(prefix)
        )
        if len(self._shapes) == _MOST_SHAPES:
            del self._shapes[next(iter(self._shapes))]
        self._shapes[shape] = re.compile(shape)

    def match(self, line: bytes) -> bytes:
        """The longest known prefix that the line starts with, or none."""
        found = (shape.match(line) for shape in self._shapes.values())
        return max((match[0] for match in found if match), key=len, default=b"")
