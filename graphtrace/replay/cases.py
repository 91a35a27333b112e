"""What there is to replay in a trace: its distinct graphs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from graphtrace.analyze.graphs.distinct import DistinctGraph, distinct_graphs
from graphtrace.model import Trace, TraceError
from graphtrace.replay.program import Origin, Program
from graphtrace.replay.results import place
from graphtrace.replay.sizes import CannotReplay
from graphtrace.replay.usage import Usage


@dataclass(eq=False)
class Case:
    name: str
    graph: str  # the name of the graph that it is, or is taken from
    program: Callable[[], Program]  # raises CannotReplay
    count: int
    calls: int | None
    calls_per_step: float | None
    covers: list[str]
    notes: list[str] = field(default_factory=list)
    calls_alike: bool = True  # whether its time holds for all of its calls


def graphs_of(trace: Trace, pattern: str | None = None) -> list[DistinctGraph]:
    graphs = distinct_graphs(trace, pattern)
    if not graphs:
        raise TraceError("the trace holds no graph; `graphtrace check` tells why nothing was compiled")
    return graphs


def origin_of(distinct: DistinctGraph, trace: Trace) -> Origin:
    return Origin(distinct.graph, trace.world_size or max(trace.ranks) + 1)


def whole_program(distinct: DistinctGraph, trace: Trace) -> Program:
    return origin_of(distinct, trace).whole()


def graph_cases(trace: Trace, pattern: str | None) -> list[Case]:
    """The heaviest first."""
    usage = Usage(trace)
    return [
        Case(
            name=distinct.stem,
            graph=distinct.stem,
            program=partial(whole_program, distinct, trace),
            count=distinct.count,
            calls=usage.calls(distinct.copies),
            calls_per_step=usage.calls_per_step(distinct.copies),
            covers=sorted({place(graph) for graph in distinct.copies if graph.fingerprint}),
        )
        for distinct in _heaviest_first(graphs_of(trace, pattern), usage, trace)
    ]


def _heaviest_first(graphs: Sequence[DistinctGraph], usage: Usage, trace: Trace) -> list[DistinctGraph]:
    """By recorded time. Where there is none, or it is only that of launching, by the bytes that the ops produce."""

    def bytes_made(distinct: DistinctGraph) -> int:
        with suppress(CannotReplay):
            calls = usage.calls(distinct.copies)
            return whole_program(distinct, trace).bytes_made * (distinct.count if calls is None else calls)
        return 0

    times = {distinct: usage.time_ns(distinct.copies) for distinct in graphs}
    if any(times.values()) and not any(distinct.graph.on_accelerator for distinct in graphs):
        return sorted(graphs, key=times.__getitem__, reverse=True)
    return sorted(graphs, key=bytes_made, reverse=True)
