"""Where ranks have different graphs for the same function."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cache, cached_property

from graphtrace._text import count, ranks
from graphtrace.analyze.analysis import Analysis, once_per_analysis
from graphtrace.analyze.evidence.pipeline_stages import are_stages
from graphtrace.analyze.evidence.unlike_graphs import (
    GraphOnRank,
    compiled_unlike,
    executed_unlike,
    fingerprint,
    outline,
)
from graphtrace.analyze.finding import SEVERITIES, Finding, Spot, odd_ones_out, with_and_without_code
from graphtrace.analyze.graphs.collective_calls import calls_by_group
from graphtrace.analyze.graphs.identity import Definition, role
from graphtrace.analyze.graphs.op_diff import input_shapes, op_difference
from graphtrace.analyze.graphs.runs import first_runs
from graphtrace.analyze.wording import at_step, functions_of, graph_phrase, listing
from graphtrace.model import Graph, Rank

_FIX = "Compare the ranks' configuration, environment and code version; a value that differs was baked into the graph."
_HARMLESS = {
    "ops": "as pipeline stages do",
    "shapes": "as with uneven batches",
    "constants": "as with shard offsets or process group names",
}
_MOST_SIDES = 8


@dataclass
class ContentDifference:
    sides: list[list[GraphOnRank]]  # ranks with the same graph, most first
    blamed: list[int]
    stages: bool  # whether the ranks are stages of a pipeline
    step: int | None = None
    also: list[Graph] = field(default_factory=list)  # further graphs that differ alike

    def __post_init__(self) -> None:
        first_is_odd = self.blamed == _numbers(self.sides[0])
        self.usual, self.odd = self.sides[1::-1] if first_is_odd else self.sides[:2]
        self.example = self.odd[0]
        self.ops = op_difference(self.usual[0].graph, self.example.graph)

    @cached_property
    def breaks_collectives(self) -> bool:
        """Issued collectives are compared elsewhere. That cannot be done without an order, nor for dynamic sizes."""
        pair = self.usual[0], self.example
        theirs, ours = (list(calls_by_group([each.graph]).values()) for each in pair)
        if theirs == ours or self.example.index is None:
            return theirs != ours
        dynamic = any(isinstance(size, str) for each in pair for c in each.graph.collectives for size in c.shape or ())
        return dynamic and all(each.rank.executions[each.index or 0].outcome != "returned" for each in pair)

    @cached_property
    def severity(self) -> str:
        usual, odd = self.usual[0].graph, self.example.graph
        if self.breaks_collectives:
            return "warning" if self.example.index is None else "error"
        if self.stages or self.ops.aspect not in ("ops", "dtypes", "wiring") or outline(usual) == outline(odd):
            return "info"
        # Other inputs and other ops: another part of the model, or a shape that Inductor treats specially.
        return "warning" if self.blamed or input_shapes(usual) == input_shapes(odd) else "info"

    def finding(self, kind: str) -> Finding:
        example = self.example
        details = [*self._sides_in_full(), *(f"{graph_phrase(graph)} differs too" for graph in self.also)]
        functions = functions_of([example.graph, *self.also])
        fix = None if self.severity == "info" else _FIX
        spot = Spot(example.rank.number, example.index, example.graph.name)
        rest = self.blamed, self.step, example.index, functions, details, fix, spot
        return with_and_without_code(lambda code: Finding(kind, self.severity, self._sentence(code), *rest))

    def _sentence(self, code: bool) -> str:
        quotes_nothing = self.ops.aspect == "constants" and not code
        theirs, ours = ("one value", "another") if quotes_nothing else self.ops.phrases
        aspect = "ops" if self.stages else self.ops.aspect
        reason = f", {_HARMLESS[aspect]}" if self.severity == "info" and aspect in _HARMLESS else ""
        more = f", and {count(len(self.sides) - 2, 'more variant')}" if len(self.sides) > 2 else ""
        return (
            f"{graph_phrase(self.example.graph)} differs between ranks in its {self.ops.aspect}{at_step(self.step)}"
            f"{reason}: {theirs} on {ranks(_numbers(self.usual))} but {ours} on {ranks(_numbers(self.odd))}{more}."
        )

    def _sides_in_full(self) -> list[str]:
        return [
            f"{ranks(_numbers(side))}: {listing(found, most=12)}"
            for side in self.sides[:_MOST_SIDES]
            if (found := op_difference(self.usual[0].graph, side[0].graph).second)
            if len(self.sides) > 2 or len(found) > 3
        ]


@once_per_analysis
def content_differences(analysis: Analysis) -> list[ContentDifference]:
    """A function is listed once, at its worst. Harmless differences of the same ranks are folded into one."""
    switches = cache(_switches)
    found = []
    for program in analysis.programs:
        stages = are_stages(analysis, program)
        found += [_difference(analysis, graphs, stages, switches) for graphs in executed_unlike(analysis, program)]
    found += [_difference(analysis, graphs, False, switches) for graphs in compiled_unlike(analysis)]
    listed = []
    by_function: dict[Definition, ContentDifference] = {}
    harmless: dict[tuple[int, ...], ContentDifference] = {}
    for difference in sorted(found, key=lambda each: SEVERITIES.index(each.severity)):
        definition = role(difference.example.graph).definition
        if definition not in by_function:
            alike = harmless if difference.severity == "info" else {}
            by_function[definition] = alike.setdefault(tuple(difference.blamed), difference)
        first = by_function[definition]
        if first is difference:
            listed.append(difference)
        elif first.severity == difference.severity:
            first.also.append(difference.example.graph)
    return listed


def _difference(
    analysis: Analysis, graphs: list[GraphOnRank], stages: bool, switches: Callable[[Rank], set[int]]
) -> ContentDifference:
    sides = _sides(graphs, outline)
    sides = sides if len(sides) > 1 else _sides(graphs, fingerprint)
    # With no majority, the side that switched to a new graph here while another kept its own.
    switched = [side for side in sides if side[0].index in switches(side[0].rank)]
    alone = sorted(number for side in switched for number in _numbers(side)) if len(switched) < len(sides) else []
    difference = ContentDifference(sides, [] if stages else odd_ones_out(list(map(_numbers, sides))) or alone, stages)
    difference.step = analysis.step_at(difference.example.rank.number, difference.example.index)
    return difference


def _switches(rank: Rank) -> set[int]:
    """The executions at which a function that has run before runs a new graph."""
    runs = first_runs(rank.executions)
    return set(runs.values()) - set({role(graph): index for graph, index in reversed(runs.items())}.values())


def _numbers(side: list[GraphOnRank]) -> list[int]:
    return [each.rank.number for each in side]


def _sides(graphs: list[GraphOnRank], key: Callable[[Graph], Hashable]) -> list[list[GraphOnRank]]:
    keys = {fingerprint: key(graph) for fingerprint, graph in {e.graph.fingerprint: e.graph for e in graphs}.items()}
    sides = defaultdict(list)
    for entry in sorted(graphs, key=lambda entry: entry.rank.number):
        sides[keys[entry.graph.fingerprint]].append(entry)
    return sorted(sides.values(), key=len, reverse=True)
