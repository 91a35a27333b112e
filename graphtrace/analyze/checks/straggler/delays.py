"""All comparisons in one table of steps and ranks, with what it takes to tell a delay from noise and from a chore."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze import thresholds
from graphtrace.analyze.checks.straggler.comparisons import Comparison, Replicas, Stages, Steps, Work
from graphtrace.analyze.checks.straggler.meetings import Meetings
from graphtrace.analyze.checks.straggler.rank_time import RankTime
from graphtrace.analyze.steps.intervals import Times


class Delays:
    """Arrays have a line for each step and a column for each of `times`."""

    def __init__(self, meetings: Meetings) -> None:
        self.times = list(meetings.times.values())
        step_count = 1 + max((int(time.steps.max(initial=-1)) for time in self.times), default=-1)
        self._comparisons: list[Comparison] = list(map(Replicas, meetings.among_replicas))
        if meetings.stages:
            self._comparisons.append(Stages([meetings.times[number] for number in sorted(meetings.stages)], step_count))
        shape = step_count, len(self.times)
        self.judged = np.zeros(shape, bool)
        self.late_ns, self.collecting_ns, self._waited_ns, self._source = np.zeros((4, *shape), np.int64)
        self._column_of = {time: column for column, time in enumerate(self.times)}
        for source, comparison in enumerate(self._comparisons):
            self._add(source, comparison)

    def _add(self, source: int, comparison: Comparison) -> None:
        """One delay shows in each group of the rank, so they are not added up."""
        for own, time in enumerate(comparison.members):
            steps, column = comparison.steps, self._column_of[time]
            self.judged[steps, column] = True
            self._waited_ns[steps, column] += comparison.waited_ns[:, own]
            later = comparison.late_ns[:, own] > self.late_ns[steps, column]
            cells, window = (steps[later], column), (comparison.starts[later, own], comparison.ends[later, own])
            self.late_ns[cells], self._source[cells] = comparison.late_ns[later, own], source
            self.collecting_ns[cells] = time.collecting.within(*window)

    def works(self, column: int, steps: Steps) -> tuple[Work, Work]:
        """A rank's work in these late steps, and that of one that was on time."""
        sources = self._source[steps, column]
        source = int(np.bincount(sources).argmax())
        comparison, steps = self._comparisons[source], steps[sources == source]
        own = comparison.members.index(self.times[column])
        return comparison.work(own, steps), comparison.punctual_work(own, steps)

    @cached_property
    def borders(self) -> Times:
        return _by_rank(time.step_borders(len(self.judged)) for time in self.times)

    @cached_property
    def step_ns(self) -> Times:
        return np.diff(self.borders, axis=0)

    @cached_property
    def is_late(self) -> NDArray[np.bool_]:
        """Among many collectives each rank is last now and then. One that waited longer itself held up no step."""
        everyones = np.where(self.judged, self.late_ns, self.late_ns.max()).min(axis=1, keepdims=True)
        least = max(
            thresholds.LATE_LEAST_NS,
            thresholds.LATE_LEAST_SHARE * self._usual_step_ns,
            thresholds.LATE_JITTER_RATIO * self._jitter_ns,
        )
        late: NDArray[np.bool_] = (self.late_ns - everyones > least) & (self.late_ns > self._waited_ns)
        return late

    @cached_property
    def is_clearly_late(self) -> NDArray[np.bool_]:
        least = max(thresholds.CLEARLY_LATE_NS, thresholds.CLEARLY_LATE_JITTER_RATIO * self._jitter_ns)
        return self.is_late & (self.late_ns > least)

    @cached_property
    def has_chores(self) -> NDArray[np.bool_]:
        """For each step: whether there was more to do than usual in it or just before, as in an evaluation."""
        steps, own = self._judged_steps, self._own_ns
        counts = _by_rank(self._event_counts(time) for time in self.times)
        more_events = (counts > _in_a_plain_step(counts[steps])).any(axis=1)
        longer = (own - _in_a_plain_step(own[steps])).min(axis=1) > thresholds.LATE_LEAST_NS + self._jitter_ns
        busy = more_events | longer
        busy[0] = False
        chores: NDArray[np.bool_] = busy | np.append(False, busy[:-1])
        return chores

    @cached_property
    def _judged_steps(self) -> Steps:
        return np.flatnonzero(self.judged.any(axis=1))

    @cached_property
    def _usual_step_ns(self) -> float:
        return float(np.median(self.step_ns[self.judged]))

    @cached_property
    def _own_ns(self) -> Times:
        """Without pauses of the collector, which are neither noise nor a chore."""
        return self._by_step(RankTime.own_ns) - self._by_step(lambda time, *window: time.collecting.within(*window))

    @cached_property
    def _jitter_ns(self) -> float:
        """How much a rank's own time changes from step to step: the lower median over the ranks."""
        changes = np.abs(np.diff(self._own_ns[self._judged_steps], axis=0))
        return float(np.quantile(np.median(changes, axis=0), 0.5, method="lower"))

    def _by_step(self, measure: Callable[[RankTime, Times, Times], Times]) -> Times:
        return _by_rank(measure(time, at[:-1], at[1:]) for time, at in zip(self.times, self.borders.T, strict=True))

    def _event_counts(self, time: RankTime) -> Times:
        steps = time.steps[time.timeline.rows_of("graph", "loader", "collective")]
        return np.bincount(steps[steps >= 0], minlength=len(self.judged))


def _in_a_plain_step(values: Times) -> Times:
    """The lower quartile, since every second step can have an evaluation."""
    return np.array(np.sort(values, axis=0)[len(values) // 4])


def _by_rank(columns: Iterable[Times]) -> Times:
    return np.stack(list(columns), axis=1)
