"""One row an execution: CSV, JSON lines, and the JSON of `order --json`."""

import csv
import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from graphtrace.analyze.analysis import Analysis
from graphtrace.model import NO_TIME, Graph, Rank, Trace
from graphtrace.report.csv_cells import text_cell
from graphtrace.schema import OUTCOMES

_GRAPH_FIELDS = ("graph", "function", "kind", "compile_id", "filename", "line")
_FIELDS = ("rank", "index", "step", *_GRAPH_FIELDS, "start_ns", "duration_ns", "outcome", "thread")
_ROWS_AT_ONCE = 16384

Row = tuple[Any, ...]


def csv_text(trace: Trace) -> Iterator[bytes]:
    yield _csv_lines([_FIELDS])
    analysis = Analysis(trace)
    for rank in trace.ranks.values():
        graphs = [_graph_values(graph) for graph in rank.executions.graphs]
        cells = [tuple(text_cell(value) if isinstance(value, str) else value for value in row) for row in graphs]
        yield from map(_csv_lines, _row_batches(rank, analysis.step_column(rank.number), cells))


def json_lines(trace: Trace) -> Iterator[bytes]:
    analysis = Analysis(trace)
    for rank in trace.ranks.values():
        for objects in _object_batches(rank, analysis.step_column(rank.number)):
            yield b"\n".join(objects) + b"\n"


def order_json(trace: Trace) -> Iterator[bytes]:
    analysis = Analysis(trace)
    yield b'{"ranks": ['
    for position, rank in enumerate(trace.ranks.values()):
        gaps = [{"index": gap.index, "count": gap.count} for gap in rank.gaps]
        facts = orjson.dumps({"rank": rank.number, "order_source": rank.order_source, "gaps": gaps})
        yield (b",\n" if position else b"\n") + facts[:-1] + b',"executions":['
        for number, objects in enumerate(_object_batches(rank, analysis.step_column(rank.number))):
            yield (b",\n" if number else b"\n") + b",\n".join(objects)
        yield b"]}"
    yield b"\n]}\n"


def _graph_values(graph: Graph) -> Row:
    compile_id = graph.compile_id and str(graph.compile_id)
    return graph.name, graph.function, graph.kind, compile_id, graph.filename, graph.line


def _csv_lines(rows: list[Row]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _object_batches(rank: Rank, steps: NDArray[np.int32]) -> Iterator[list[bytes]]:
    for rows in _row_batches(rank, steps, [_graph_values(graph) for graph in rank.executions.graphs]):
        yield [orjson.dumps(dict(zip(_FIELDS, row, strict=True))) for row in rows]


def _row_batches(rank: Rank, steps: NDArray[np.int32], graphs: list[Row]) -> Iterator[list[Row]]:
    for first in range(0, len(rank.executions), _ROWS_AT_ONCE):
        part = rank.executions[first : first + _ROWS_AT_ONCE]
        optional = (steps[first : first + len(part)], part.start_ns, part.duration_ns, part.thread)
        values = ([None if value == NO_TIME else value for value in column.tolist()] for column in optional)
        columns = range(first, first + len(part)), part.graph_index.tolist(), part.outcome_index.tolist(), *values
        yield [
            (rank.number, index, in_step, *graphs[graph], start, duration, OUTCOMES[outcome], thread)
            for index, graph, outcome, in_step, start, duration, thread in zip(*columns, strict=True)
        ]
