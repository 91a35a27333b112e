"""What the timeline and its executions share: numpy columns, in which -1 stands for what was not recorded."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from graphtrace.schema import OUTCOMES

NO_TIME = -1
_ROWS_AT_ONCE = 65536

Row = TypeVar("Row")
Same = TypeVar("Same", bound="ColumnTable[Any]")


class ColumnTable(Sequence[Row]):
    """Rows become objects only when they are asked for. A slice shares the columns' memory."""

    @property
    @abstractmethod
    def columns(self) -> tuple[NDArray[Any], ...]:
        """In the constructor's order."""

    @abstractmethod
    def take(self: Same, rows: slice | NDArray[np.intp]) -> Same:
        """A table of these rows."""

    @abstractmethod
    def _row(self, *args: Any, **kwargs: Any) -> Row:
        """From one value of each column."""

    def __len__(self) -> int:
        return len(self.columns[0])

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self: Same, index: slice) -> Same: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self.take(index)
        return self._row(*(int(column[index]) for column in self.columns))

    def __iter__(self) -> Iterator[Row]:
        for first in range(0, len(self), _ROWS_AT_ONCE):
            yield from map(self._row, *(column[first : first + _ROWS_AT_ONCE].tolist() for column in self.columns))


def constant_column(value: Any, size: int) -> NDArray[Any]:
    """Read-only, and takes no memory. `value` is a numpy scalar."""
    return np.ndarray(size, value.dtype, value.tobytes(), strides=(0,))


def take_rows(column: NDArray[Any], rows: slice | NDArray[np.intp]) -> NDArray[Any]:
    """A constant column stays one."""
    if column.strides == (0,) and len(column) and not isinstance(rows, slice):
        return constant_column(column[0], len(rows))
    return column[rows]


def or_none(value: int) -> int | None:
    return None if value == NO_TIME else value


def timing_table(
    start_ns: NDArray[np.int64], duration_ns: NDArray[np.int64], outcome: NDArray[np.uint8], thread: NDArray[np.int64]
) -> dict[str, NDArray[Any]]:
    """These columns as `to_columns()` gives them."""
    return {
        "start_ns": _recorded(start_ns),
        "duration_ns": np.where(duration_ns == NO_TIME, np.nan, duration_ns),
        "outcome": np.array(OUTCOMES, object)[outcome],
        "thread": _recorded(thread),
    }


def _recorded(column: NDArray[np.int64]) -> NDArray[Any]:
    # Objects, not floats with NaN: a float cannot hold a date to the nanosecond.
    missing = column == NO_TIME
    if not missing.any():
        return column.copy()
    values = column.astype(object)
    values[missing] = None
    return values
