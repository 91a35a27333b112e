"""How the times of one rank differ between two runs."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from graphtrace._text import duration
from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.diff.changes import Change, Timing
from graphtrace.analyze.diff.functions import Pair
from graphtrace.analyze.diff.order import calls_of
from graphtrace.analyze.graphs.compiles import compile_time_ns
from graphtrace.analyze.graphs.runs import runs_by
from graphtrace.analyze.steps.breakdown.step_time import StepTimer
from graphtrace.analyze.steps.table import Column

_Times = dict[tuple[int, str], int]  # the number gives the rows their order

_TAIL_QUANTILE = 0.95
_FEWEST_FOR_A_TAIL = 20
_RUN, _ALL_STEPS, _USUAL, _SPREAD, _PARTS, _FUNCTIONS = range(6)


def compare_times(
    old: Analysis, old_number: int, new: Analysis, new_number: int, pairs: list[Pair]
) -> Iterator[Timing]:
    before, after = _times(old, old_number, pairs, 0), _times(new, new_number, pairs, 1)
    for key in sorted(before.keys() | after.keys()):
        yield Timing(key[1], before.get(key), after.get(key))


def time_change(old: StepTimer, new: StepTimer) -> Iterator[Change]:
    """By the mean, which a slow stretch or a tail moves where it leaves the median alone."""
    before, after = _durations(old), _durations(new)
    if not (len(before) and len(after) and old.usual and new.usual) or old.steps.source is not new.steps.source:
        return
    quick, slow = sorted([before.mean(), after.mean()])
    lost_ns = (slow - quick) * min(len(before), len(after))
    if slow >= thresholds.SLOWDOWN_RATIO * quick and lost_ns >= thresholds.SLOWDOWN_LEAST_NS:
        way = "slower" if after.mean() > before.mean() else "faster"
        means = f"{duration(before.mean())} before and {duration(after.mean())} after"
        usual = f"the usual step went from {duration(old.usual.ns)} to {duration(new.usual.ns)}"
        yield Change("time", f"Steps are {slow / quick:.1f} times {way} on average, {means}; {usual}.")


def _durations(timer: StepTimer) -> Column:
    return timer.steps.duration_ns[timer.calm_steps]


def _times(analysis: Analysis, number: int, pairs: list[Pair], side: int) -> _Times:
    timer, rank = analysis.step_timer(number), analysis.trace.ranks[number]
    times = {(_RUN, "compiling, in all"): sum(map(compile_time_ns, rank.compiles))}
    if rank.start_ns and rank.last_seen_ns:
        times[_RUN, "the whole run"] = rank.last_seen_ns - rank.start_ns
    if rank.order_source != "graphtrace" or (usual := timer.usual) is None:
        return times
    if len(durations := _durations(timer)):
        times[_ALL_STEPS, "steps away from compiles, in all"] = int(durations.sum())
        times |= {(_SPREAD, "step: mean"): int(durations.mean()), (_SPREAD, "step: slowest"): int(durations.max())}
    if len(durations) >= _FEWEST_FOR_A_TAIL:
        times[_SPREAD, "step: 95th percentile"] = int(np.quantile(durations, _TAIL_QUANTILE))
    times[_USUAL, "step"] = usual.ns
    for name, column in (("between graphs", timer.steps.between_ns), ("in graphs", timer.steps.graph_ns)):
        times[_PARTS, f"step: {name}"] = int(np.median(column[usual.steps]))
    events = (part for part in usual.parts if part.kind not in ("graph", "line", "other"))
    times |= {(_PARTS, f"step: {part.name}"): part.ns for part in events}
    return times | _function_times(analysis, number, pairs, side)


def _function_times(analysis: Analysis, number: int, pairs: list[Pair], side: int) -> _Times:
    """Medians over the steps without a compile in which the function ran, so an evaluation's has a row too."""
    timer = analysis.step_timer(number)
    executions = timer.rank.executions
    calls = dict(zip(executions.graphs, calls_of(analysis, number, pairs, side), strict=True))
    ordinary = timer.timed_steps & ~analysis.compiling_steps[: len(timer.steps)]
    counted = np.append(ordinary, False)  # the last entry is for step -1
    times = {}
    for position, indexes in runs_by(executions, lambda graph: calls[graph].function).items():
        in_steps = analysis.step_column(number)[indexes]
        kept = counted[in_steps]
        _, rows = np.unique(in_steps[kept], return_inverse=True)
        spent = np.bincount(rows, np.maximum(executions.duration_ns[indexes[kept]], 0))
        if position >= 0 and spent.any():
            times[_FUNCTIONS + position, f"step: in {pairs[position].name}"] = int(np.median(spent[spent > 0]))
    return times
