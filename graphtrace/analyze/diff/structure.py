"""How one function's compiles and graphs differ between two runs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from graphtrace.analyze.diff.changes import Change
from graphtrace.analyze.diff.functions import Function, Pair, match
from graphtrace.analyze.graphs.compiles import gave_up_at_a_break
from graphtrace.analyze.graphs.op_diff import op_difference
from graphtrace.analyze.quoting import break_place, guard_phrase, shorten
from graphtrace.analyze.wording import graph_name, listing, place, times, with_notes
from graphtrace.model import CompileEvent, Graph

_INCIDENTAL = re.compile(r"(?<!\S)\S*[/\\]\S*|\b\w+\.py\b|0x[0-9a-f]+|\d+")
_MOST_LINES = 40


def compare_function(pair: Pair) -> Iterator[Change]:
    yield from _events(pair, "failure", "new-failure", "lost-failure", "compile failure")
    yield from _events(pair, "graph-break", "new-break", "lost-break", "graph break")
    yield from _recompiles(pair)
    yield from _graphs(pair)
    old, new = ({graph.cache for graph in side.graphs if graph.cache} for side in (pair.before, pair.after))
    if old and new and old != new:
        yield Change("cache", f"Cache: {' and '.join(sorted(old))} before, {' and '.join(sorted(new))} after.")


def _distinct_events(function: Function, kind: str) -> list[CompileEvent]:
    compiles = [entry for entry in function.compiles if kind != "failure" or not gave_up_at_a_break(entry)]
    events = (event for entry in compiles for event in entry.events if event.kind == kind)
    return list({(str(event.location), _reason(event)): event for event in events}.values())


def _reason(event: CompileEvent) -> str:
    """Without the paths, lines and addresses that differ between any two runs."""
    return _INCIDENTAL.sub("", event.reason)


def _events(pair: Pair, kind: str, new_kind: str, lost_kind: str, noun: str) -> Iterator[Change]:
    old, new = (_distinct_events(side, kind) for side in (pair.before, pair.after))
    _, lost, added = match(old, new, [lambda event: (_reason(event), event.location and event.location.code), _reason])
    for event in added:
        message = f"New {noun} in {pair.name}{break_place(event, code=True)}: {shorten(event.reason)}."
        yield Change(new_kind, message, pair.name)
    for event in lost:
        message = f"The {noun} in {pair.name}{break_place(event, code=True)} is gone: {shorten(event.reason)}."
        yield Change(lost_kind, message, pair.name)


def _guards(function: Function, kind: str) -> list[str]:
    events = (event for entry in function.compiles for event in entry.events if event.kind == kind)
    return [guard_phrase(event) for event in events]


def _recompiles(pair: Pair) -> Iterator[Change]:
    old, new = (_guards(side, "recompile")[side.in_shared_frame :] for side in (pair.before, pair.after))
    if len(old) != len(new):
        now = f"recompiles {times(len(new))}" if new else "no longer recompiles"
        message = f"{pair.name} {now}; before, {f'it did {times(len(old))}' if old else 'it never did'}."
        yield Change("recompiles", message, pair.name, old[:_MOST_LINES], new[:_MOST_LINES])
    old, new = (_guards(side, "recompile-limit") for side in (pair.before, pair.after))
    if bool(old) != bool(new):
        message = f"{pair.name} {'now' if new else 'no longer'} hits the recompile limit."
        yield Change("recompile-limit", message, pair.name, old[:1], new[:1])


def _variants(function: Function, backward: bool) -> list[Graph]:
    """A recompile that gives the same graph again adds nothing."""
    graphs = [graph for graph in function.graphs if backward or graph.kind != "backward"]
    distinct: dict[object, Graph] = {}
    for graph in graphs:
        distinct.setdefault((graph.resumed_at, graph.part, graph.kind, graph.fingerprint), graph)
    return sorted(distinct.values(), key=function.piece)


def _graphs(pair: Pair) -> Iterator[Change]:
    sides = (pair.before, pair.after)
    backwards = {sum(graph.kind == "backward" for graph in side.graphs) for side in sides}
    # Without an order, a backward graph on one side only can be the cache's doing.
    comparable = len(backwards) == 1 or all(side.ordered or not side.graphs for side in sides)
    old, new = (_variants(side, comparable) for side in sides)
    pairs, lost, added = match(old, new, [lambda graph: (graph.kind, graph.fingerprint), lambda graph: graph.kind])
    yield from _whole_graphs("new-graph", "New", added, pair.name)
    yield from _whole_graphs("lost-graph", "Lost", lost, pair.name)
    for before, after in pairs:
        if before.fingerprint and after.fingerprint and before.fingerprint != after.fingerprint:
            difference = op_difference(before, after)
            name = with_notes(graph_name(after), place(after.filename, after.line))
            message = f"{name} has other {difference.aspect}."
            yield Change(
                "changed-graph", message, pair.name, difference.first[:_MOST_LINES], difference.second[:_MOST_LINES]
            )


def _whole_graphs(kind: str, word: str, graphs: list[Graph], function: str) -> Iterator[Change]:
    by_label = defaultdict(list)
    for graph in graphs:
        by_label[with_notes(graph.label, place(graph.filename, graph.line))].append(graph.kind)
    for label, kinds in by_label.items():
        directions = listing([f"{kinds.count(kind)} {kind}" for kind in dict.fromkeys(kinds)])
        yield Change(kind, f"{word} graph{'s' * (len(kinds) > 1)} for {label}: {directions}.", function)
