"""The comment with which FX says where the next ops come from: `# File: model.py:12 in forward, code: x + 1`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from graphtrace._text import base_name

# Newer releases put a node's annotations between the `#` and `File:`. The bounds keep a search linear.
_PATH = r" File: (?P<path>[^\n]{0,4096}?)"
_PATH_ALONE = re.compile(_PATH + r"(?=:\d{1,9} in )")
_COMMENT = re.compile(_PATH + r":(?P<line>\d{1,9}) in (?P<function>[^\n]{0,4096}?), code: ?(?P<code>.*)")


@dataclass(frozen=True, slots=True)
class Source:
    """The line of the model that a node came from."""

    filename: str
    line: int
    function: str  # as printed, so "torch_dynamo_resume_in_f_at_7" after a graph break
    code: str  # empty if FX had no source text

    def __str__(self) -> str:
        return f"{base_name(self.filename)}:{self.line}"


def source_comments(text: str) -> Iterator[Source]:
    """Those of a printed graph, or of one line of it, in order and with repeats."""
    for match in _COMMENT.finditer(text):
        yield Source(match["path"], int(match["line"]), match["function"], match["code"].strip())


def split_at_paths(text: str) -> list[str]:
    """The comments' paths at the odd positions, and the text around them at the even ones."""
    return _PATH_ALONE.split(text)
