"""One process's entries, as columns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphtrace import schema
from graphtrace.model.columns import constant_column

# Times stay far enough below 2**63 that a duration and a clock's offset can be added.
LONGEST_NS = 2**61
_LOWEST = (0, 0, 0, 0, 0, -1, 0)
_HIGHEST = (2**61, schema.KIND_SITE, 2**31 - 1, 2**63 - 1, LONGEST_NS, LONGEST_NS, len(schema.OUTCOMES) - 1)
_TYPES = (np.int64, np.uint8, np.int32, np.int64, np.int64, np.int64, np.uint8)


@dataclass(eq=False)
class Entries:
    """Columns of equal length."""

    seq: NDArray[np.int64]  # from 0, in start order; a hole is something lost
    kind: NDArray[np.uint8]
    number: NDArray[np.int32]  # the n of "graph_<n>", or the number of a mark's label or of a site
    thread: NDArray[np.int64]
    start_ns: NDArray[np.int64]  # on the process's monotonic clock
    duration_ns: NDArray[np.int64]  # -1 while open
    outcome: NDArray[np.uint8]  # an index into schema.OUTCOMES

    @classmethod
    def of(cls, columns: Any) -> Entries:
        """From one sequence for each of schema.COLUMNS."""
        arrays: list[Any] = [np.array(column, kind) for column, kind in zip(columns, _TYPES, strict=True)]
        return cls(*arrays)

    def __len__(self) -> int:
        return len(self.seq)

    def __getitem__(self, rows: slice) -> Entries:
        return Entries(*(getattr(self, name)[rows] for name in schema.COLUMNS))

    def compacted(self) -> Entries:
        """The same, with no memory of their own for columns that only count up or never change."""
        return _from_brief(*self._brief())

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_brief, self._brief()

    def _brief(self) -> tuple[Any, ...]:
        seq, *others = (getattr(self, name) for name in schema.COLUMNS)
        has_no_holes = len(seq) and seq[0] == 0 and seq[-1] == len(seq) - 1
        briefly = (column[0] if len(column) and column.min() == column.max() else column for column in others)
        return len(seq), None if has_no_holes else seq, *briefly


def _from_brief(size: int, seq: NDArray[np.int64] | None, *others: Any) -> Entries:
    columns: list[Any] = [each if each.ndim else constant_column(each, size) for each in others]
    return Entries(_counting(1 << (size - 1).bit_length())[:size] if seq is None else seq, *columns)


@lru_cache(maxsize=4)
def _counting(size: int) -> NDArray[np.int64]:
    """Shared by all ranks."""
    numbers = np.arange(size, dtype=np.int64)
    numbers.flags.writeable = False
    return numbers


def are_possible(values: NDArray[np.int64], firsts: NDArray[np.intp]) -> NDArray[np.bool_]:
    """For each stretch of entries that begins at one of `firsts`. `values` has a line for each of schema.COLUMNS."""
    possible = np.ones(len(firsts), bool)
    is_open_as_told = (values[schema.DURATION] < 0) == (values[schema.OUTCOME] == schema.OPEN)
    if is_open_as_told.all() and (values.min(axis=1) >= _LOWEST).all() and (values.max(axis=1) <= _HIGHEST).all():
        return possible
    possible &= (np.minimum.reduceat(values, firsts, axis=1).T >= _LOWEST).all(axis=1)
    possible &= (np.maximum.reduceat(values, firsts, axis=1).T <= _HIGHEST).all(axis=1)
    possible &= np.logical_and.reduceat(is_open_as_told, firsts)
    return possible


def merge(parts: list[Entries]) -> Entries:
    """Sorted by `seq`, each entry once. One that has ended wins over the same one still open."""
    if not parts:
        return Entries.of([()] * len(schema.COLUMNS))
    if len(parts) == 1 and (parts[0].seq[1:] > parts[0].seq[:-1]).all():
        return parts[0]
    seq = np.concatenate([part.seq for part in parts])
    keep: Any = slice(None)
    if not (seq[1:] > seq[:-1]).all():
        is_open = np.concatenate([part.outcome for part in parts]) == schema.OPEN
        order = np.argsort(seq * 2 + is_open, kind="stable")
        keep = order[np.diff(seq[order], prepend=-1) != 0]
    others = (np.concatenate([getattr(part, name) for part in parts])[keep] for name in schema.COLUMNS[1:])
    return Entries(seq[keep], *others)
