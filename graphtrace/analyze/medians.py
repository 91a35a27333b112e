"""A median for work that is done for every rank. On a short array, numpy's own spends most of its time on checks."""

from typing import Any

from numpy.typing import NDArray


def median(values: NDArray[Any]) -> float:
    """Of at least one value, none of which is NaN."""
    ordered = values.copy()
    ordered.sort()
    return (float(ordered[(len(ordered) - 1) // 2]) + float(ordered[len(ordered) // 2])) / 2
