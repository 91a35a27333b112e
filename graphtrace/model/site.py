"""Where events happen. A site is described once, however many events it has."""

from __future__ import annotations

from dataclasses import dataclass

from graphtrace.ir.collectives import Collective
from graphtrace.model.compile import Frame
from graphtrace.model.graph import Graph


@dataclass(frozen=True, slots=True)
class Site:
    # "graph", "collective", "optimizer", "loader", "span", "gc", "mark" or "step"; any other is kept and not analysed
    kind: str
    name: str
    location: Frame | None = None  # in the user's code
    # At most one of these, by its kind.
    graph: Graph | None = None
    collective: Collective | None = None
    called: str | None = None  # the function that `location` called on the way here, such as "backward"
    series: str | None = None  # events of one series are numbered; see docs/record-format.md

    @classmethod
    def of_graph(cls, graph: Graph) -> Site:
        location = Frame(graph.filename, graph.line, graph.function) if graph.filename else None
        return cls("graph", graph.label, location, graph)
