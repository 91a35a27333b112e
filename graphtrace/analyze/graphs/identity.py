"""Which graphs are the same on different ranks. Names and compile ids are local to a rank, so they never count."""

from __future__ import annotations

from typing import NamedTuple

from graphtrace._text import base_name
from graphtrace.model import Graph

Definition = tuple[str, str | None, int | None]  # a function's name, file and line


class Role(NamedTuple):
    """A graph's place in the program. All recompiles of a function share it."""

    function: str
    file: str | None  # without its folder, which can differ between hosts
    line: int | None
    resumed_at: int | None
    part: str | None
    direction: str

    @property
    def definition(self) -> Definition:
        return self.function, self.file, self.line


def role(graph: Graph) -> Role:
    function = graph.function or structure(graph) or graph.label
    return Role(function, base_name(graph.filename), graph.line, graph.resumed_at, graph.part, graph.kind)


def content_key(graph: Graph) -> tuple[Role, str | None]:
    return role(graph), graph.fingerprint


def structure(graph: Graph) -> str | None:
    """Like the fingerprint, but blind to shapes and constants."""
    return graph.summary.structure if graph.summary else None
