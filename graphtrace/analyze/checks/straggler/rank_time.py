"""Where one rank's time went: into waiting for others, into compiling, or into its own work. All on its own clock."""

from __future__ import annotations

from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from graphtrace._recomputed import recomputed
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.steps.breakdown.occupation import compiling
from graphtrace.analyze.steps.intervals import Intervals, Times
from graphtrace.analyze.steps.waiting import wait_starts
from graphtrace.model import Rank


class Wait(Protocol):
    """A rank's calls in one group."""

    @property
    def rows(self) -> NDArray[np.intp]: ...
    @property
    def wait_ends(self) -> Times: ...


class RankTime:
    def __init__(self, analysis: Analysis, rank: Rank) -> None:
        self.rank, self.timeline = rank, rank.timeline
        self.host = rank.processes[0].host if rank.processes else None
        self._analysis = analysis
        self.groups: list[
            Wait
        ] = []  # in which the last member's coming is known; filled in before any wait is asked for

    @property
    def starts(self) -> Times:
        return self.timeline.start_ns

    @recomputed
    def ends(self) -> Times:
        return self.starts + np.maximum(self.timeline.duration_ns, 0)

    @recomputed
    def steps(self) -> NDArray[np.int32]:
        return self._analysis.step_of_rows(self.rank.number, np.arange(len(self.timeline)))

    @recomputed
    def calls(self) -> NDArray[np.intp]:
        return self.timeline.rows_of("collective")

    @recomputed
    def wait_ends(self) -> Times:
        """By row, for a collective: until the last member came, where that is known, or else until its end was seen."""
        ends = self.ends.copy()
        for group in self.groups:
            ends[group.rows] = group.wait_ends
        return ends

    @recomputed
    def wait_starts(self) -> Times:
        return wait_starts(self.timeline, self.wait_ends)

    @recomputed
    def waiting(self) -> Intervals:
        return Intervals(self.wait_starts[self.calls], self.wait_ends[self.calls])

    @cached_property
    def compiling(self) -> Intervals:
        return compiling(self.rank)

    @recomputed
    def collecting(self) -> Intervals:
        rows = self.timeline.rows_of("gc")
        return Intervals(self.starts[rows], self.ends[rows]) - self.waiting

    @cached_property
    def _disturbed(self) -> Intervals:
        """In compiles, and after each event whose successor the trace lacks."""
        if not self.rank.gaps:
            return self.compiling
        rows = np.flatnonzero(~np.isin(self.timeline.seq[:-1] + 1, self.timeline.seq))
        return self.compiling | Intervals(self.starts[rows], self.starts[rows + 1] + 1)

    def own_ns(self, starts: Times, ends: Times) -> Times:
        """How long it did not wait, in each of these windows."""
        own: Times = (ends - starts).clip(0) - self.waiting.within(starts, ends)
        return own

    def is_disturbed(self, starts: Times, ends: Times) -> NDArray[np.bool_]:
        """Whether it compiled or lost events in each of these windows, which then say nothing about its pace."""
        return self._disturbed.within(starts, ends) > 0

    def step_borders(self, steps: int) -> Times:
        """Where each step begins, and where the last ends. What lies between two steps goes with the first."""
        firsts = np.searchsorted(np.maximum.accumulate(self.steps), np.arange(steps + 1))
        return np.append(self.starts, self.ends.max(initial=0))[firsts]

    def went_on(self, calls: NDArray[np.intp]) -> Times:
        """After each of these. A collective's end can be seen late, when the rank has long begun something else."""
        following = self.starts.searchsorted(self.wait_ends[calls], "right")
        return np.minimum(self.ends[calls], np.append(self.starts, self.ends.max())[following])
