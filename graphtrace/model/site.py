"""Where events happen. A site is described once, however many events it has."""

from __future__ import annotations

from dataclasses import dataclass

from graphtrace.ir.collectives import Collective
from graphtrace.model.compile import Frame
from graphtrace.model.graph import Graph


@dataclass(frozen=True, slots=True)
class Site:
    kind: str  # "graph", "mark" or "step"; one of any other kind is kept, and no view of the timeline shows it
    name: str
    location: Frame | None = None  # in the user's code
    # At most one of these, by its kind.
    graph: Graph | None = None
    collective: Collective | None = None

    @classmethod
    def of_graph(cls, graph: Graph) -> Site:
        location = Frame(graph.filename, graph.line, graph.function) if graph.filename else None
        return cls("graph", graph.label, location, graph)
