"""Sets of time on one rank's clock."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

Times = NDArray[np.int64]
_NEVER = np.iinfo(np.int64).max


class Intervals:
    """The union of the given ones, which may overlap, be empty and come in any order."""

    def __init__(self, starts: ArrayLike, ends: ArrayLike) -> None:
        starts, ends = np.asarray(starts, np.int64), np.asarray(ends, np.int64)
        order = np.argsort(starts, kind="stable")
        starts, ends = starts[order], np.maximum.accumulate(ends[order])
        starts[1:] = np.maximum(starts[1:], ends[:-1])
        self.starts: Times = starts[starts < ends]
        self.ends: Times = ends[starts < ends]
        self._before = np.append(0, np.cumsum(self.ends - self.starts))
        self._next_start = np.append(self.starts, _NEVER)

    @property
    def total_ns(self) -> int:
        return int(self._before[-1])

    def within(self, starts: Times, ends: Times) -> Times:
        """How much of the set lies in each of these windows."""
        return (self._until(ends) - self._until(starts)).clip(0)

    def holds(self, times: Times) -> NDArray[np.bool_]:
        inside: NDArray[np.bool_] = self._next_start[np.searchsorted(self.ends, times, "right")] <= times
        return inside

    def __or__(self, other: Intervals) -> Intervals:
        return Intervals(np.append(self.starts, other.starts), np.append(self.ends, other.ends))

    def __sub__(self, other: Intervals) -> Intervals:
        borders = np.sort(np.concatenate([self.starts, self.ends, other.starts, other.ends]), kind="stable")
        kept = self.holds(borders[:-1]) & ~other.holds(borders[:-1])
        return Intervals(borders[:-1][kept], borders[1:][kept])

    def _until(self, times: Times) -> Times:
        whole = np.searchsorted(self.ends, times, "right")
        covered: Times = self._before[whole] + times - np.minimum(self._next_start[whole], times)
        return covered
