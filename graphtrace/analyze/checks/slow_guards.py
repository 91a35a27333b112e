"""`slow-guards`: checking a function's guards before each call takes a real share of a step."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from graphtrace._text import count, duration
from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.finding import Finding, Spot
from graphtrace.analyze.graphs.guards import guards_in
from graphtrace.analyze.graphs.runs import runs_by
from graphtrace.analyze.steps.breakdown.parts import StepTime
from graphtrace.analyze.wording import compile_phrase, functions_of, times
from graphtrace.model import Compile

_MOST_LINES = 3
_LEAST_LINE_SHARE = 0.1
_FIX = (
    "Let the compiled code read fewer Python objects, as by stacking a list of tensors into one. If you know that "
    "they never change, torch.compile's option guard_filter_fn drops their guards."
)


class _Cost(NamedTuple):
    compile: Compile
    calls: float  # a step
    ns: float  # a step


def check(analysis: Analysis) -> Results:
    has_many = any(_call_ns(entry) for rank in analysis.trace.ranks.values() for entry in rank.compiles)
    usual = analysis.usual_step_time() if has_many else None
    if usual is None:
        return
    costs = sorted(_costs(analysis, usual), key=lambda cost: -cost.ns)
    total = sum(cost.ns for cost in costs)
    if total < thresholds.GUARDS_LEAST_SHARE * usual.ns:
        return
    entry, calls, _ = costs[0]
    how_often = f" {times(round(calls))} a step" if round(calls) > 1 else ""
    message = (
        f"Checking guards takes up to {duration(total)} of a step of {duration(usual.ns)} ({total / usual.ns:.0%}); "
        f"{compile_phrase(entry)} checks {count(entry.metrics['guard_count'], 'guard')}{how_often}."
    )
    # While a device is busy, the host's time can cost nothing.
    is_costly = total >= thresholds.GUARDS_COSTLY_SHARE * usual.ns and not usual.launch_times
    spot = Spot(usual.rank, graph=entry.graphs[0].name, compile=analysis.trace.ranks[usual.rank].compiles.index(entry))
    finding = Finding(
        *("slow-guards", "warning" if is_costly else "info", message),
        functions=functions_of(cost.compile for cost in costs),
        details=_busiest_lines(entry),
        fix=_FIX,
        spot=spot,
    )
    yield Linked(finding, cost_ns=int(total * len(usual.steps)))


def _call_ns(entry: Compile) -> int:
    """PyTorch times the guards once, with cold caches, so a single interruption can make its figure far too high."""
    guards, microseconds = entry.metrics.get("guard_count"), entry.metrics.get("guard_latency_us")
    if not isinstance(guards, int) or not isinstance(microseconds, int) or guards < thresholds.FEWEST_SLOW_GUARDS:
        return 0
    return int(min(microseconds * 1000, guards * thresholds.ONE_GUARD_MOST_NS))


def _costs(analysis: Analysis, usual: StepTime) -> list[_Cost]:
    """Guards run just before a compile's first graph, so they take no longer than the pause before that."""
    executions = analysis.steps[usual.rank].rank.executions
    counted = np.isin(analysis.step_column(usual.rank)[: len(executions)], usual.steps)
    pauses = executions.start_ns - np.append(0, executions.start_ns + executions.duration_ns)[:-1]
    costs = []
    for graph, indexes in runs_by(executions, lambda graph: graph).items():
        entry, indexes = graph.compile, indexes[counted[indexes]]
        if entry and entry.graphs[:1] == [graph] and len(indexes) and (ns := _call_ns(entry)):
            calls = len(indexes) / len(usual.steps)
            costs.append(_Cost(entry, calls, calls * float(np.clip(np.median(pauses[indexes]), 0, ns))))
    return costs


def _busiest_lines(entry: Compile) -> list[str]:
    lines = Counter(str(guard.location) for guard in guards_in(entry.dumps) if guard.location)
    shares = ((line, number / lines.total()) for line, number in lines.most_common(_MOST_LINES))
    return [f"{share:.0%} of them come from {line}" for line, share in shares if share >= _LEAST_LINE_SHARE]
