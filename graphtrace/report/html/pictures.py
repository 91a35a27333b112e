"""The Kernels and Fusion tabs: a table for each distinct graph, and as many pictures as the time allows."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING

from graphtrace._text import count
from graphtrace.analyze.graphs.distinct import DistinctGraph, group_graphs
from graphtrace.analyze.graphs.kernel_times import kernel_times, profiled_calls
from graphtrace.ir.kernels import kernel_dumps, map_kernels
from graphtrace.ir.syntax import ParseError
from graphtrace.model import Graph
from graphtrace.report.html.benchmarks import Benchmarks
from graphtrace.report.html.blobs import Blobs
from graphtrace.report.html.graph_table import GraphTable
from graphtrace.report.html.kernel_table import KernelTable
from graphtrace.report.html.payload.graphs import KernelTableData, PicturesData, RunKernel, RunKernels
from graphtrace.report.html.payload.json_blob import store
from graphtrace.report.html.profile_data import profile_notes, unplaced_kernels
from graphtrace.report.html.run_kernels import run_kernels
from graphtrace.report.html.scope import Scope

if TYPE_CHECKING:
    from graphtrace.report.html.picture_views import PictureViews

BUDGET_S = 10.0
# Parsing cannot be cut short, so it is bounded by the size of the text: about half of the budget, or next to nothing.
_MOST_PARSED_BYTES = {True: 8_000_000, False: 150_000}
_DRAWN_EARLY = 2  # graphs

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Entry:
    distinct: DistinctGraph
    table: KernelTable | None = None
    table_data: KernelTableData | None = None
    data: PicturesData = field(default_factory=PicturesData)  # small, since every copy of the graph carries it


def begin_pictures(
    scope: Scope, graphs: GraphTable, blobs: Blobs, cleanup: ExitStack, *, draw: bool, bench: Benchmarks
) -> Callable[[], tuple[dict[Graph, PicturesData], RunKernels]]:
    """What it returns waits for the pictures, and must be called before `cleanup` ends Graphviz."""
    deadline = time.monotonic() + BUDGET_S
    ranks = {graph: rank.number for rank in scope.complete for graph in rank.graphs if "output_code" in graph.dumps}
    views = _views(cleanup, deadline) if draw and ranks else None
    calls = {graph: timing.calls for graph, timing in graphs.timing.items()}
    entries = [_Entry(distinct) for distinct in group_graphs(ranks, calls)]
    entries.sort(key=lambda entry: -sum(graphs.timing[graph].device_total or 0 for graph in entry.distinct.copies))
    tables = _add_tables(
        entries, blobs, bench, _MOST_PARSED_BYTES[bool(draw or bench or scope.trace.profiles)], deadline
    )
    # The first pictures keep Graphviz busy. The other tables matter more than the other pictures.
    begin = views.begin if views else lambda *_: None
    for table, data in islice(tables, _DRAWN_EARLY):
        begin(table, data)
    for table, data in list(tables):
        begin(table, data)

    def finish() -> tuple[dict[Graph, PicturesData], RunKernels]:
        # With no table there is nothing to draw, and Graphviz is not the reason.
        no_graphviz = views.finish(blobs) if views and any(entry.table for entry in entries) else None
        _note_undrawn(entries, blobs, no_graphviz, draw)
        pictures = {graph: entry.data for entry in entries for graph in entry.distinct.copies}
        return pictures, _kernel_list(entries, ranks, graphs, scope)

    return finish


def _views(cleanup: ExitStack, deadline: float) -> PictureViews:
    from graphtrace.draw.graphviz import Graphviz
    from graphtrace.report.html.picture_views import PictureViews

    return PictureViews(cleanup.enter_context(Graphviz()), BUDGET_S, deadline)


def _note_undrawn(entries: list[_Entry], blobs: Blobs, no_graphviz: str | None, draw: bool) -> None:
    undrawn = [entry for entry in entries if "message" not in entry.data and len(entry.data.get("views", ())) < 2]
    reason = no_graphviz or (f"drawing is limited to {BUDGET_S:g} s" if draw else "it was made with --no-pictures")
    for entry in undrawn:
        entry.data["leftOut"] = reason
    if draw and undrawn:
        advice = "" if no_graphviz else ", most-used graphs first. `graphtrace draw` allows more time"
        blobs.notes.append(f"Pictures of {count(len(undrawn), 'graph')} were left out: {reason}{advice}.")
        _log.warning(blobs.notes[-1])


def _kernel_list(entries: list[_Entry], ranks: dict[Graph, int], graphs: GraphTable, scope: Scope) -> RunKernels:
    kernels: list[RunKernel] = []
    listed: set[Graph] = set()
    for entry in entries:
        if entry.table and entry.table_data:
            graph, row = entry.distinct.graph, graphs.row_of[entry.distinct.graph]
            copies = set(entry.distinct.copies)
            # Ranks whose dumps were left out for size are not among the copies, but they ran the graph too.
            others = (other for _, other in row.members if other not in ranks and row.graph in copies)
            calls = entry.distinct.calls + sum(graphs.timing[other].calls for other in others)
            place = ranks[graph], graph.name, row.number, calls if scope.has_order else None
            kernels += run_kernels(entry.table_data, *place)
            kernels += unplaced_kernels(entry.table.profiled.unplaced, entry.distinct.copies, *place)
            listed |= copies
    for row in graphs.rows:
        # Stand-ins, graphs of other backends, and those whose code was not read: the profile names their kernels.
        members = [graph for _, graph in row.members]
        if listed.isdisjoint(members):
            place = row.members[0][0], row.graph.name, row.number, row.timing.calls if scope.has_order else None
            kernels += unplaced_kernels(kernel_times(members).unplaced, members, *place)
    left_out = sum(entry.table is None and not profiled_calls(entry.distinct.copies) for entry in entries)
    return {"kernels": kernels, "graphsLeftOut": left_out, "notes": profile_notes(scope.trace)}


def _add_tables(
    entries: list[_Entry], blobs: Blobs, bench: Benchmarks, room: int, deadline: float
) -> Iterator[tuple[KernelTable, PicturesData]]:
    for entry in entries:
        graph = entry.distinct.graph
        dumps = kernel_dumps(graph.dumps)
        size = sum(dump.size for dump in dumps.values())
        if size > room or time.monotonic() > deadline:
            continue
        room -= size
        try:
            # Masked before they are cut and escaped for a picture, after which a secret could not be recognised.
            kernels = map_kernels({kind: blobs.secrets.mask_text(dump.text) for kind, dump in dumps.items()})
        except ParseError as error:
            entry.data["message"] = f"This graph cannot be drawn: {error}."
            continue
        entry.table = KernelTable(entry.distinct, kernels, bench)
        entry.table_data = entry.table.data()
        entry.data["table"] = store(blobs, entry.table_data)
        yield entry.table, entry.data
