"""The events of a Trace Event file, a bounded batch at a time."""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import orjson

from graphtrace.read import limits
from graphtrace.read.files.decode import wide_encoding
from graphtrace.read.files.unpack import Stream
from graphtrace.read.limits import LimitExceeded
from graphtrace.read.problems import Problems

_CHUNK_BYTES = 256 * 1024  # what it is parsed into still fits the processor's cache
_EVENTS_BEGIN = re.compile(rb'"traceEvents"\s*:\s*\[')
_BETWEEN_OBJECTS = re.compile(rb"\}\s*,\s*\{")
_NEXT_EVENT = re.compile(r'\}\s*,\s*(?=\{\s*"(?:ph|name|cat|args|bp|id|pid|ts|dur)"\s*:)')
_SEPARATORS = re.compile(r"[\s,]*")
_LENIENT = json.JSONDecoder(strict=False)


def is_trace_event_file(head: bytes) -> bool:
    """Kineto's keys come first, and those of a large job can fill the head."""
    text = head.decode(wide_encoding(head) or "utf-8-sig", "replace")
    return bool(
        re.match(r'\s*\{\s*"', text)
        and re.search(r'"traceEvents"\s*:\s*\[|"deviceProperties"\s*:\s*\[|"distributedInfo"\s*:\s*\{', text)
    )


class EventStream:
    """`outside` is the text around the events, and `is_whole` whether their list ends. Both are known at the end."""

    def __init__(self, stream: Stream, problems: Problems) -> None:
        self._problems = problems
        self._pieces: Iterator[bytes] = iter(lambda: stream.read(_CHUNK_BYTES), b"")
        if encoding := wide_encoding(stream.head):
            self._pieces = (text.encode() for text in codecs.iterdecode(self._pieces, encoding, "replace"))
        self.outside = b""
        self.is_whole = False

    def __iter__(self) -> Iterator[list[Any]]:
        pending = self._after_header()
        for piece in self._pieces:
            pending += piece
            events, pending = _whole_events(pending) or self._one_by_one(pending, is_last=False)
            yield events
            if self.is_whole:
                self.outside += b"".join(islice(self._pieces, limits.EVENT_BYTES // _CHUNK_BYTES))
                return
        yield self._one_by_one(pending, is_last=True)[0]

    def _after_header(self) -> bytes:
        header = bytearray()
        for piece in self._pieces:
            searched = max(0, len(header) - 1024)
            header += piece
            if begin := _EVENTS_BEGIN.search(header, searched):
                self.outside = bytes(header[: begin.start()])
                return bytes(header[begin.end() :])
            if len(header) > limits.RECORD_BYTES:
                raise LimitExceeded(f"has no events in its first {limits.RECORD_BYTES // limits.MIB} MiB")
        self.outside = bytes(header)
        return b""

    def _one_by_one(self, data: bytes, is_last: bool) -> tuple[list[Any], bytes]:
        """For the end of the list, and for what orjson refuses: Kineto writes NaN, and does not escape all names."""
        text, position = data.decode(errors="surrogateescape"), 0
        events: list[Any] = []
        while (position := _end_of(_SEPARATORS.match(text, position))) < len(text):
            if text[position] == "]":
                self.is_whole = True
                self.outside += text[position + 1 :].encode(errors="surrogateescape")
                return events, b""
            try:
                event, position = _LENIENT.raw_decode(text, position)
                events.append(event)
            except (ValueError, RecursionError) as error:
                following = None if _ran_out(error, text) else _NEXT_EVENT.search(text, position)
                if not following and (is_last or len(text) - position < limits.EVENT_BYTES):
                    break  # it is cut, or the rest of it is still to come
                self._problems.add("bad-json", "has an event that is not valid JSON; it was left out")
                position = following.end() if following else len(text)
        return events, text[position:].encode(errors="surrogateescape")


def _whole_events(data: bytes) -> tuple[list[Any], bytes] | None:
    """The events before the last `}, {`, and the rest. They parse only if that does stand between two events."""
    end = len(data)
    while (end := data.rfind(b"}", 0, end)) >= 0:
        if between := _BETWEEN_OBJECTS.match(data, end):
            try:
                return orjson.loads(b"[" + data[: end + 1] + b"]"), data[between.end() - 1 :]
            except orjson.JSONDecodeError:
                break
    return None


def _ran_out(error: Exception, text: str) -> bool:
    """Whether the text ends inside a value, such as `-Infinity` or a string."""
    if not isinstance(error, json.JSONDecodeError):
        return False
    return error.msg.startswith("Unterminated") or len(text) - error.pos < 10


def _end_of(match: re.Match[str] | None) -> int:
    assert match, "the pattern can be empty"
    return match.end()
