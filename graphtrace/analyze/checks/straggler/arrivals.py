"""When each member of a group came to each collective, and who waited meanwhile."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.checks.straggler.rank_time import RankTime
from graphtrace.analyze.steps.intervals import Times

# No member leaves these before all have entered. The root of a broadcast can.
_BARRIERS = ("all_reduce", "all_gather", "reduce_scatter", "all_to_all", "barrier")
# Clocks drift, so they are lined up anew for each block of this many.
_CALLS_A_BLOCK = 64


class Arrivals:
    """Arrays have a line for each matched collective and a column for each member. Times are on the member's clock."""

    def __init__(self, members: Sequence[RankTime], rows: NDArray[np.int32]) -> None:
        self.members, self.rows = members, rows
        self.entered, self.left = self._column_of(lambda time: time.starts), self._column_of(lambda time: time.ends)
        timeline = members[0].timeline
        is_barrier = np.array([bool(site.collective and site.collective.op in _BARRIERS) for site in timeline.sites])
        self._barriers = np.flatnonzero(is_barrier[timeline.site_index[rows[:, 0]]])
        self.steps = members[0].steps[rows[:, 0]]

    @property
    def can_be_lined_up(self) -> bool:
        return len(self._barriers) > 0 or self._share_a_clock

    @cached_property
    def wait_ends(self) -> Times:
        """Once the last member is there, the rest is the collective's own work."""
        last = (self.entered - self._offsets).max(axis=1, keepdims=True)
        return self.left.clip(max=last + self._offsets)

    @cached_property
    def wait_starts(self) -> Times:
        """Time in which a member waits for several collectives at once counts for the first."""
        starts = self._column_of(lambda time: time.wait_starts)
        starts[1:] = np.maximum(starts[1:], np.maximum.accumulate(self.wait_ends)[:-1])
        return np.minimum(starts, self.wait_ends)

    @cached_property
    def waited_ns(self) -> Times:
        return self.wait_ends - self.wait_starts

    @cached_property
    def earliest(self) -> NDArray[np.intp]:
        """For each line, the column of the member that waited longest."""
        return np.array(self.waited_ns.argmax(axis=1))

    @cached_property
    def late_ns(self) -> Times:
        """For how long the earliest member waited before this one came."""
        since = self.of_earliest(self.wait_starts - self._offsets)
        return np.clip(self.entered - self._offsets - since, 0, self.of_earliest(self.waited_ns))

    @cached_property
    def last_met(self) -> Times:
        """When it left the last collective that had brought all together; 0 if none had."""
        together = (self.wait_ends - self._offsets >= (self.entered - self._offsets).max(axis=1)[:, None]).all(axis=1)
        together[self._barriers] = True
        left = np.maximum.accumulate(self._column_of(RankTime.went_on)[together])
        over = [np.searchsorted(ends, starts, "right") for ends, starts in zip(left.T, self.entered.T, strict=True)]
        met: Times = np.insert(left, 0, 0, axis=0)[np.min(over, axis=0)]
        return met

    def since_last_met(self, measure: Callable[[RankTime, Times, Times], NDArray[np.generic]]) -> Times:
        windows = zip(self.members, self.last_met.T, self.entered.T, strict=True)
        return np.stack([measure(*window) for window in windows], axis=1).astype(np.int64)

    def of_earliest(self, values: Times) -> Times:
        return np.take_along_axis(values, self.earliest[:, None], axis=1)

    def _column_of(self, by_row: Callable[[RankTime], Times]) -> Times:
        return np.stack([by_row(time)[rows] for time, rows in zip(self.members, self.rows.T, strict=True)], axis=1)

    @cached_property
    def _share_a_clock(self) -> bool:
        """Hosts can share a name, as containers do. Then some member seems to leave before another has entered."""
        hosts = {time.host for time in self.members}
        in_order = self.entered[self._barriers].max(axis=1) <= self.left[self._barriers].min(axis=1)
        return len(hosts) == 1 and None not in hosts and bool(in_order.all())

    @cached_property
    def _offsets(self) -> Times:
        """How far each clock is ahead of the first member's, told by the collectives that all leave together."""
        if self._share_a_clock:
            return np.zeros((1, len(self.members)), np.int64)
        blocks = np.array_split(self._barriers, max(1, len(self._barriers) // _CALLS_A_BLOCK))
        offsets = np.array([np.median(self.left[block] - self.left[block, :1], axis=0) for block in blocks], np.int64)
        by_line: Times = offsets[
            np.searchsorted([block[0] for block in blocks[1:]], np.arange(len(self.rows)), "right")
        ]
        return by_line
