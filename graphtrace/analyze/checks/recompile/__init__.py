"""`recompile` and `recompile-limit`, function by function."""

from __future__ import annotations

from collections import defaultdict

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import Recompiled
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.checks.recompile.recompile import recompile_finding
from graphtrace.analyze.checks.recompile.recompile_limit import EagerSteps, limit_finding
from graphtrace.analyze.evidence.compile_events import (
    PlacedEvent,
    compiles_checked,
    placed_events,
    shared_frame_compiles,
)
from graphtrace.analyze.graphs.identity import Definition


def check(analysis: Analysis) -> Results:
    yield from compiles_checked(analysis)
    by_function: dict[Definition, list[PlacedEvent]] = defaultdict(list)
    for placed in placed_events(analysis, "recompile", "recompile-limit"):
        if placed.compile not in shared_frame_compiles(analysis):
            by_function[placed.definition].append(placed)
    eager_steps = EagerSteps(analysis)
    for function, events in by_function.items():
        recompiles: dict[int, list[PlacedEvent]] = defaultdict(list)
        limits: dict[int, PlacedEvent] = {}
        for placed in events:
            if placed.event.kind == "recompile":
                recompiles[placed.rank.number].append(placed)
            else:
                limits.setdefault(placed.rank.number, placed)
        if recompiles:
            finding = recompile_finding(analysis, recompiles, limits, eager_steps)
            yield Linked(finding, explains=[Recompiled(function)])
        if limits:
            finding = limit_finding(analysis, limits, eager_steps)
            yield Linked(finding, [limit.ran_eagerly for limit in limits.values()], [Recompiled(function)])
