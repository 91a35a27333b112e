"""How late each rank was in each step, through its own work: among replicas, and among the stages of a pipeline."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze import thresholds
from graphtrace.analyze.checks.straggler.arrivals import Arrivals
from graphtrace.analyze.checks.straggler.rank_time import RankTime
from graphtrace.analyze.steps.intervals import Intervals, Times

Steps = NDArray[np.intp]


class Work(NamedTuple):
    """What one rank did itself in some steps."""

    time: RankTime
    during: Intervals
    steps: int


class Comparison(ABC):
    """Arrays have a line for each step that can be judged, and a column for each member."""

    members: Sequence[RankTime]
    steps: Steps
    late_ns: Times
    waited_ns: Times  # for members that do the same work
    starts: Times  # of the time in which a member can have fallen behind
    ends: Times

    def work(self, column: int, steps: Steps) -> Work:
        time, lines = self.members[column], np.searchsorted(self.steps, steps)
        return Work(time, Intervals(self.starts[lines, column], self.ends[lines, column]) - time.waiting, len(steps))

    @abstractmethod
    def punctual_work(self, column: int, steps: Steps) -> Work:
        """What to hold a member's work in these late steps against."""


class Replicas(Comparison):
    """A member is late by no more than it worked longer since they last met. One that waited elsewhere is a victim."""

    def __init__(self, arrivals: Arrivals) -> None:
        self.members = arrivals.members
        own = arrivals.since_last_met(RankTime.own_ns)
        late = np.clip(own - arrivals.of_earliest(own), 0, arrivals.late_ns)
        disturbed = arrivals.since_last_met(RankTime.is_disturbed).any(axis=1) | (arrivals.last_met[:, 0] == 0)
        # Step 0 is part of the start-up.
        lines = np.flatnonzero((arrivals.steps > 0) & ~np.isin(arrivals.steps, arrivals.steps[disturbed]))
        lines = lines[np.argsort(arrivals.steps[lines], kind="stable")]
        self.steps, firsts = np.unique(arrivals.steps[lines].astype(np.intp), return_index=True)
        self.late_ns = np.add.reduceat(late[lines], firsts)
        self.waited_ns = np.add.reduceat(arrivals.waited_ns[lines], firsts)
        self.starts = np.minimum.reduceat(arrivals.last_met[lines], firsts)
        self.ends = np.maximum.reduceat(arrivals.entered[lines], firsts)

    def punctual_work(self, column: int, steps: Steps) -> Work:
        return self.work(int(self.waited_ns[np.searchsorted(self.steps, steps)].sum(axis=0).argmax()), steps)


class Stages(Comparison):
    """Stages differ by design, so each is held against its own quick steps."""

    def __init__(self, members: Sequence[RankTime], step_count: int) -> None:
        self.members = members
        borders = np.stack([time.step_borders(step_count) for time in members], axis=1)
        windows = list(zip(members, borders[:-1].T, borders[1:].T, strict=True))
        disturbed = np.any(
            [time.is_disturbed(starts, ends) | (starts == ends) for time, starts, ends in windows], axis=0
        )
        self.steps = 1 + np.flatnonzero(~disturbed[1:])
        self.starts, self.ends = borders[self.steps], borders[self.steps + 1]
        own = np.stack([time.own_ns(starts, ends) for time, starts, ends in windows], axis=1)[self.steps]
        self._longer = _beyond_quick_steps(own)
        held_up = _beyond_quick_steps(self.ends - self.starts - own).max(axis=1, keepdims=True)
        self.late_ns = np.minimum(self._longer - self._longer.min(axis=1, keepdims=True), held_up)
        self.waited_ns = np.zeros_like(own)

    def punctual_work(self, column: int, steps: Steps) -> Work:
        lateness = np.median(self._longer[np.searchsorted(self.steps, steps), column])
        return self.work(column, self.steps[self._longer[:, column] <= lateness * thresholds.NOISE_SHARE])


def _beyond_quick_steps(times: Times) -> Times:
    quick = np.quantile(times, thresholds.QUICK_STEP_QUANTILE, axis=0, method="lower") if len(times) else 0
    return np.array(times - quick).clip(0)
