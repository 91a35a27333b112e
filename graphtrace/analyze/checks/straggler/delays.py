"""All comparisons in one table of steps and ranks, with what it takes to tell a delay from noise and from a chore."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from statistics import median_low
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphtrace._cores import map_on_cores
from graphtrace.analyze import thresholds
from graphtrace.analyze.checks.straggler.comparisons import Comparison, Steps, Work
from graphtrace.analyze.checks.straggler.meetings import Meetings
from graphtrace.analyze.checks.straggler.rank_time import RankTime
from graphtrace.analyze.steps.intervals import Times


class _RankSteps(NamedTuple):
    """One rank's column of each table."""

    step_ns: Times
    judged: NDArray[np.bool_]
    late_ns: Times
    source: NDArray[np.int32]  # the comparison that found it latest
    held_up: NDArray[np.bool_]  # it was later than it waited itself
    collected: NDArray[np.bool_]  # most of that was in the garbage collector
    jitter_ns: float  # how much its own time changes from step to step
    has_more_events: NDArray[np.bool_]  # than in a plain step
    more_ns: Times  # of its own time


class Delays:
    """Arrays have a line for each step and a column for each of `times`."""

    def __init__(self, meetings: Meetings, comparisons: list[Comparison]) -> None:
        self.times, self._step_count, self._comparisons = (
            list(meetings.times.values()),
            meetings.step_count,
            comparisons,
        )
        self._columns: dict[RankTime, dict[int, int]] = defaultdict(dict)  # in each comparison that it is part of
        for source, comparison in enumerate(self._comparisons):
            for own, time in enumerate(comparison.members):
                self._columns[time][source] = own
        self._judged_steps = np.unique(np.concatenate([each.steps for each in comparisons]))
        self._fill_tables()

    def _fill_tables(self) -> None:
        shape = self._step_count, len(self.times)
        self.step_ns, self.late_ns = (np.zeros(shape, np.int64, "F") for _ in range(2))
        self.judged, self._held_up, self.by_the_collector = (np.zeros(shape, bool, "F") for _ in range(3))
        self._source = np.zeros(shape, np.min_scalar_type(len(self._comparisons)), "F")
        self._has_more_events = np.zeros(self._step_count, bool)
        self._everyones_more_ns = np.full(self._step_count, np.iinfo(np.int64).max)
        tables = self.step_ns, self.judged, self.late_ns, self._source, self._held_up, self.by_the_collector
        jitters = []
        for column, own in enumerate(map_on_cores(self._of_rank, self.times)):
            for table, values in zip(tables, own, strict=False):
                table[:, column] = values
            jitters.append(own.jitter_ns)
            self._has_more_events |= own.has_more_events
            self._everyones_more_ns = np.minimum(self._everyones_more_ns, own.more_ns)
        self._jitter_ns = median_low(jitters)

    def _of_rank(self, time: RankTime) -> _RankSteps:
        """One delay shows in each group of the rank, so they are not added up."""
        judged, sources = np.zeros(self._step_count, bool), np.zeros(self._step_count, np.int32)
        late, waited, collecting = np.zeros((3, self._step_count), np.int64)
        for source, column in self._columns[time].items():
            steps, own = self._comparisons[source].steps, self._comparisons[source].of_member(column)
            judged[steps] = True
            waited[steps] += own.waited_ns
            later = own.late_ns > late[steps]
            late[steps[later]], sources[steps[later]] = own.late_ns[later], source
            collecting[steps[later]] = time.collecting.within(own.starts[later], own.ends[later])
        borders = time.step_borders(self._step_count)
        # Without pauses of the collector, which are neither noise nor a chore.
        own_ns = time.own_ns(borders[:-1], borders[1:]) - time.collecting.within(borders[:-1], borders[1:])
        of_events = time.steps[time.timeline.rows_of("graph", "loader", "collective")]
        counts = np.bincount(of_events[of_events >= 0], minlength=self._step_count)
        return _RankSteps(
            *(np.diff(borders), judged, late, sources, late > waited, collecting > late * thresholds.MAIN_PLACE_SHARE),
            jitter_ns=float(np.median(np.abs(np.diff(own_ns[self._judged_steps])))),
            has_more_events=counts > self._in_a_plain_step(counts),
            more_ns=own_ns - self._in_a_plain_step(own_ns),
        )

    def _in_a_plain_step(self, values: Times) -> int:
        """The lower quartile, since every second step can have an evaluation."""
        return int(np.sort(values[self._judged_steps])[len(self._judged_steps) // 4])

    def work(self, column: int, steps: Steps) -> Work:
        """A rank's work in these late steps."""
        comparison, own, steps = self._main_source(column, steps)
        return comparison.work(own, steps)

    def punctual_work(self, column: int, steps: Steps) -> Work:
        """That of one that was on time."""
        comparison, own, steps = self._main_source(column, steps)
        return comparison.punctual_work(own, steps)

    def _main_source(self, column: int, steps: Steps) -> tuple[Comparison, int, Steps]:
        sources = self._source[steps, column]
        source = int(np.bincount(sources).argmax())
        return self._comparisons[source], self._columns[self.times[column]][source], steps[sources == source]

    @cached_property
    def is_late(self) -> NDArray[np.bool_]:
        """Among many collectives each rank is last now and then. One that waited longer itself held up no step."""
        everyones = self.late_ns.min(axis=1, keepdims=True, where=self.judged, initial=self.late_ns.max())
        usual_step_ns = float(np.median(self.step_ns.T[self.judged.T], overwrite_input=True))
        least = max(
            thresholds.LATE_LEAST_NS,
            thresholds.LATE_LEAST_SHARE * usual_step_ns,
            thresholds.LATE_JITTER_RATIO * self._jitter_ns,
        )
        late: NDArray[np.bool_] = (self.late_ns > everyones + int(least)) & self._held_up
        return late

    @cached_property
    def is_clearly_late(self) -> NDArray[np.bool_]:
        least = max(thresholds.CLEARLY_LATE_NS, thresholds.CLEARLY_LATE_JITTER_RATIO * self._jitter_ns)
        return self.is_late & (self.late_ns > least)

    @cached_property
    def has_chores(self) -> NDArray[np.bool_]:
        """For each step: whether there was more to do than usual in it or just before, as in an evaluation."""
        busy = self._has_more_events | (self._everyones_more_ns > thresholds.LATE_LEAST_NS + self._jitter_ns)
        busy[0] = False
        chores: NDArray[np.bool_] = busy | np.append(False, busy[:-1])
        return chores
