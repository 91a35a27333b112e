"""When each member of a group came to each collective, and who waited meanwhile.

A table of all calls by all members can be too large to hold. So what concerns the group is worked out in a few passes
over its members, and each member's own columns follow from that.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from graphtrace._cores import in_parts
from graphtrace._recomputed import recomputed
from graphtrace.analyze.checks.straggler.rank_time import RankTime
from graphtrace.analyze.collectives.table import CallTable, State
from graphtrace.analyze.medians import medians_of_lines
from graphtrace.analyze.steps.intervals import Times

# No member leaves these before all have entered. The root of a broadcast can.
_BARRIERS = ("all_reduce", "all_gather", "reduce_scatter", "all_to_all", "barrier")
# Clocks drift, so they are lined up anew for each block of this many.
_CALLS_A_BLOCK = 64

Value = TypeVar("Value")


class _Extremes(NamedTuple):
    last_entered: Times
    first_left: Times

    def joined(self, other: _Extremes) -> _Extremes:
        return _Extremes(
            np.maximum(self.last_entered, other.last_entered), np.minimum(self.first_left, other.first_left)
        )


class _Waits(NamedTuple):
    longest_ns: Times
    earliest: NDArray[np.intp]  # the column of the member that waited so long
    since: Times  # when it began to
    meetings_over: NDArray[np.intp]  # how many of the calls that brought all together every member had left

    def joined(self, other: _Waits) -> _Waits:
        ours = self.longest_ns >= other.longest_ns
        longest, earliest, since = (np.where(ours, a, b) for a, b in zip(self[:3], other[:3], strict=True))
        return _Waits(longest, earliest, since, np.minimum(self.meetings_over, other.meetings_over))


class Arrivals:
    """Arrays have a line for each matched collective. Their times are on the first member's clock."""

    def __init__(self, times: Sequence[RankTime], table: CallTable) -> None:
        self.table, self.lines = table, table.lines_in(State.MATCHED)
        self.members = [Member(self, column, time) for column, time in enumerate(times)]
        timeline, rows = times[0].timeline, self.members[0].rows
        is_barrier = np.array([bool(site.collective and site.collective.op in _BARRIERS) for site in timeline.sites])
        self._barriers = np.flatnonzero(is_barrier[timeline.site_index[rows]])
        self.steps = times[0].steps[rows]

    @property
    def can_be_lined_up(self) -> bool:
        return len(self._barriers) > 0 or self._share_a_clock

    def offsets_of(self, member: Member) -> Times | int:
        """How far its clock is ahead of the first member's, told by the collectives that all leave together."""
        if self._share_a_clock:
            return 0
        ahead = member.left[self._barriers] - self._first_left_barriers
        size, longer = divmod(len(ahead), max(1, len(ahead) // _CALLS_A_BLOCK))
        blocks = ahead[: longer * (size + 1)].reshape(-1, size + 1), ahead[longer * (size + 1) :].reshape(-1, size)
        medians = np.concatenate([medians_of_lines(alike) for alike in blocks])
        by_line: Times = medians.astype(np.int64)[self._block_of_line]
        return by_line

    @cached_property
    def extremes(self) -> _Extremes:
        return self.combined(lambda m: _Extremes(m.entered - m.offsets, m.left - m.offsets), _Extremes.joined)

    @cached_property
    def together(self) -> NDArray[np.bool_]:
        """Whether no member left before all were there."""
        together: NDArray[np.bool_] = self.extremes.first_left >= self.extremes.last_entered
        together[self._barriers] = True
        return together

    @cached_property
    def waits(self) -> _Waits:
        def of_member(member: Member) -> _Waits:
            columns, over = (
                np.full(len(self.lines), member.column),
                member.left_meetings.searchsorted(member.entered, "right"),
            )
            return _Waits(member.waited_ns, columns, member.wait_starts - member.offsets, over)

        return self.combined(of_member, _Waits.joined)

    @cached_property
    def disturbed(self) -> NDArray[np.bool_]:
        """Whether any member has compiled, or lost events, since they last met."""
        return self.combined(lambda member: member.time.is_disturbed(member.last_met, member.entered), np.logical_or)

    def combined(self, of_member: Callable[[Member], Value], join: Callable[[Value, Value], Value]) -> Value:
        return reduce(join, in_parts(lambda some: reduce(join, map(of_member, some)), self.members))

    @cached_property
    def _share_a_clock(self) -> bool:
        """Hosts can share a name, as containers do. Then some member seems to leave before another has entered."""
        hosts = {member.time.host for member in self.members}
        if len(hosts) > 1 or None in hosts:
            return False
        entered, left = self.combined(lambda member: _Extremes(member.entered, member.left), _Extremes.joined)
        return bool((entered <= left)[self._barriers].all())

    @cached_property
    def _first_left_barriers(self) -> Times:
        return self.members[0].left[self._barriers]

    @cached_property
    def _block_of_line(self) -> NDArray[np.intp]:
        blocks = np.array_split(self._barriers, max(1, len(self._barriers) // _CALLS_A_BLOCK))
        return np.searchsorted([block[0] for block in blocks[1:]], np.arange(len(self.lines)), "right")


class Member:
    """Arrays have a line for each matched collective. Their times are on its own clock."""

    def __init__(self, arrivals: Arrivals, column: int, time: RankTime) -> None:
        self._arrivals, self.column, self.time = arrivals, column, time

    @recomputed
    def rows(self) -> NDArray[np.intp]:
        return self._arrivals.table.rows[:, self.column][self._arrivals.lines].astype(np.intp)

    @recomputed
    def entered(self) -> Times:
        return self.time.starts[self.rows]

    @recomputed
    def left(self) -> Times:
        return self.time.ends[self.rows]

    @recomputed
    def offsets(self) -> Times | int:
        return self._arrivals.offsets_of(self)

    @recomputed
    def wait_ends(self) -> Times:
        """Once the last member is there, the rest is the collective's own work."""
        return self.left.clip(max=self._arrivals.extremes.last_entered + self.offsets)

    @recomputed
    def wait_starts(self) -> Times:
        """Time in which it waits for several collectives at once counts for the first."""
        starts = self.time.wait_starts[self.rows]
        starts[1:] = np.maximum(starts[1:], np.maximum.accumulate(self.wait_ends)[:-1])
        return np.minimum(starts, self.wait_ends)

    @property
    def waited_ns(self) -> Times:
        return self.wait_ends - self.wait_starts

    @property
    def late_ns(self) -> Times:
        """For how long the earliest member waited before this one came."""
        waits = self._arrivals.waits
        return np.clip(self.entered - self.offsets - waits.since, 0, waits.longest_ns)

    @recomputed
    def left_meetings(self) -> Times:
        """When it went on from each collective that brought all together."""
        return np.maximum.accumulate(self.time.went_on(self.rows[self._arrivals.together]))

    @recomputed
    def last_met(self) -> Times:
        """When it left the last collective that had brought all together; 0 if none had."""
        return np.append(0, self.left_meetings)[self._arrivals.waits.meetings_over]

    @property
    def own_ns(self) -> Times:
        """Since they last met."""
        return self.time.own_ns(self.last_met, self.entered)
