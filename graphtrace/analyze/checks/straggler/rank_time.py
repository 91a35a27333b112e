"""Where one rank's time went: into waiting for others, into compiling, or into its own work. All on its own clock."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.steps.breakdown.occupation import compiling
from graphtrace.analyze.steps.intervals import Intervals, Times
from graphtrace.analyze.steps.waiting import wait_starts
from graphtrace.model import Rank


class RankTime:
    def __init__(self, analysis: Analysis, rank: Rank) -> None:
        self.rank, self.timeline = rank, rank.timeline
        self.host = rank.processes[0].host if rank.processes else None
        self.starts = rank.timeline.start_ns
        self.ends = self.starts + np.maximum(rank.timeline.duration_ns, 0)
        self.steps = analysis.step_of_rows(rank.number, np.arange(len(rank.timeline)))
        self.calls = rank.timeline.rows_of("collective")
        # By row, for a collective: until the last member came, where that is known, or else until it was seen to end.
        self.wait_ends = self.ends.copy()

    @cached_property
    def wait_starts(self) -> Times:
        return wait_starts(self.timeline, self.wait_ends)

    @cached_property
    def waiting(self) -> Intervals:
        return Intervals(self.wait_starts[self.calls], self.wait_ends[self.calls])

    @cached_property
    def compiling(self) -> Intervals:
        return compiling(self.rank)

    @cached_property
    def collecting(self) -> Intervals:
        rows = self.timeline.rows_of("gc")
        return Intervals(self.starts[rows], self.ends[rows]) - self.waiting

    @cached_property
    def lost(self) -> Intervals:
        """After each event whose successor the trace lacks."""
        if not self.rank.gaps:
            return Intervals([], [])
        rows = np.flatnonzero(~np.isin(self.timeline.seq[:-1] + 1, self.timeline.seq))
        return Intervals(self.starts[rows], self.starts[rows + 1] + 1)

    def own_ns(self, starts: Times, ends: Times) -> Times:
        """How long it did not wait, in each of these windows."""
        own: Times = (ends - starts).clip(0) - self.waiting.within(starts, ends)
        return own

    def is_disturbed(self, starts: Times, ends: Times) -> NDArray[np.bool_]:
        """Whether it compiled or lost events in each of these windows, which then say nothing about its pace."""
        return (self.compiling | self.lost).within(starts, ends) > 0

    def step_borders(self, steps: int) -> Times:
        """Where each step begins, and where the last ends. What lies between two steps goes with the first."""
        firsts = np.searchsorted(np.maximum.accumulate(self.steps), np.arange(steps + 1))
        return np.append(self.starts, self.ends.max(initial=0))[firsts]

    def went_on(self) -> Times:
        """By row, for a collective. Its end can be seen late, when the rank has long begun something else."""
        next_starts = np.append(self.starts, self.ends.max())[np.searchsorted(self.starts, self.wait_ends, "right")]
        return self.ends.clip(max=next_starts)
