"""Medians for work that is done for every rank. On a short array, numpy's own spends most of its time on checks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def median(values: NDArray[Any]) -> float:
    """Of at least one value, none of which is NaN."""
    ordered = values.copy()
    ordered.sort()
    return (float(ordered[(len(ordered) - 1) // 2]) + float(ordered[len(ordered) // 2])) / 2


def medians_of_lines(table: NDArray[Any]) -> NDArray[np.float64]:
    ordered, size = np.sort(table, axis=1), table.shape[1]
    medians: NDArray[np.float64] = ordered[:, (size - 1) // 2] / 2 + ordered[:, size // 2] / 2
    return medians
