"""Decodes one process's entries from single records and batches."""

from __future__ import annotations

import binascii
import struct
import zlib
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphtrace import schema
from graphtrace.read.events.entries import Entries, are_possible, merge
from graphtrace.read.events.singles import from_singles, is_sound_single
from graphtrace.read.problems import Problems

_BYTES_AT_ONCE = 1 << 17
_SHORT_BATCH_BYTES = 1024
_MOST_COMPRESSED_ROWS = 1 << 16
_RECORDS_PER_DECODE = 4096


class RecordQueue:
    """One process's records of entries, decoded many at a time: quicker than one by one, and flat in memory."""

    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._singles: list[dict[str, Any]] = []
        self._batches: list[dict[str, Any]] = []
        self._first_line = 0
        self._decoded: list[Entries] = []

    def add_decoded(self, entries: Entries) -> None:
        self._decoded.append(entries)

    def add_single(self, body: dict[str, Any], line: int) -> None:
        self._singles.append(body)
        self._after_adding(line)

    def add_batches(self, bodies: list[Any], line: int) -> None:
        if bodies:
            self._batches += bodies
            self._after_adding(line)

    def _after_adding(self, line: int) -> None:
        self._first_line = min(self._first_line or line, line)
        if len(self._singles) + len(self._batches) >= _RECORDS_PER_DECODE:
            self._decode()

    def finish(self) -> Entries | None:
        self._decode()
        decoded, self._decoded = self._decoded, []
        return merge(decoded).compacted() if decoded else None

    def _decode(self) -> None:
        if self._singles or self._batches:
            entries, faults = decode_records(self._singles, self._batches)
            self._decoded.append(entries)
            for fault in faults:
                self._problems.add("bad-execution", f"here or later: {fault}", self._first_line)
        self._singles, self._batches, self._first_line = [], [], 0


# The numbers before its rows, as its checksum covers them, and the rows.
_Batch = tuple[bytes, bytes]
_NUMBERS = np.dtype([("start_ns", "<i8"), ("bases", "<i8", len(schema.COLUMNS)), ("widths", "u1", len(schema.COLUMNS))])


def decode_records(singles: list[dict[str, Any]], batches: list[dict[str, Any]]) -> tuple[Entries, list[str]]:
    """The merged entries, and a message for each record that is malformed and was left out."""
    try:
        parts = [from_singles(singles)] if singles else []
        faults = []
    except ValueError:
        sound = list(filter(is_sound_single, singles))
        parts = [from_singles(sound)] if sound else []
        faults = ["an execution record is malformed and was left out"] * (len(singles) - len(sound))
    intact = list(filter(None, map(_checked_batch, batches)))
    damaged = len(batches) - len(intact)
    for group in _groups(intact):
        entries, impossible = _unpack(group)
        parts.append(entries)
        damaged += impossible
    return merge(parts), faults + ["a batch of executions is damaged and was left out"] * damaged


def _checked_batch(body: Any) -> _Batch | None:
    try:
        count, widths = body["count"], body["widths"]
        rows = _from_planes(body["planes"], count, widths) if "planes" in body else binascii.a2b_base64(body["rows"])
        # This also fails on anything that is not an integer in range.
        numbers = schema.BATCH_NUMBERS.pack(body["start_ns"], *body["bases"], *widths)
        fits = len(widths) == len(schema.COLUMNS) and type(count) is int and 0 < len(rows) == count * sum(widths)
        return (numbers, rows) if fits and zlib.crc32(rows, zlib.crc32(numbers)) == body["crc"] else None
    except (KeyError, TypeError, ValueError, struct.error, zlib.error):
        return None


def _from_planes(text: str, count: int, widths: list[int]) -> bytes:
    if not (0 < count <= _MOST_COMPRESSED_ROWS and 0 < sum(widths) <= 8 * len(schema.COLUMNS)):
        raise ValueError("no recorder writes a batch of this size")
    planes = zlib.decompressobj().decompress(binascii.a2b_base64(text), count * sum(widths))
    return np.frombuffer(planes, np.uint8).reshape(sum(widths), count).T.tobytes()


def _groups(batches: list[_Batch]) -> Iterator[list[_Batch]]:
    """A slow job writes many short batches. Those of one layout are put side by side, and so unpacked together."""
    batches = sorted(batches, key=lambda batch: _widths(batch) if len(batch[1]) < _SHORT_BATCH_BYTES else b"\xff")
    ends = np.cumsum([len(rows) for _, rows in batches]) // _BYTES_AT_ONCE
    edges = np.flatnonzero(np.diff(ends, prepend=-1, append=-1)).tolist()
    return (batches[first:stop] for first, stop in pairwise(edges))


def _widths(batch: _Batch) -> bytes:
    return batch[0][-len(schema.COLUMNS) :]


def _unpack(batches: list[_Batch]) -> tuple[Entries, int]:
    """Also returns how many batches it left out for holding impossible values."""
    numbers = np.frombuffer(b"".join([numbers for numbers, _ in batches]), _NUMBERS)
    data = b"".join([*(rows for _, rows in batches), bytes(8)])
    lengths, widths = np.array([len(rows) for _, rows in batches]), numbers["widths"]
    sizes = lengths // widths.sum(axis=1, dtype=np.int64)
    firsts, offsets = np.append(0, sizes.cumsum()), lengths.cumsum() - lengths
    values = np.repeat(numbers["bases"].T, sizes, axis=1)
    layouts = np.flatnonzero(np.append(True, (widths[1:] != widths[:-1]).any(axis=1))).tolist()
    for first, stop in pairwise([*layouts, len(batches)]):
        _add_rows(values[:, firsts[first] : firsts[stop]], data, int(offsets[first]), widths[first].tolist())
    firsts = firsts[:-1]
    values[schema.SEQ] += np.arange(values.shape[1]) - np.repeat(firsts, sizes)
    elapsed = np.cumsum(values[schema.START])
    values[schema.START] = elapsed + np.repeat(numbers["start_ns"] - elapsed[firsts], sizes)
    possible = are_possible(values, firsts) & (widths.max(axis=1) <= 8)
    if not possible.all():
        values = values[:, np.repeat(possible, sizes)]
    return Entries.of(values), int((~possible).sum())


def _add_rows(values: NDArray[np.int64], data: bytes, offset: int, widths: list[int]) -> None:
    """Each value is read as eight bytes, of which those past its width belong to the next."""
    for column, width in zip(values, widths, strict=True):
        if width:
            wide = np.ndarray(len(column), "<i8", data, offset, (sum(widths),))
            column += wide if width >= 8 else wide & (1 << 8 * width) - 1
            offset += width
