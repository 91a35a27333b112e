"""How late each rank was in each step, through its own work: among replicas, and among the stages of a pipeline."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphtrace._cores import map_on_cores
from graphtrace.analyze import thresholds
from graphtrace.analyze.checks.straggler.arrivals import Arrivals
from graphtrace.analyze.checks.straggler.meetings import Meetings
from graphtrace.analyze.checks.straggler.rank_time import RankTime
from graphtrace.analyze.steps.intervals import Intervals, Times

Steps = NDArray[np.intp]


class Work(NamedTuple):
    """What one rank did itself in some steps."""

    time: RankTime
    during: Intervals
    steps: int


class MemberSteps(NamedTuple):
    """For each step that can be judged."""

    late_ns: Times
    waited_ns: Times  # for members that do the same work
    starts: Times  # of the time in which it can have fallen behind
    ends: Times


class Comparison(ABC):
    members: Sequence[RankTime]
    steps: Steps  # that can be judged
    most_late_ns: Times  # in each of them, no member is later

    def work(self, column: int, steps: Steps) -> Work:
        time, own, lines = self.members[column], self.of_member(column), np.searchsorted(self.steps, steps)
        return Work(time, Intervals(own.starts[lines], own.ends[lines]) - time.waiting, len(steps))

    @abstractmethod
    def of_member(self, column: int) -> MemberSteps: ...

    @abstractmethod
    def punctual_work(self, column: int, steps: Steps) -> Work:
        """What to hold a member's work in these late steps against."""


class Replicas(Comparison):
    """A member is late by no more than it worked longer since they last met. One that waited elsewhere is a victim."""

    def __init__(self, arrivals: Arrivals) -> None:
        self._arrivals, self.members = arrivals, [member.time for member in arrivals.members]
        disturbed = arrivals.disturbed | (arrivals.members[0].last_met == 0)
        # Step 0 is part of the start-up.
        lines = np.flatnonzero((arrivals.steps > 0) & ~np.isin(arrivals.steps, arrivals.steps[disturbed]))
        self._lines = lines[np.argsort(arrivals.steps[lines], kind="stable")]
        self.steps, self._firsts = np.unique(arrivals.steps[self._lines].astype(np.intp), return_index=True)
        self.most_late_ns = self._by_step(np.add, arrivals.waits.longest_ns)

    @cached_property
    def _earliests_own_ns(self) -> Times:
        members, earliest = self._arrivals.members, self._arrivals.waits.earliest
        own = np.zeros(len(earliest), np.int64)
        columns = np.unique(earliest).tolist()
        found = map_on_cores(lambda column: members[column].own_ns[earliest == column], columns)
        for column, own_ns in zip(columns, found, strict=True):
            own[earliest == column] = own_ns
        return own

    def of_member(self, column: int) -> MemberSteps:
        member = self._arrivals.members[column]
        late = np.clip(member.own_ns - self._earliests_own_ns, 0, member.late_ns)
        window = self._by_step(np.minimum, member.last_met), self._by_step(np.maximum, member.entered)
        return MemberSteps(self._by_step(np.add, late), self._by_step(np.add, member.waited_ns), *window)

    def punctual_work(self, column: int, steps: Steps) -> Work:
        return self.work(int(self._waited_ns[:, np.searchsorted(self.steps, steps)].sum(axis=1).argmax()), steps)

    @cached_property
    def _waited_ns(self) -> Times:
        """By member and step."""
        waited = np.empty((len(self.members), len(self.steps)), np.int64)
        found = map_on_cores(lambda member: self._by_step(np.add, member.waited_ns), self._arrivals.members)
        for column, own in enumerate(found):
            waited[column] = own
        return waited

    def _by_step(self, join: np.ufunc, values: Times) -> Times:
        joined: Times = join.reduceat(values[self._lines], self._firsts)
        return joined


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
        self._starts, self._ends = borders[self.steps], borders[self.steps + 1]
        own = np.stack([time.own_ns(starts, ends) for time, starts, ends in windows], axis=1)[self.steps]
        self._longer = _beyond_quick_steps(own)
        held_up = _beyond_quick_steps(self._ends - self._starts - own).max(axis=1, keepdims=True)
        self._late_ns = np.minimum(self._longer - self._longer.min(axis=1, keepdims=True), held_up)
        self.most_late_ns = self._late_ns.max(axis=1)

    def of_member(self, column: int) -> MemberSteps:
        late = self._late_ns[:, column]
        return MemberSteps(late, np.zeros_like(late), self._starts[:, column], self._ends[:, column])

    def punctual_work(self, column: int, steps: Steps) -> Work:
        lateness = np.median(self._longer[np.searchsorted(self.steps, steps), column])
        return self.work(column, self.steps[self._longer[:, column] <= lateness * thresholds.NOISE_SHARE])


def comparisons_in(meetings: Meetings) -> list[Comparison]:
    stages = [meetings.times[number] for number in sorted(meetings.stages)]
    return [*map(Replicas, meetings.among_replicas), *([Stages(stages, meetings.step_count)] if stages else [])]


def judged_ranks(comparisons: list[Comparison]) -> set[int]:
    """Those that are compared in enough steps."""
    steps: dict[int, set[int]] = defaultdict(set)
    enough = int(thresholds.FEWEST_LATE_STEPS)
    for comparison in comparisons:
        for time in comparison.members:
            steps[time.rank.number].update(comparison.steps[:enough].tolist())
    return {number for number, own in steps.items() if len(own) >= enough}


def anyone_can_be_late(comparisons: list[Comparison]) -> bool:
    """Often enough to count. In most runs no one waits that long, and what each rank did need not be worked out."""
    steps = {step for each in comparisons for step in each.steps[each.most_late_ns > thresholds.LATE_LEAST_NS].tolist()}
    return len(steps) >= min(thresholds.FEWEST_LATE_STEPS, thresholds.FEWEST_COLLECTOR_PAUSES)


def _beyond_quick_steps(times: Times) -> Times:
    quick = np.quantile(times, thresholds.QUICK_STEP_QUANTILE, axis=0, method="lower") if len(times) else 0
    return np.array(times - quick).clip(0)
