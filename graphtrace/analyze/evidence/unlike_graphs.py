"""Finding the places at which ranks do not all have the same graph."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.analysis import Analysis, once_per_analysis
from graphtrace.analyze.graphs.identity import structure
from graphtrace.analyze.graphs.op_diff import tensor_ops
from graphtrace.analyze.ranks.programs import Program
from graphtrace.analyze.steps.alphabet import letter_codes
from graphtrace.model import Graph, Rank


@dataclass(frozen=True)
class GraphOnRank:
    """The graph that one rank has at some place."""

    rank: Rank
    graph: Graph
    index: int | None = None


def executed_unlike(analysis: Analysis, program: Program) -> Iterator[list[GraphOnRank]]:
    """For each role, where the fingerprints first differ and where the ops do, so that one cannot hide the other."""
    examples = [analysis.ranks[number] for number in program.numbers if number in _one_of_each_group(analysis)]
    if len(examples) < 2:
        return
    positions = set()
    for key in (fingerprint, outline):
        positions |= _first_differences(analysis, program, examples, key)
    for position in sorted(positions):
        graphs = []
        for member in program.members:
            if (index := member.index_of(position)) is not None:
                graphs += [GraphOnRank(rank, rank.executions[index].graph, index) for rank in member.order.ranks]
        yield [entry for entry in graphs if entry.graph.fingerprint]


@once_per_analysis
def _one_of_each_group(analysis: Analysis) -> set[int]:
    return {group[0] for group in analysis.groups}


def fingerprint(graph: Graph) -> Hashable:
    return graph.fingerprint


def outline(graph: Graph) -> Hashable:
    """Ops, wiring and dtypes, without shapes and constants."""
    return graph.fingerprint and (structure(graph), frozenset(op.dtype for op in tensor_ops(graph)))


def _first_differences(
    analysis: Analysis, program: Program, examples: list[Rank], key: Callable[[Graph], Hashable]
) -> set[int]:
    codes: dict[Hashable, int] = {None: 0}
    known: dict[str | None, int] = {}

    def column(rank: Rank) -> NDArray[np.int32]:
        for graph in rank.executions.graphs:
            if graph.fingerprint not in known:
                known[graph.fingerprint] = codes.setdefault(key(graph), len(codes))
        return np.array([known[g.fingerprint] for g in rank.executions.graphs], np.int32)[rank.executions.graph_index]

    reference = column(program.reference.ranks[0])
    differs = np.zeros(len(reference), bool)
    for rank in examples:
        matched = analysis.alignments[rank.number].matched
        positions, ours = matched[matched >= 0], column(rank)[matched >= 0]
        theirs = reference[positions]
        differs[positions[(ours != theirs) & (ours > 0) & (theirs > 0)]] = True
    places = np.flatnonzero(differs)
    _, firsts = np.unique(letter_codes(program.reference.text)[places], return_index=True)
    return set(places[firsts].tolist())


def compiled_unlike(analysis: Analysis) -> Iterator[list[GraphOnRank]]:
    """Without an order, each function's graphs are paired as they were compiled."""
    unordered = analysis.ranks.keys() - analysis.alignments.keys()
    for pair in analysis.counterparts if unordered else ():
        graphs = [GraphOnRank(analysis.ranks[number], graph) for number, graph in pair.items() if graph.fingerprint]
        if len({entry.graph.fingerprint for entry in graphs}) > 1 and unordered & pair.keys():
            yield graphs
