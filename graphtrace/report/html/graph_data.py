"""What the page knows of every graph, be it on one rank or on all that have it."""

from __future__ import annotations

from graphtrace.model import Graph
from graphtrace.report.html.graph_table import GraphTable, Timing
from graphtrace.report.html.payload.graphs import GraphOutline


def graph_outline(graph: Graph, table: GraphTable, timing: Timing) -> GraphOutline:
    return {
        "name": graph.name,
        "label": graph.label,
        "kind": graph.kind,
        "id": str(graph.compile_id) if graph.compile_id else None,
        "file": graph.filename,
        "line": graph.line,
        "cache": graph.cache,
        "devices": list(graph.devices),
        "launch": graph.on_accelerator,
        "compileTime": graph.compile_ns,
        "colour": table.colour(graph),
        "row": table.row_of[graph].number,
        "calls": timing.calls,
        "total": timing.total,
        "median": timing.median,
        "p99": timing.p99,
        "deviceMedian": timing.device_median,
        "deviceTotal": timing.device_total,
    }
