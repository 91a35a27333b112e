"""Findings about single executions that went wrong."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from graphtrace._text import ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.finding import Finding, spot_at
from graphtrace.analyze.identity import Role, role
from graphtrace.analyze.op_diff import op_difference
from graphtrace.analyze.words import at_step, functions_of, graph_phrase, sentence, times
from graphtrace.model import Graph, Rank
from graphtrace.schema import RAISED

_RECOMPUTE_FIX = (
    "Compile the function that calls checkpoint, so that the recompute is part of the graph, or mark the sizes "
    "that vary as dynamic before the first call."
)


def find_raised(analysis: Analysis) -> Iterator[Finding]:
    """Exceptions that the program survived. One that ended its rank is part of the verdict on how the job ended."""
    found: dict[Role, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for rank in analysis.trace.ranks.values():
        executions = rank.executions
        ended_it = len(executions) - 1 if rank.processes and rank.processes[0].error else None
        roles = [role(graph) for graph in executions.graphs] if RAISED in executions.outcome_index else []
        for index in np.flatnonzero(executions.outcome_index == RAISED).tolist():
            if index != ended_it:
                found[roles[executions.graph_index[index]]][rank.number].append(index)
    for by_rank in found.values():
        number, indexes = min(by_rank.items(), key=lambda item: item[1][0])
        rank, step = analysis.trace.ranks[number], analysis.step_at(number, indexes[0])
        graph = rank.executions[indexes[0]].graph
        often = f" {times(len(indexes))}, first" if len(indexes) > 1 else ""
        message = f"{graph_phrase(graph)} raised an exception on {ranks(by_rank)}{often}{at_step(step)}."
        yield Finding(
            "raised",
            "error",
            message,
            list(by_rank),
            step,
            indexes[0],
            functions_of([graph]),
            spot=spot_at(rank, indexes[0]),
        )


def find_recompute_mismatches(analysis: Analysis) -> Iterator[Finding]:
    """Checkpointing calls a function again during backward, and by then a newer graph may pass the guards first."""
    found: dict[Role, list[tuple[Rank, int, Graph]]] = defaultdict(list)
    for group in analysis.groups:
        rank = analysis.trace.ranks[group[0]]
        for key, (index, original) in _wrong_recomputes(analysis, rank).items():
            found[key] += [(rank, index, original), *((analysis.trace.ranks[n], index, original) for n in group[1:])]
    for cases in found.values():
        rank, index, original = cases[0]
        graph, step = rank.executions[index].graph, analysis.step_at(rank.number, index)
        numbers = sorted(each.number for each, _, _ in cases)
        before, after = op_difference(original, graph).phrases
        text = (
            f"the checkpoint recompute of {graph_phrase(graph)}{at_step(step)} ran graph {graph.compile_id}, but its "
            f"forward pass had run {original.compile_id}, so the saved tensors may not fit"
        )
        details = [f"forward: {before}", f"recompute: {after}"] if graph.fingerprint != original.fingerprint else []
        severity = "error" if _checkpoint_failed(rank) else "warning"
        yield Finding(
            "recompute-mismatch",
            severity,
            sentence(text),
            numbers,
            step,
            index,
            functions_of([graph]),
            details,
            _RECOMPUTE_FIX,
            spot_at(rank, index),
        )


def _checkpoint_failed(rank: Rank) -> bool:
    return bool(rank.processes) and rank.processes[0].error == "CheckpointError"


def _wrong_recomputes(analysis: Analysis, rank: Rank) -> dict[Role, tuple[int, Graph]]:
    executions, steps = rank.executions, analysis.steps[rank.number]
    versions = Counter(role(graph) for graph in rank.graphs if graph.kind == "forward")
    found: dict[Role, tuple[int, Graph]] = {}
    for key in [key for key, number in versions.items() if number > 1]:
        both = (key, key._replace(direction="backward"))
        indexes = np.flatnonzero(np.array([role(graph) in both for graph in executions.graphs])[executions.graph_index])
        graphs = executions.graph_index[indexes]
        seen = set()
        edges = np.searchsorted(indexes, [0, *steps.first[1:], len(executions)]).tolist()
        for first, end in pairwise(edges):
            failed = end == len(indexes) and _checkpoint_failed(rank)
            if (pattern := graphs[first:end].tobytes()) in seen and not failed:
                continue
            seen.add(pattern)
            if wrong := _replay([executions.graphs[i] for i in graphs[first:end].tolist()], failed):
                found[key] = (int(indexes[first + wrong[0]]), wrong[1])
                break
    return found


def _replay(calls: list[Graph], failed: bool) -> tuple[int, Graph] | None:
    """In one step of a checkpointed function, each backward follows a recompute and pairs with an earlier forward."""
    backwards = [i for i, graph in enumerate(calls) if graph.kind == "backward"]
    recomputes = {i - 1 for i in backwards}
    # The backward graph never runs once PyTorch has noticed the wrong tensors.
    aborted = bool(calls) and calls[-1].kind == "forward" and (failed or len(calls) - 2 in backwards)
    recomputes |= {len(calls) - 1} if aborted else set()
    if len(calls) - len(backwards) != 2 * len(recomputes) and not failed:
        return None
    pending: list[Graph] = []
    for position, graph in enumerate(calls):
        if graph.kind == "forward" and position not in recomputes:
            pending.append(graph)
        elif graph.kind == "forward":
            following = calls[position + 1].compile if position + 1 < len(calls) else None
            original = next((g for g in reversed(pending) if following in (None, g.compile)), None)
            if original is None:
                return None
            if original is not graph:
                return position, original
            pending.pop(len(pending) - 1 - pending[::-1].index(original))
    return None
