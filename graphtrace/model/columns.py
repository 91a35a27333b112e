"""What the timeline and its executions share: numpy columns, in which -1 stands for what was not recorded."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from graphtrace.schema import OUTCOMES

NO_TIME = -1
_ROWS_AT_ONCE = 65536

Row = TypeVar("Row")


def or_none(value: int) -> int | None:
    return None if value == NO_TIME else value


def each_row(make_row: Callable[..., Row], columns: Sequence[NDArray[Any]]) -> Iterator[Row]:
    for first in range(0, len(columns[0]), _ROWS_AT_ONCE):
        yield from map(make_row, *(column[first : first + _ROWS_AT_ONCE].tolist() for column in columns))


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
