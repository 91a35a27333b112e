"""Decodes one process's entries from single records and batches."""

from __future__ import annotations

import binascii
import re
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphtrace import schema
from graphtrace.read.events.entries import Entries, merge
from graphtrace.read.problems import Problems
from graphtrace.schema import KIND_EXECUTION, KIND_SITE

# Times stay far enough below 2**63 that a duration and a clock's offset can be added.
LONGEST_NS = 2**61
_LOWEST = (0, 0, 0, 0, 0, -1, 0)
_HIGHEST = (2**61, KIND_SITE, 2**31 - 1, 2**63 - 1, LONGEST_NS, LONGEST_NS, len(schema.OUTCOMES) - 1)
_ROWS_AT_ONCE = 1 << 15
_MOST_COMPRESSED_ROWS = 1 << 16
_RECORDS_PER_DECODE = 4096
_SINGLE_FIELDS = itemgetter("seq", "graph", "thread", "start_ns", "duration_ns", "outcome")
_OUTCOME_CODES = {outcome: code for code, outcome in enumerate(schema.OUTCOMES)}
_GRAPH_NAME = re.compile(r"graph_([0-9]{1,10})")


class RecordQueue:
    """One process's records of entries, decoded many at a time: quicker than one by one, and flat in memory."""

    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._singles: list[dict[str, Any]] = []
        self._batches: list[dict[str, Any]] = []
        self._first_line = 0
        self._decoded: list[Entries] = []

    def add_singles(self, bodies: list[Any], line: int) -> None:
        self._singles += bodies
        self._after_adding(line)

    def add_batch(self, body: dict[str, Any], line: int) -> None:
        self._batches.append(body)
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


class _Batch(NamedTuple):
    size: int
    start_ns: int
    bases: list[int]
    rows: bytes


def decode_records(singles: list[dict[str, Any]], batches: list[dict[str, Any]]) -> tuple[Entries, list[str]]:
    """The merged entries, and a message for each record that is malformed and was left out."""
    try:
        parts = [_from_singles(singles)] if singles else []
        faults = []
    except ValueError:
        sound = list(filter(_is_sound_single, singles))
        parts = [_from_singles(sound)] if sound else []
        faults = ["an execution record is malformed and was left out"] * (len(singles) - len(sound))
    # A slow job writes many small batches, so those of one layout are unpacked together.
    by_widths: dict[tuple[int, ...], list[_Batch]] = defaultdict(list)
    damaged = 0
    for body in batches:
        if batch := _checked_batch(body):
            by_widths[tuple(body["widths"])].append(batch)
        else:
            damaged += 1
    for widths, alike in by_widths.items():
        for group in _groups(alike):
            entries, impossible = _unpack(widths, group)
            parts.append(entries)
            damaged += impossible
    return merge(parts), faults + ["a batch of executions is damaged and was left out"] * damaged


def _from_singles(records: list[Any]) -> Entries:
    """Raises ValueError if any is malformed."""
    try:
        seq, graphs, threads, starts, durations, outcomes = zip(*map(_SINGLE_FIELDS, records), strict=True)
        numbers = {graph: int(_GRAPH_NAME.fullmatch(graph)[1]) for graph in set(graphs)}  # type: ignore[index]
        codes = list(map(_OUTCOME_CODES.__getitem__, outcomes))
        if schema.OPEN in codes:
            durations = tuple(-1 if code == schema.OPEN else ns for code, ns in zip(codes, durations, strict=True))
        if set(map(type, chain(seq, threads, starts, durations))) != {int}:
            raise ValueError("not an integer")
        kinds = [KIND_EXECUTION] * len(seq)
        values = np.array([seq, kinds, list(map(numbers.get, graphs)), threads, starts, durations, codes], np.int64)
    except (KeyError, TypeError, OverflowError) as error:
        raise ValueError("a field is missing, or of the wrong type") from error
    if not _are_possible(values, np.zeros(1, np.intp)).all():
        raise ValueError("a value is out of range")
    return Entries.of(values)


def _is_sound_single(record: Any) -> bool:
    try:
        _from_singles([record])
    except ValueError:
        return False
    return True


def _are_possible(values: NDArray[np.int64], firsts: NDArray[np.intp]) -> NDArray[np.bool_]:
    """For each stretch of entries that begins at one of `firsts`."""
    possible = np.ones(len(firsts), bool)
    possible &= (np.minimum.reduceat(values, firsts, axis=1).T >= _LOWEST).all(axis=1)
    possible &= (np.maximum.reduceat(values, firsts, axis=1).T <= _HIGHEST).all(axis=1)
    has_no_end, is_open = values[schema.DURATION] < 0, values[schema.OUTCOME] == schema.OPEN
    possible &= np.logical_and.reduceat(has_no_end == is_open, firsts)
    return possible


def _checked_batch(body: Any) -> _Batch | None:
    try:
        count, start, bases, widths = body["count"], body["start_ns"], body["bases"], body["widths"]
        rows = _from_planes(body["planes"], count, widths) if "planes" in body else binascii.a2b_base64(body["rows"])
        # The checksum also fails on anything that is not an integer in range.
        whole = schema.batch_checksum(start, bases, widths, rows) == body["crc"] and len(widths) == len(bases)
        fits = max(widths) <= 8 and type(count) is int and 0 < len(rows) == count * sum(widths)
    except (KeyError, TypeError, ValueError, struct.error, zlib.error):
        return None
    return _Batch(count, start, bases, rows) if whole and fits else None


def _from_planes(text: str, count: int, widths: list[int]) -> bytes:
    if not (0 < count <= _MOST_COMPRESSED_ROWS and 0 < sum(widths) <= 8 * len(schema.COLUMNS)):
        raise ValueError("no recorder writes a batch of this size")
    planes = zlib.decompressobj().decompress(binascii.a2b_base64(text), count * sum(widths))
    return np.frombuffer(planes, np.uint8).reshape(sum(widths), count).T.tobytes()


def _groups(batches: list[_Batch]) -> Iterator[list[_Batch]]:
    first = rows = 0
    for index, batch in enumerate(batches, 1):
        rows += batch.size
        if rows >= _ROWS_AT_ONCE or index == len(batches):
            yield batches[first:index]
            first, rows = index, 0


def _unpack(widths: tuple[int, ...], batches: list[_Batch]) -> tuple[Entries, int]:
    """Also returns how many batches it left out for holding impossible values."""
    sizes = np.array([batch.size for batch in batches])
    firsts = np.cumsum(sizes) - sizes
    packed = np.frombuffer(b"".join(batch.rows for batch in batches), np.uint8).reshape(-1, sum(widths))
    values = np.zeros((len(widths), len(packed)), "<i8")
    octets = values.view(np.uint8).reshape(len(widths), -1, 8)
    places = ((column, octet) for column, width in enumerate(widths) for octet in range(width))
    for plane, (column, octet) in zip(packed.T, places, strict=True):
        octets[column, :, octet] = plane
    values += np.repeat(np.array([batch.bases for batch in batches], np.int64).T, sizes, axis=1)
    values[schema.SEQ] += np.arange(len(packed)) - np.repeat(firsts, sizes)
    elapsed = np.cumsum(values[schema.START])
    starts = np.array([batch.start_ns for batch in batches], np.int64)
    values[schema.START] = elapsed + np.repeat(starts - elapsed[firsts], sizes)
    possible = _are_possible(values, firsts)
    if not possible.all():
        values = values[:, np.repeat(possible, sizes)]
    return Entries.of(values), int((~possible).sum())
