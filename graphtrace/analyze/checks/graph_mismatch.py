"""Findings about ranks that run different graphs for the same function."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from graphtrace._text import ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks.collectives.streams import calls_by_group
from graphtrace.analyze.checks.stages import are_stages
from graphtrace.analyze.finding import SEVERITIES, Finding, Spot, odd_ones_out
from graphtrace.analyze.graphs.identity import letter_codes, role, structure
from graphtrace.analyze.graphs.op_diff import OpDifference, input_shapes, op_difference, tensor_ops
from graphtrace.analyze.ranks.programs import Family
from graphtrace.analyze.wording import at_step, functions_of, graph_phrase, listing
from graphtrace.model import Graph, Rank

_FIX = "Compare the ranks' configuration, environment and code version; a value that differs was baked into the graph."
_HARMLESS = {
    "ops": "as pipeline stages do",
    "shapes": "as with uneven batches",
    "constants": "as with shard offsets or process group names",
}


@dataclass(frozen=True)
class _Held:
    """The graph that one rank has at some place."""

    rank: Rank
    graph: Graph
    index: int | None = None


def find_graph_mismatches(analysis: Analysis) -> Iterator[Finding]:
    """A function is reported once, at its worst. Harmless differences of the same ranks make one finding."""
    found = []
    for family in analysis.families:
        stages = are_stages(analysis, family)
        found += [(held[0].graph, _finding(analysis, held, stages)) for held in _executed(analysis, family)]
    found += [(held[0].graph, _finding(analysis, held, False)) for held in _unordered(analysis)]
    found.sort(key=lambda pair: SEVERITIES.index(pair[1].severity))
    by_function: dict[object, Finding] = {}
    harmless: dict[tuple[int, ...], Finding] = {}
    for graph, finding in found:
        definition = role(graph).definition
        if definition not in by_function:
            first = harmless.setdefault(tuple(finding.ranks), finding) if finding.severity == "info" else finding
            by_function[definition] = first
        first = by_function[definition]
        if first is finding:
            yield finding
        elif first.severity == finding.severity:
            first.details.append(f"{graph_phrase(graph)} differs too")
            first.functions.extend(name for name in finding.functions if name not in first.functions)


def _executed(analysis: Analysis, family: Family) -> Iterator[list[_Held]]:
    """For each role, where the fingerprints first differ and where the ops do, so that one cannot hide the other."""
    numbers = set(family.numbers)
    examples = [analysis.trace.ranks[group[0]] for group in analysis.groups if group[0] in numbers]
    if len(examples) < 2:
        return
    positions = set()
    for key in (_fingerprint, _outline):
        positions |= _first_differences(analysis, family, examples, key)
    for position in sorted(positions):
        held = []
        for member in family.members:
            for index in np.flatnonzero(member.matched == position).tolist():
                held += [_Held(rank, rank.executions[index].graph, index) for rank in member.order.ranks]
        yield [entry for entry in held if entry.graph.fingerprint]


def _fingerprint(graph: Graph) -> Hashable:
    return graph.fingerprint


def _outline(graph: Graph) -> Hashable:
    return graph.fingerprint and (structure(graph), frozenset(op.dtype for op in tensor_ops(graph)))


def _first_differences(
    analysis: Analysis, family: Family, examples: list[Rank], key: Callable[[Graph], Hashable]
) -> set[int]:
    codes: dict[Hashable, int] = {None: 0}
    known: dict[str | None, int] = {}

    def column(rank: Rank) -> NDArray[np.int32]:
        for graph in rank.executions.graphs:
            if graph.fingerprint not in known:
                known[graph.fingerprint] = codes.setdefault(key(graph), len(codes))
        return np.array([known[g.fingerprint] for g in rank.executions.graphs], np.int32)[rank.executions.graph_index]

    reference = column(family.reference.ranks[0])
    differs = np.zeros(len(reference), bool)
    for rank in examples:
        matched = analysis.alignments[rank.number].matched
        positions, ours = matched[matched >= 0], column(rank)[matched >= 0]
        theirs = reference[positions]
        differs[positions[(ours != theirs) & (ours > 0) & (theirs > 0)]] = True
    places = np.flatnonzero(differs)
    _, firsts = np.unique(letter_codes(family.reference.text)[places], return_index=True)
    return set(places[firsts].tolist())


def _unordered(analysis: Analysis) -> Iterator[list[_Held]]:
    """Without an order, each function's graphs are paired as they were compiled."""
    unordered = analysis.trace.ranks.keys() - analysis.alignments.keys()
    for pair in analysis.counterparts if unordered else ():
        held = [_Held(analysis.trace.ranks[number], graph) for number, graph in pair.items() if graph.fingerprint]
        if len({entry.graph.fingerprint for entry in held}) > 1 and unordered & pair.keys():
            yield held


def _finding(analysis: Analysis, held: list[_Held], stages: bool) -> Finding:
    sides = _sides(held, _outline)
    sides = sides if len(sides) > 1 else _sides(held, _fingerprint)
    numbers = [sorted(entry.rank.number for entry in side) for side in sides]
    blamed = [] if stages else odd_ones_out(numbers) or _changed_alone(sides)
    usual, odd = sides[:2] if not blamed or blamed != numbers[0] else sides[1::-1]
    difference = op_difference(usual[0].graph, odd[0].graph)
    severity = "info" if stages else _severity(usual[0].graph, odd[0].graph, difference, bool(blamed))
    kind = "graph-mismatch"
    if _schedule(usual[0].graph) != _schedule(odd[0].graph):
        # Executed collectives are compared elsewhere, but dynamic sizes are not: only the outcome tells.
        if odd[0].index is None:
            kind, severity = "collective-mismatch", "warning"
        elif _dynamic_collective_failed(usual[0], odd[0]):
            kind, severity = "collective-mismatch", "error"
    example = odd[0]
    step = analysis.step_at(example.rank.number, example.index)
    theirs, ours = difference.phrases
    more = f", and {len(sides) - 2:,} more variants" if len(sides) > 2 else ""
    aspect = "ops" if stages else difference.aspect
    reason = f", {_HARMLESS[aspect]}" if severity == "info" and aspect in _HARMLESS else ""
    message = (
        f"{graph_phrase(example.graph)} differs between ranks in its {difference.aspect}{at_step(step)}{reason}: "
        f"{theirs} on {ranks(e.rank.number for e in usual)} but {ours} on {ranks(e.rank.number for e in odd)}{more}."
    )
    details = [
        f"{ranks(entry.rank.number for entry in side)}: {listing(found, most=12)}"
        for side in sides[:8]
        if side is not usual and (found := op_difference(usual[0].graph, side[0].graph).second)
        if len(sides) > 2 or len(found) > 3
    ]
    spot = Spot(example.rank.number, example.index, example.graph.name)
    fix = None if severity == "info" else _FIX
    return Finding(
        kind, severity, message, blamed, step, example.index, functions_of([example.graph]), details, fix, spot
    )


def _sides(held: list[_Held], key: Callable[[Graph], Hashable]) -> list[list[_Held]]:
    keys = {fingerprint: key(graph) for fingerprint, graph in {e.graph.fingerprint: e.graph for e in held}.items()}
    sides = defaultdict(list)
    for entry in sorted(held, key=lambda entry: entry.rank.number):
        sides[keys[entry.graph.fingerprint]].append(entry)
    return sorted(sides.values(), key=len, reverse=True)


def _changed_alone(sides: list[list[_Held]]) -> list[int]:
    """With no majority, the side that switched to a new graph here while the other kept its own."""
    switched = [side for side in sides if _switched(side[0])]
    return sorted(e.rank.number for side in switched for e in side) if len(switched) < len(sides) else []


def _switched(held: _Held) -> bool:
    executions = held.rank.executions
    earlier = {executions.graphs[i] for i in np.unique(executions.graph_index[: held.index or 0]).tolist()}
    return held.graph not in earlier and any(role(graph) == role(held.graph) for graph in earlier)


def _severity(usual: Graph, odd: Graph, difference: OpDifference, has_culprit: bool) -> str:
    if difference.aspect not in ("ops", "dtypes", "wiring") or _outline(usual) == _outline(odd):
        return "info"
    # Other inputs and other ops: another part of the model, or a shape that Inductor treats specially.
    return "warning" if has_culprit or input_shapes(usual) == input_shapes(odd) else "info"


def _schedule(graph: Graph) -> list[object]:
    return list(calls_by_group([graph]).values())


def _dynamic_collective_failed(*sides: _Held) -> bool:
    dynamic = any(isinstance(size, str) for held in sides for c in held.graph.collectives for size in c.shape or ())
    return dynamic and all(held.rank.executions[held.index or 0].outcome != "returned" for held in sides)
