"""The time of some of a rank's steps, and where it went."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from graphtrace._recomputed import recomputed
from graphtrace.analyze import thresholds
from graphtrace.analyze.graphs.launches import runs_on_device
from graphtrace.analyze.graphs.runs import first_runs
from graphtrace.analyze.steps.breakdown.lines import line_shares
from graphtrace.analyze.steps.breakdown.occupation import NO_EVENT, Occupation
from graphtrace.analyze.steps.breakdown.parts import KINDS, Part, StepTime
from graphtrace.analyze.steps.intervals import Intervals
from graphtrace.analyze.steps.table import LOST, Steps

# Only steps within this factor of the median give the parts, so that a checkpoint or a stall is in none of them.
_NEAR_THE_MEDIAN = 1.5


class StepTimer:
    def __init__(self, steps: Steps, disturbed: NDArray[np.bool_]) -> None:
        self.rank, self.steps, self._disturbed = steps.rank, steps, disturbed[: len(steps)]

    @recomputed
    def timed_steps(self) -> NDArray[np.bool_]:
        """Records with no ends would make all of a step look like time between graphs."""
        steps = self.steps
        if not steps.timed or self.rank.order_source == "single-records":
            return np.zeros(len(steps), bool)
        timed: NDArray[np.bool_] = steps.whole & (steps.pattern != LOST) & (steps.duration_ns > 0)
        return timed

    @recomputed
    def calm_steps(self) -> NDArray[np.bool_]:
        """Neither the first, whose start is not seen, nor next to a compile on any rank."""
        calm: NDArray[np.bool_] = self.timed_steps & ~self._disturbed & (np.arange(len(self.steps)) > 0)
        return calm

    @cached_property
    def usual(self) -> StepTime | None:
        """Of the calm steps that run the usual graphs. A short run makes do with any without a compile."""
        if not self.timed_steps.any():
            return None
        without_compile = self.timed_steps & (self.steps.compile_ns == 0)
        choices = (self.calm_steps & self.steps.runs_usual_graphs, self.calm_steps, without_compile)
        numbers = next((np.flatnonzero(chosen) for chosen in choices if chosen.any()), None)
        if numbers is None:
            return None
        # A host that waits for its device only in some steps pays there for the others too.
        durations = self.steps.duration_ns[numbers]
        waits_at_times = durations.mean() > _NEAR_THE_MEDIAN * np.median(durations) and runs_on_device(self.rank)
        return self.mean_time_of(numbers) if waits_at_times else self.time_of(numbers)

    def time_of(self, numbers: NDArray[np.intp]) -> StepTime:
        """The median of these timed steps, in the proportions of those that took about that long."""
        durations = self.steps.duration_ns[numbers]
        ordered, median = np.sort(durations), int(np.median(durations))
        low, high = ordered[(len(ordered) - 1) // 2] / _NEAR_THE_MEDIAN, ordered[len(ordered) // 2] * _NEAR_THE_MEDIAN
        near = numbers[(low <= durations) & (durations <= high)]
        parts = _scaled(self._parts(self._during(near)), median)
        return StepTime(self.rank.number, median, parts, numbers, runs_on_device(self.rank))

    def mean_time_of(self, numbers: NDArray[np.intp]) -> StepTime:
        mean = int(self.steps.duration_ns[numbers].mean())
        parts = _scaled(self._parts(self._during(numbers)), mean)
        return StepTime(self.rank.number, mean, parts, numbers, runs_on_device(self.rank), is_mean=True)

    def main_line(self, kind: str, numbers: NDArray[np.intp]) -> Part | None:
        """The line that holds most of these steps' time in a kind of part, such as the loader."""
        lines = line_shares(self.rank.samples, self._occupation.time_in(kind, self._during(numbers)))
        return next((line for line, share in lines if share >= thresholds.MAIN_PLACE_SHARE), None)

    def _during(self, numbers: NDArray[np.intp]) -> Intervals:
        return Intervals(self.steps.start_ns[numbers], self.steps.end_ns[numbers])

    @recomputed
    def _occupation(self) -> Occupation:
        return Occupation(self.rank)

    def _parts(self, during: Intervals) -> list[tuple[Part, float]]:
        spent = self._occupation.time_by_owner(during)
        merged: dict[Hashable, tuple[Part, float]] = {}
        for number in np.argsort(-spent, kind="stable")[: np.count_nonzero(spent)].tolist():
            part = self._occupation.owners[number]
            if number != NO_EVENT:
                largest, ns = merged.get((part.kind, part.key), (part, 0))
                merged[part.kind, part.key] = largest, ns + spent[number]
        samples = self.rank.samples
        lines = line_shares(samples, self._occupation.time_in("other", during)) if len(samples) else []
        rest = [*lines, (self._occupation.owners[NO_EVENT], max(0, 1 - sum(share for _, share in lines)))]
        parts = [*merged.values(), *((part, share * spent[NO_EVENT]) for part, share in rest)]
        executions = self.rank.executions
        firsts = first_runs(executions[int(np.searchsorted(executions.start_ns, during.starts[0])) :])
        return sorted(parts, key=lambda p: (KINDS.index(p[0].kind), firsts.get(p[0].graph, 0) if p[0].graph else 0))


def _scaled(parts: list[tuple[Part, float]], total_ns: int) -> tuple[Part, ...]:
    """Rounds the running sum, so that the parts add up to the nanosecond."""
    sums = np.cumsum([0, *(ns for _, ns in parts)])
    sizes = np.diff(np.round(sums / sums[-1] * total_ns).astype(np.int64)).tolist()
    return tuple(replace(part, ns=ns) for (part, _), ns in zip(parts, sizes, strict=True) if ns)
