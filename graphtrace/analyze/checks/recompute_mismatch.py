"""`recompute-mismatch`: checkpointing calls a function again in backward, and by then a newer graph can fit first."""

from __future__ import annotations

from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import UncaughtException
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.finding import Finding, spot_at
from graphtrace.analyze.graphs.compiles import compile_time_ns
from graphtrace.analyze.graphs.identity import Role, role
from graphtrace.analyze.graphs.op_diff import op_difference
from graphtrace.analyze.graphs.runs import runs_by
from graphtrace.analyze.ranks.order import uncaught_error
from graphtrace.analyze.wording import at_step, functions_of, graph_phrase
from graphtrace.model import Graph, Rank

_FIX = (
    "Compile the function that calls checkpoint, so that the recompute is part of the graph, or mark the sizes "
    "that vary as dynamic before the first call."
)


def check(analysis: Analysis) -> Results:
    examples: dict[Role, tuple[Rank, int, int]] = {}
    numbers: dict[Role, list[int]] = defaultdict(list)
    for group in analysis.groups:
        rank = analysis.ranks[group[0]]
        versions = Counter(role(graph) for graph in rank.graphs if graph.kind == "forward")
        recompiled = [key for key, compiled in versions.items() if compiled > 1]
        runs = runs_by(rank.executions, _forward_role) if recompiled and rank.order_source == "graphtrace" else {}
        for key in recompiled:
            if key in runs and (wrong := _wrong_recompute(analysis, rank, runs[key])):
                examples.setdefault(key, (rank, *wrong))
                numbers[key] += group
    for key, example in examples.items():
        fatal = [UncaughtException(number) for number in numbers[key] if _checkpoint_failed(analysis.ranks[number])]
        # It can make gradients wrong, so it is to come before the recompile that led to it.
        cost_ns = sum(compile_time_ns(entry) for entry in example[0].compiles)
        yield Linked(_finding(analysis, *example, sorted(numbers[key])), explains=fatal, cost_ns=cost_ns)


def _forward_role(graph: Graph) -> Role:
    return role(graph)._replace(direction="forward") if graph.kind == "backward" else role(graph)


def _finding(analysis: Analysis, rank: Rank, forward: int, index: int, numbers: list[int]) -> Finding:
    original, graph = rank.executions[forward].graph, rank.executions[index].graph
    step = analysis.step_at(rank.number, forward)
    before, after = op_difference(original, graph).phrases
    return Finding(
        "recompute-mismatch",
        "error" if _checkpoint_failed(rank) else "warning",
        f"The checkpoint recompute of {graph_phrase(graph)}{at_step(step)} ran graph {graph.compile_id}, but its "
        f"forward pass had run {original.compile_id}, so the saved tensors may not fit.",
        numbers,
        step,
        index,
        functions_of([graph]),
        [f"forward: {before}", f"recompute: {after}"] if graph.fingerprint != original.fingerprint else [],
        _FIX,
        spot_at(rank, index),
    )


def _checkpoint_failed(rank: Rank) -> bool:
    return uncaught_error(rank) == "CheckpointError"


def _wrong_recompute(analysis: Analysis, rank: Rank, indexes: NDArray[np.intp]) -> tuple[int, int] | None:
    """Among one function's executions, a forward pass and its recompute. Each distinct step is looked at once."""
    executions, steps = rank.executions, analysis.steps[rank.number]
    graphs = executions.graph_index[indexes]
    edges = np.searchsorted(indexes, np.append(steps.first, len(executions))).tolist()
    spans = {graphs[first:end].tobytes(): (first, end, False) for first, end in reversed(list(pairwise(edges)))}
    # The recompute that failed can look like the start of another step.
    last = [(edges[max(len(edges) - 3, 0)], len(indexes), True)] if _checkpoint_failed(rank) else []
    for first, end, failed in [*sorted(spans.values()), *last]:
        if wrong := _replay([executions.graphs[number] for number in graphs[first:end].tolist()], failed):
            return int(indexes[first + wrong[0]]), int(indexes[first + wrong[1]])
    return None


def _replay(calls: list[Graph], failed: bool) -> tuple[int, int] | None:
    """In a step of a checkpointed function, each backward follows a recompute and pairs with an earlier forward."""
    backwards = {position for position, graph in enumerate(calls) if graph.kind == "backward"}
    recomputes = {position - 1 for position in backwards}
    # The backward graph never runs once PyTorch has noticed the wrong tensors.
    if calls and calls[-1].kind == "forward" and (failed or len(calls) - 2 in backwards):
        recomputes.add(len(calls) - 1)
    if len(calls) - len(backwards) != 2 * len(recomputes) and not failed:
        return None
    pending: list[int] = []
    for position, graph in enumerate(calls):
        if position in recomputes and position not in backwards:
            owner = calls[position + 1].compile if position + 1 < len(calls) else None
            fitting = [earlier for earlier in pending if owner in (None, calls[earlier].compile)]
            # With no backward graph to tell, any forward pass that ran another graph can be the one.
            other = [earlier for earlier in (fitting[-1:] if owner else fitting) if calls[earlier] is not graph]
            if other or not fitting:
                return (other[-1], position) if other else None
            pending.remove(fitting[-1])
        elif position not in backwards:
            pending.append(position)
    return None
