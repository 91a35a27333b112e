"""Stragglers among ranks on devices. Only a slow host shows, and only where it made every rank's steps longer.

A host's time in a launch or at a line can be a wait for its device, so the recorded fetches and pauses come first.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from graphtrace._cores import map_on_cores
from graphtrace._text import duration, ranks
from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import LateInStep
from graphtrace.analyze.check_results import Linked, NotChecked, Results, Topic
from graphtrace.analyze.checks.straggler.cause import Cause
from graphtrace.analyze.checks.straggler.rank_time import RankTime
from graphtrace.analyze.checks.straggler.sentences import FIXES, cause_phrase, late_steps_phrase
from graphtrace.analyze.checks.straggler.stretch import late_stretch
from graphtrace.analyze.evidence.pipeline_stages import are_stages
from graphtrace.analyze.finding import Finding, spot_at
from graphtrace.analyze.graphs.launches import HOST_ONLY_KINDS
from graphtrace.analyze.steps.intervals import Intervals, Times
from graphtrace.analyze.wording import sentence

_MOST_FINDINGS = 8
_ONLY_LAUNCHES = (
    "their times are those of launches, so a slow GPU does not show, and a slow host only if it made all steps longer "
    "than they had been; compare the ranks' kernel times in a profile"
)
_MAY_BE_HIDDEN = "it may be hidden behind the work on the GPU; a profile shows whether that GPU is idle meanwhile"

Steps = NDArray[np.intp]


def check(analysis: Analysis, numbers: set[int]) -> Results:
    yield NotChecked(Topic.STRAGGLERS, f"stragglers among {ranks(numbers)}: {_ONLY_LAUNCHES}")
    for program in analysis.programs:
        every = (analysis.trace.ranks[number] for number in program.numbers if number in numbers)
        timed = [rank for rank in every if rank.timeline.has_any(*HOST_ONLY_KINDS)]
        if len(timed) > 1 and not are_stages(analysis, program):
            yield from _HostTimes(analysis, [RankTime(analysis, rank) for rank in timed]).results()


class _HostTimes:
    """Arrays have a line for each step that all ranks finished, and a column for each rank."""

    def __init__(self, analysis: Analysis, times: list[RankTime]) -> None:
        self.times = times
        count = min(len(analysis.steps[time.rank.number]) for time in times)
        step_ns, host_ns = (np.empty((count, len(times)), np.int64, "F") for _ in range(2))
        for column, (last, own) in enumerate(map_on_cores(partial(_step_and_host_ns, count), times)):
            count, (step_ns[:, column], host_ns[:, column]) = min(count, last), own
        self.step_ns, self.more_ns = step_ns[:count], host_ns[:count]
        # A majority can be late, so each is held against the quickest.
        self.more_ns -= self.more_ns.min(axis=1, keepdims=True)
        plain = ~analysis.disturbed_steps[:count] & analysis.fully_recorded_steps[:count]
        self.judged = 1 + np.flatnonzero(plain[1:])

    def results(self) -> Iterator[Linked | NotChecked]:
        if len(self.judged) < thresholds.FEWEST_LATE_STEPS:
            return
        if np.count_nonzero(self.more_ns.max(axis=1) > thresholds.LATE_LEAST_NS) < thresholds.FEWEST_LATE_STEPS:
            return
        usual_ns = np.quantile(self.step_ns[self.judged], thresholds.QUICK_STEP_QUANTILE, overwrite_input=True)
        is_late = self.more_ns > max(thresholds.LATE_LEAST_NS, thresholds.LATE_LEAST_SHARE * usual_ns)
        after_late = is_late.any(axis=1) | np.roll(is_late.any(axis=1), 1)
        on_time = self.judged[~after_late[self.judged]]
        found, hidden = [], {}
        for column in np.flatnonzero(is_late[self.judged].sum(axis=0) >= thresholds.FEWEST_LATE_STEPS).tolist():
            steps = self.judged[late_stretch(is_late[self.judged, column], thresholds.ON_TIME_CREDIT)]
            if len(steps) and (cost_ns := self._cost_ns(column, steps, on_time)):
                found.append(self._finding(column, steps, cost_ns))
            elif len(steps):
                hidden[self.times[column].rank.number] = self._delay_ns(column, steps)
        yield from sorted(found, key=lambda each: -each.cost_ns)[:_MOST_FINDINGS]
        if hidden:
            what = f"up to {duration(max(hidden.values()))} more a step in the loader or the collector"
            yield NotChecked(Topic.STRAGGLERS, f"the cost of {what} on {ranks(hidden)}: {_MAY_BE_HIDDEN}")

    def _delay_ns(self, column: int, steps: Steps) -> float:
        return float(f"{np.median(self.more_ns[steps, column]):.2g}")

    def _cost_ns(self, column: int, steps: Steps, on_time: Steps) -> float:
        """What every rank's steps grew by, at once and for good, if the delay can be the reason. Else 0.

        Steps also grow when the hosts have run as far ahead as they can, but by an amount of their own.
        """
        if len(on_time) < thresholds.FEWEST_LATE_STEPS:
            return 0
        # The wait of another rank can lie in its next step.
        taken = np.maximum(self.step_ns[steps], self.step_ns[np.minimum(steps + 1, len(self.step_ns) - 1)])
        grown = taken - np.median(self.step_ns[on_time], axis=0)
        costs = np.append(np.median(grown[: thresholds.FEWEST_STEADY_STEPS], axis=0), np.median(grown, axis=0))
        delay_ns = self._delay_ns(column, steps)
        least = max(thresholds.LATE_LEAST_NS, thresholds.NOISE_SHARE * costs.max())
        fits = least < costs.min() and costs.max() < delay_ns * (1 + thresholds.LATE_LEAST_SHARE)
        return float(min(np.median(grown), delay_ns)) if fits else 0

    def _finding(self, column: int, steps: Steps, cost_ns: float) -> Linked:
        time = self.times[column]
        rows = time.timeline.rows_of(*HOST_ONLY_KINDS)
        rows = rows[np.isin(time.steps[rows], steps)]
        sites = time.timeline.site_index[rows]
        index = np.bincount(sites, time.ends[rows] - time.starts[rows]).argmax()
        site, row, number = time.timeline.sites[index], int(rows[sites == index][0]), time.rank.number
        lost_ns = int(cost_ns * len(steps))
        when, delay = late_steps_phrase(steps, self.judged), duration(self._delay_ns(column, steps))
        text = (
            f"{when}, rank {number} is about {delay} late, {cause_phrase(Cause(site.kind, site.name, site=site))}, "
            f"which makes such a step {duration(float(f'{cost_ns:.2g}'))} longer on every rank, "
            f"and costs {duration(lost_ns)} in all"
        )
        spot = spot_at(time.rank, int(time.timeline.executions_before(np.array([row]))[0]), row)
        finding = Finding(
            "straggler", "warning", sentence(text), [number], int(steps[0]), spot.index, fix=FIXES[site.kind], spot=spot
        )
        return Linked(finding, explains=[LateInStep(number, step) for step in steps.tolist()], cost_ns=lost_ns)


def _step_and_host_ns(count: int, time: RankTime) -> tuple[int, Times]:
    """The last step that has an event, and both times for each of the first `count`."""
    borders = time.step_borders(count)
    return int(time.steps.max(initial=0)), np.stack(
        [np.diff(borders), _host_only(time).within(borders[:-1], borders[1:])]
    )


def _host_only(time: RankTime) -> Intervals:
    """What other threads fetch meanwhile holds up no one."""
    timeline = time.timeline
    fetches = timeline.rows_of("loader")
    fetches = fetches[np.isin(timeline.thread[fetches], timeline.thread[timeline.rows_of("graph", "optimizer")])]
    rows = np.append(fetches, timeline.rows_of("gc"))
    starts: Times = time.starts[rows]
    return Intervals(starts, time.ends[rows])
