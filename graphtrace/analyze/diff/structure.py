"""How the functions' compiles and graphs differ between two runs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator

from graphtrace.analyze.diff.changes import Change
from graphtrace.analyze.diff.functions import Function, Pair, match
from graphtrace.analyze.graphs.compiles import gave_up_at_a_break
from graphtrace.analyze.graphs.op_diff import op_difference
from graphtrace.analyze.quoting import break_place, guard_phrase, shorten
from graphtrace.analyze.wording import graph_name, listing, place, times, with_notes
from graphtrace.model import CompileEvent, Graph

_INCIDENTAL = re.compile(r"(?<!\S)\S*[/\\]\S*|\b\w+\.py\b|0x[0-9a-f]+|\d+")
_MOST_LINES = 40


def compare_functions(pairs: list[Pair]) -> Iterator[Change]:
    for kind, *words in (
        ("failure", "new-failure", "lost-failure", "compile failure"),
        ("graph-break", "new-break", "lost-break", "graph break"),
    ):
        # Dynamo meets a break in each frame on the way to it, so another edit can move it to another function.
        old, new = (_distinct_events([getattr(pair, side) for pair in pairs], kind) for side in ("before", "after"))
        unseen = set(map(_identity, match(old, new, [_code_and_reason])[2]))
        for pair in pairs:
            yield from _events(pair, kind, unseen, *words)
    in_all = sum(_recompile_count(pair.after) - _recompile_count(pair.before) for pair in pairs)
    for pair in pairs:
        yield from _recompiles(pair, more_in_all=in_all > 0)
        # Each backend logs its graphs at another stage, so they would all seem to have changed.
        yield from () if pair.backend_change else _graphs(pair)
        yield from _cache_state(pair)
    yield from _backends(pairs)


def _backends(pairs: list[Pair]) -> Iterator[Change]:
    names = defaultdict(list)
    for pair in pairs:
        if pair.backend_change:
            names[pair.backend_change].append(pair.name)
    for (was, now), own in names.items():
        yield Change("backend", f"The backend went from {was} to {now}, for {listing(own)}.", own[0])


def _cache_state(pair: Pair) -> Iterator[Change]:
    old, new = ({graph.cache for graph in side.graphs if graph.cache} for side in (pair.before, pair.after))
    if old and new and old != new:
        yield Change("cache", f"Cache: {' and '.join(sorted(old))} before, {' and '.join(sorted(new))} after.")


def _distinct_events(functions: list[Function], kind: str) -> list[CompileEvent]:
    compiles = (entry for function in functions for entry in function.compiles)
    counted = (entry for entry in compiles if kind != "failure" or not gave_up_at_a_break(entry))
    return list({_identity(event): event for entry in counted for event in entry.events if event.kind == kind}.values())


def _identity(event: CompileEvent) -> Hashable:
    return str(event.location), _reason(event)


def _code_and_reason(event: CompileEvent) -> Hashable:
    return event.location and event.location.code, _reason(event)


def _reason(event: CompileEvent) -> str:
    """Without the paths, lines and addresses that differ between any two runs."""
    return _INCIDENTAL.sub("", event.reason)


def _events(pair: Pair, kind: str, unseen: set[Hashable], new_kind: str, lost_kind: str, noun: str) -> Iterator[Change]:
    old, new = (_distinct_events([side], kind) for side in (pair.before, pair.after))
    _, lost, added = match(old, new, [_code_and_reason, _reason])
    for event in added:
        message = f"New {noun} in {pair.name}{break_place(event, code=True)}: {shorten(event.reason)}."
        yield Change(new_kind, message, pair.name, regression=_identity(event) in unseen)
    for event in lost:
        message = f"The {noun} in {pair.name}{break_place(event, code=True)} is gone: {shorten(event.reason)}."
        yield Change(lost_kind, message, pair.name)


def _guards(function: Function, kind: str) -> list[str]:
    events = (event for entry in function.compiles for event in entry.events if event.kind == kind)
    return [guard_phrase(event) for event in events]


def _recompile_guards(function: Function) -> list[str]:
    return _guards(function, "recompile")[function.in_shared_frame :]


def _recompile_count(function: Function) -> int:
    """Hitting the limit counts as one more."""
    return len(_recompile_guards(function)) + bool(_guards(function, "recompile-limit"))


def _recompiles(pair: Pair, more_in_all: bool) -> Iterator[Change]:
    """A function that only the run after has may be a renamed one, which recompiled before too."""
    old, new = _recompile_guards(pair.before), _recompile_guards(pair.after)
    counts = more_in_all or bool(pair.before.compiles)
    if len(old) != len(new):
        now = f"recompiles {times(len(new))}" if new else "no longer recompiles"
        message = f"{pair.name} {now}; before, {f'it did {times(len(old))}' if old else 'it never did'}."
        is_worse = counts and len(new) > len(old)
        yield Change("recompiles", message, pair.name, old[:_MOST_LINES], new[:_MOST_LINES], regression=is_worse)
    old, new = (_guards(side, "recompile-limit") for side in (pair.before, pair.after))
    if bool(old) != bool(new):
        message = f"{pair.name} {'now' if new else 'no longer'} hits the recompile limit."
        yield Change("recompile-limit", message, pair.name, old[:1], new[:1], regression=counts and bool(new))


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
