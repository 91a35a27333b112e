"""Stretches of time on a profile's threads, which nest as calls do."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Column = NDArray[np.int64]


@dataclass
class Spans:
    track: Column
    start_ns: Column
    end_ns: Column

    def __len__(self) -> int:
        return len(self.track)

    @cached_property
    def parent(self) -> Column:
        """For each, the innermost other one in which it starts, or -1."""
        parents = [-1] * len(self)
        track, start, end = self.track.tolist(), self.start_ns.tolist(), self.end_ns.tolist()
        inside: list[int] = []
        for index in self._order.tolist():
            while inside and (track[inside[-1]] != track[index] or end[inside[-1]] <= start[index]):
                inside.pop()
            parents[index] = inside[-1] if inside else -1
            inside.append(index)
        return np.array(parents, np.int64)

    def innermost(self, track: Column, start_ns: Column, end_ns: Column) -> Column:
        """For each of these stretches, the innermost span of its track that holds it, or -1."""
        found = np.full(len(track), -1, np.int64)
        for number in np.unique(self.track).tolist():
            own, rows = self._order[self.track[self._order] == number], np.flatnonzero(track == number)
            begun = np.searchsorted(self.start_ns[own], start_ns[rows], "right")
            found[rows] = np.where(begun > 0, own[begun - 1], -1)
        rows = np.flatnonzero(found >= 0)
        while len(rows := rows[self.end_ns[found[rows]] < end_ns[rows]]):
            found[rows] = self.parent[found[rows]]
            rows = rows[found[rows] >= 0]
        return found

    @cached_property
    def _order(self) -> NDArray[np.intp]:
        return np.lexsort((-self.end_ns, self.start_ns, self.track))
