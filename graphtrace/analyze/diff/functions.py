"""Matching the functions of two runs."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from graphtrace.analyze.graphs.compiles import definition_of, first_compiles_logged_as_recompiles
from graphtrace.analyze.graphs.identity import Definition, role
from graphtrace.analyze.graphs.runs import executed_graphs
from graphtrace.model import Compile, Graph, Rank

T = TypeVar("T")


@dataclass(eq=False)
class Function:
    """All that one rank compiled for one function. Empty if the run does not have it."""

    name: str = ""
    file: str | None = None
    line: int | None = None
    ordered: bool = False  # whether it is known which graphs ran
    compiles: list[Compile] = field(default_factory=list)
    graphs: list[Graph] = field(default_factory=list)
    in_shared_frame: bool = False  # if so, its first compile is logged as a recompile

    def piece(self, graph: Graph) -> int:
        """Which part between graph breaks this is. Lines move, so the parts are counted."""
        return bisect_left(self._pieces, _piece(graph))

    @cached_property
    def _pieces(self) -> list[tuple[int, int, str]]:
        return sorted(set(map(_piece, self.graphs)))


@dataclass
class Pair:
    before: Function
    after: Function

    @property
    def name(self) -> str:
        return self.after.name or self.before.name

    @property
    def backend_change(self) -> tuple[str, str] | None:
        sides = (self.before, self.after)
        was, now = (" and ".join(sorted({graph.backend for graph in side.graphs})) for side in sides)
        return (was, now) if was and now and was != now else None


def _piece(graph: Graph) -> tuple[int, int, str]:
    return graph.resumed_at or 0, len(graph.part or ""), graph.part or ""


def functions_in(rank: Rank) -> list[Function]:
    found: dict[Definition, Function] = {}
    ordered = rank.order_source == "graphtrace" and not rank.gaps
    ran = set(executed_graphs(rank.executions))
    for entry in rank.compiles:
        key = definition_of(entry)
        found.setdefault(key, Function(*key, ordered)).compiles.append(entry)
    for entry in first_compiles_logged_as_recompiles(rank):
        found[definition_of(entry)].in_shared_frame = True
    for graph in rank.graphs:
        # A warm cache loads a backward graph that a cold run compiles only when it is needed.
        if graph.kind != "backward" or graph in ran or not ordered:
            key = role(graph).definition
            found.setdefault(key, Function(*key, ordered)).graphs.append(graph)
    return list(found.values())


def pair_functions(before: Rank, after: Rank) -> list[Pair]:
    """Functions that share a name, as every `forward` does, are told apart by content, then by file, then by order."""

    def content(function: Function) -> Hashable:
        return function.name, frozenset(graph.fingerprint for graph in function.graphs if graph.kind != "backward")

    old, new = (sorted(functions_in(rank), key=lambda f: (f.file or "", f.line or 0)) for rank in (before, after))
    keys: list[Callable[[Function], Hashable]] = [
        lambda f: (f.file, content(f)),
        content,
        lambda f: (f.name, f.file),
        lambda f: f.name,
    ]
    pairs, lost, added = match(old, new, keys)
    return [
        *(Pair(*pair) for pair in pairs),
        *(Pair(function, Function()) for function in lost),
        *(Pair(Function(), function) for function in added),
    ]


def match(
    before: Sequence[T], after: Sequence[T], keys: Sequence[Callable[[T], Hashable]]
) -> tuple[list[tuple[T, T]], list[T], list[T]]:
    """Pairs items in order by the first key, what is left by the second, and so on. Then the unpaired of each side."""
    pairs, lost, added = [], list(before), list(after)
    for key in keys:
        waiting = defaultdict(list)
        for item in reversed(lost):
            waiting[key(item)].append(item)
        found = [(waiting[key(item)].pop(), item) for item in added if waiting[key(item)]]
        old, new = ({id(pair[side]) for pair in found} for side in (0, 1))
        lost, added = [item for item in lost if id(item) not in old], [item for item in added if id(item) not in new]
        pairs += found
    return pairs, lost, added
