"""The Kernels and Fusion tabs: a table for each distinct graph, and as many pictures as the time allows."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from graphtrace._text import count
from graphtrace.draw.selection import DistinctGraph, group_graphs
from graphtrace.ir.kernels import KernelMap, kernel_dumps, map_kernels
from graphtrace.ir.syntax import ParseError
from graphtrace.model import Graph
from graphtrace.report.html.blobs import Blobs
from graphtrace.report.html.kernel_table import KernelTable
from graphtrace.report.html.secrets import Secrets

if TYPE_CHECKING:
    from graphtrace.replay.results import Results

BUDGET_S = 10.0
# Parsing cannot be cut short, so it is bounded by the size of the text: about half of the budget, or next to nothing.
_MOST_PARSED_BYTES = {True: 8_000_000, False: 150_000}


@dataclass(eq=False)
class _Entry:
    distinct: DistinctGraph
    table: KernelTable | None = None
    data: dict[str, Any] = field(default_factory=dict)  # small, since every copy of the graph carries it


def add_pictures(
    graphs: Iterable[Graph], calls: Mapping[Graph, int], blobs: Blobs, *, draw: bool, bench: Results | None
) -> dict[Graph, Any]:
    """What the page gets as `graph.pictures`.

    That is `message` if the code cannot be read. Else it is `table` and `views`, which name blobs, and `leftOut`,
    which says why either is missing.
    """
    deadline = time.monotonic() + BUDGET_S
    entries = [_Entry(distinct) for distinct in group_graphs((g for g in graphs if "output_code" in g.dumps), calls)]
    _add_tables(entries, blobs, bench, _MOST_PARSED_BYTES[draw], deadline)
    if draw:
        _add_views(entries, blobs, deadline)
    late = [entry for entry in entries if "message" not in entry.data and len(entry.data.get("views", ())) < 2]
    for entry in late:
        entry.data["leftOut"] = f"drawing is limited to {BUDGET_S:g} s" if draw else "it was made with --no-pictures"
    if draw and late:
        blobs.notes.append(
            f"Pictures of {count(len(late), 'graph')} were left out: drawing is limited to {BUDGET_S:g} s, most-used"
            " graphs first. `graphtrace draw` has no limit."
        )
    if bench and not any(bench.for_graph(e.distinct.graph) or (e.table and e.table.rows) for e in entries):
        blobs.notes.append("No graph or kernel of this trace is in the --bench results.")
    return {graph: entry.data for entry in entries for graph in entry.distinct.copies}


def _add_tables(entries: list[_Entry], blobs: Blobs, bench: Results | None, room: int, deadline: float) -> None:
    for entry in entries:
        graph = entry.distinct.graph
        dumps = kernel_dumps(graph.dumps)
        size = sum(dump.size for dump in dumps.values())
        if size > room or time.monotonic() > deadline:
            continue
        room -= size
        try:
            kernels = map_kernels({kind: dump.text for kind, dump in dumps.items()})
        except ParseError as error:
            entry.data["message"] = f"This graph cannot be drawn: {error}."
            continue
        _mask_sources(kernels, blobs.secrets)
        entry.table = KernelTable(graph, kernels, bench)
        entry.data["table"] = blobs.add_json(entry.table.data())


def _mask_sources(kernels: KernelMap, secrets: Secrets) -> None:
    """Before they are cut and escaped for a picture, after which a secret could not be recognised."""
    nodes = [node for graph in kernels.graphs.values() for node in graph.nodes.values()]
    sources = {node.source for node in nodes if node.source}
    masked = {source: replace(source, code=secrets.mask_strings(source.code)) for source in sources}
    for node in nodes:
        node.source = node.source and masked[node.source]


def _add_views(entries: list[_Entry], blobs: Blobs, deadline: float) -> None:
    from concurrent.futures import ThreadPoolExecutor

    from graphtrace.draw.layout import layouts_at_once
    from graphtrace.draw.views import VIEWS

    wanted = [(entry, view, entry.table) for entry in entries if entry.table for view in VIEWS]
    # The threads mostly wait: each big layout runs in a process of its own.
    with ThreadPoolExecutor(layouts_at_once()) as pool:
        drawn = pool.map(lambda work: _draw(work[2], work[1], deadline), wanted)
        for (entry, view, _), result in zip(wanted, drawn, strict=True):
            if result:
                if "svg" in result:
                    result["svg"] = blobs.add(result["svg"].encode())
                entry.data.setdefault("views", {})[view] = result


def _draw(table: KernelTable, view: str, deadline: float) -> dict[str, Any] | None:
    """None if the time ran out."""
    from graphtrace.draw.layout import LayoutError, lay_out
    from graphtrace.draw.svg import to_svg
    from graphtrace.draw.views import build_view

    if time.monotonic() >= deadline:
        return None
    try:
        picture = build_view(table.kernels, view, figures=table.figures)
        layout = lay_out(picture, deadline - time.monotonic())
    except TimeoutError:
        return None
    except (ParseError, LayoutError) as error:
        return {"message": f"There is no picture of this graph: {error}."}
    return {"svg": to_svg(picture, layout, nodes=table.numbers), "folded": picture.folded}
