"""Finds the records that come by the hundred, with whole columns instead of a line at a time.

It takes only what stands there just as it was written. All else, and any stretch that is refused, goes the long way.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from graphtrace import schema
from graphtrace.read.files.decode import Chunk

LAZY_BACKWARD = "entire_backward_compile"
_OTHER, _COMPILE_EVENT, _SINGLE, _BATCH = range(4)
_SINGLE_START = b'] {"artifact": {"name": "%s", "encoding": "json"}, "has_payload": "' % schema.EXECUTION.encode()
_ENVELOPE_STARTS = {
    _COMPILE_EVENT: b'] {"chromium_event"',
    _SINGLE: _SINGLE_START,
    _BATCH: b'] {"%s": ' % schema.EXECUTION.encode(),
}
_HEADER_END = b'] {"'
_STAMP_FORM = b"V0000 00:00:00.000000"
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_HEADER_BYTES = 96  # what is searched for the bracket that ends a header
_MD5_BYTES = 32
_NAME_BYTES = 64
_FEWEST_LINES = 16

Positions = NDArray[np.intp]


@dataclass(slots=True)
class Stretch:
    """Whole records of one process, one after another: compile events, or else the recorder's entries."""

    text: bytes  # without the last newline
    offset: int | None  # in the stream
    line: int
    pid: bytes
    stamps: bytes  # of all its records, each after a V
    are_compile_events: bool
    batches: list[bytes] = field(default_factory=list)  # their envelopes
    singles: list[bytes] = field(default_factory=list)  # their payloads
    logged_md5s: bytes = b""  # of those payloads

    def __len__(self) -> int:
        return len(self.stamps) // len(_STAMP_FORM)

    @property
    def first_stamp(self) -> bytes:
        return self.stamps[1 : len(_STAMP_FORM)]

    @property
    def last_stamp(self) -> bytes:
        return self.stamps[1 - len(_STAMP_FORM) :]


def find_stretches(chunk: Chunk, heads: Positions, starts: Positions, pid: bytes) -> Iterator[tuple[int, Stretch]]:
    """`heads` are the lines without a tab, and `starts` their places. Gives each stretch's position among them."""
    data = chunk.data
    usable = int(starts.searchsorted(len(data) - _HEADER_BYTES - len(_SINGLE_START) - _MD5_BYTES))
    if usable < _FEWEST_LINES:
        return
    heads, starts = heads[:usable], starts[:usable]
    ends, headers = chunk.newlines[heads], _windows(data, starts, _HEADER_BYTES)
    brackets = starts + (headers == ord("]")).argmax(axis=1)
    stamps = headers[:, : len(_STAMP_FORM)].tobytes()
    is_header = _are(stamps.translate(_DIGITS_TO_ZERO), _STAMP_FORM) & (brackets < ends)
    is_header &= _are(_windows(data, brackets, len(_HEADER_END)), _HEADER_END)
    is_header &= _are(headers[:, len(_STAMP_FORM) :][:, : len(pid) + 2].tobytes(), b" %s " % pid)
    kinds = _kinds(data, brackets, np.diff(heads) - 1)
    # Only a header shows that the record before it is over.
    kinds[~(is_header[:-1] & is_header[1:]) | (np.frombuffer(data, np.uint8)[ends[:-1] - 1] != ord("}"))] = _OTHER
    kinds[_lazy_backwards(data, ends, np.flatnonzero(kinds == _COMPILE_EVENT))] = _OTHER
    sorts = np.minimum(kinds, _SINGLE)
    edges = np.flatnonzero(np.diff(sorts, prepend=_OTHER, append=_OTHER)).tolist()
    for first, stop in pairwise(edges):
        if (sort := sorts[first]) == _OTHER:
            continue
        start, line = int(starts[first]), chunk.first_line + int(heads[first])
        text, offset = data[start : starts[stop] - 1], None if chunk.offset is None else chunk.offset + start
        own_stamps = stamps[first * len(_STAMP_FORM) : stop * len(_STAMP_FORM)]
        stretch = Stretch(text, offset, line, pid, own_stamps, bool(sort == _COMPILE_EVENT))
        if sort != _COMPILE_EVENT:
            singles, batches = (first + np.flatnonzero(kinds[first:stop] == kind) for kind in (_SINGLE, _BATCH))
            stretch.batches = _slices(data, brackets[batches] + len(b"] "), ends[batches])
            stretch.singles = _slices(data, ends[singles] + len(b"\n\t"), starts[singles + 1] - 1)
            stretch.logged_md5s = _windows(data, brackets[singles] + len(_SINGLE_START), _MD5_BYTES).tobytes()
        yield first, stretch


def _kinds(data: bytes, brackets: Positions, payload_lines: Positions) -> NDArray[np.int8]:
    """Of all records but the last, whose end is not known."""
    kinds = np.full(len(payload_lines), _OTHER, np.int8)
    fits = {_COMPILE_EVENT: payload_lines > 0, _SINGLE: payload_lines == 1, _BATCH: payload_lines == 0}
    for kind, start in _ENVELOPE_STARTS.items():
        rows = np.flatnonzero(fits[kind])
        kinds[rows[_are(_windows(data, brackets[rows], len(start)), start)]] = kind
    return kinds


def _lazy_backwards(data: bytes, ends: Positions, events: Positions) -> list[int]:
    """Those compile events tell more than a span. Their name comes first in their payload."""
    names = _windows(data, ends[events], _NAME_BYTES).tobytes()
    return [events[found.start() // _NAME_BYTES] for found in re.finditer(LAZY_BACKWARD.encode(), names)]


def _windows(data: bytes, starts: Positions, width: int) -> NDArray[np.uint8]:
    """A row for each start."""
    every = np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))
    return every[starts].view(np.uint8).reshape(-1, width)


def _are(rows: bytes | NDArray[np.uint8], text: bytes) -> NDArray[np.bool_]:
    equal: NDArray[np.bool_] = np.frombuffer(rows, f"S{len(text)}") == text
    return equal


def _slices(data: bytes, starts: Positions, ends: Positions) -> list[bytes]:
    return [data[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
