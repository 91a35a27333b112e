"""Timelines whose columns are compressed, to about five bytes an event, and unpacked while they are in use."""

from typing import Any, NamedTuple

import lz4.block
import numpy as np
from numpy.typing import NDArray

from graphtrace._recomputed import keep_for_a_while, recomputed
from graphtrace.model import Executions, Timeline
from graphtrace.model.columns import constant_column, take_rows

_COLUMNS = ("seq", "site_index", "start_ns", "duration_ns", "outcome_index", "thread", "number")
_RISING = ("seq", "start_ns")


class PackedColumn(NamedTuple):
    dtype: str
    size: int
    first: int | None  # if set, the planes hold the differences from value to value
    lowest: int  # is added to what they hold
    planes: bytes  # the lowest byte of each value, then the next, and so on

    @classmethod
    def of(cls, column: NDArray[Any], as_differences: bool = False) -> "PackedColumn":
        first = int(column[0]) if as_differences and len(column) > 1 else None
        values = column if first is None else column[1:] - column[:-1]
        values = values[:1] if values.strides == (0,) else values
        lowest, highest = (int(values.min()), int(values.max())) if len(values) else (0, 0)
        planes = b""
        if width := ((highest - lowest).bit_length() + 7) // 8:
            octets = np.subtract(values, lowest, dtype=np.int64).astype(_holder(width), copy=False).view(np.uint8)
            step = len(octets) // len(values)
            planes = lz4.block.compress(np.concatenate([octets[octet::step] for octet in range(width)]))
        return cls(column.dtype.str, len(column), first, lowest, planes)

    def unpacked(self) -> NDArray[Any]:
        lowest = np.dtype(self.dtype).type(self.lowest)
        if self.first is None and not self.planes:
            return constant_column(lowest, self.size)
        if self.first is None:
            column = self._values(self.size).astype(self.dtype, copy=False)
            column += lowest
        else:
            column = np.empty(self.size, self.dtype)
            column[0], column[1:] = self.first, self._values(self.size - 1) if self.planes else 0
            column[1:] += lowest
            column.cumsum(out=column)
        column.flags.writeable = False
        return column

    def _values(self, size: int) -> NDArray[Any]:
        planes = np.frombuffer(lz4.block.decompress(self.planes), np.uint8).reshape(-1, size)
        values: NDArray[Any] = planes[0].astype(_holder(len(planes)))
        for octet in range(1, len(planes)):
            values.view(np.uint8)[octet :: values.itemsize] = planes[octet]
        return values


def _holder(width: int) -> str:
    """The narrowest type for so many bytes."""
    return {1: "u1", 2: "<u2", 3: "<u4", 4: "<u4"}.get(width, "<i8")


class PackedTimeline(Timeline):
    def __init__(self, timeline: Timeline) -> None:
        self.sites, self._size = timeline.sites, len(timeline)
        self._packed = {name: PackedColumn.of(getattr(timeline, name), name in _RISING) for name in _COLUMNS}
        self._kinds = {self.sites[index].kind for index in np.bincount(timeline.site_index).nonzero()[0].tolist()}
        self.executions = _PackedExecutions(timeline.executions, self)

    def __len__(self) -> int:
        return self._size

    def has_any(self, *kinds: str) -> bool:
        return not self._kinds.isdisjoint(kinds)

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name not in _COLUMNS:
            raise AttributeError(name)
        return keep_for_a_while(self, name, self._packed[name].unpacked())


class _PackedExecutions(Executions):
    def __init__(self, executions: Executions, timeline: Timeline) -> None:
        self.graphs, self._size, self._timed = executions.graphs, len(executions), executions.timed
        self._timeline = timeline
        self._call_counts = executions.call_counts().tolist()
        # Most checks need only these two, and no other event.
        self._packed = {name: PackedColumn.of(getattr(executions, name)) for name in ("graph_index", "outcome_index")}

    def __len__(self) -> int:
        return self._size

    @property
    def timed(self) -> bool:
        return self._timed

    def call_counts(self) -> NDArray[np.intp]:
        return np.array(self._call_counts, np.intp)

    @recomputed
    def _rows(self) -> NDArray[np.intp]:
        return self._timeline.rows_of("graph")

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name not in ("graph_index", *_COLUMNS[2:-1]):
            raise AttributeError(name)
        if name in self._packed:
            return keep_for_a_while(self, name, self._packed[name].unpacked())
        column: NDArray[Any] = getattr(self._timeline, name)
        return column if len(column) == self._size else keep_for_a_while(self, name, take_rows(column, self._rows))
