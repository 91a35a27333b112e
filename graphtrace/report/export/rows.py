"""One row an execution, or an event of any kind: CSV, JSON lines, and the JSON of `order --json`."""

import csv
import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from graphtrace.analyze.analysis import Analysis
from graphtrace.masking import Secrets
from graphtrace.model import NO_TIME, Rank, Site, Trace
from graphtrace.report.csv_cells import text_cell
from graphtrace.report.export.collective_facts import COLLECTIVE_FIELDS, collective_facts
from graphtrace.schema import OUTCOMES

_SITE_FIELDS = ("graph", "function", "kind", "compile_id", "filename", "line")
_EXECUTION_FIELDS = ("rank", "index", "step", *_SITE_FIELDS, "start_ns", "duration_ns", "outcome", "thread")
_EVENT_FIELDS = (*_EXECUTION_FIELDS, "number", "name", "location", "called", *COLLECTIVE_FIELDS)
_ROWS_AT_ONCE = 16384
_UNMASKED = Secrets(enabled=False)

Row = tuple[Any, ...]


def csv_text(trace: Trace, secrets: Secrets = _UNMASKED, all_events: bool = False) -> Iterator[bytes]:
    table = _Table(Analysis(trace), secrets, all_events)
    yield _csv_lines([table.fields])
    for rank in trace.ranks.values():
        cells = [tuple(map(_csv_cell, values)) for values in table.site_values(rank)]
        yield from map(_csv_lines, table.row_batches(rank, cells))


def json_lines(trace: Trace, secrets: Secrets = _UNMASKED, all_events: bool = False) -> Iterator[bytes]:
    table = _Table(Analysis(trace), secrets, all_events)
    for rank in trace.ranks.values():
        for objects in table.object_batches(rank):
            yield b"\n".join(objects) + b"\n"


def order_json(trace: Trace, secrets: Secrets = _UNMASKED, all_events: bool = False) -> Iterator[bytes]:
    analysis = Analysis(trace)
    tables = {b"executions": _Table(analysis, secrets, all_events=False)}
    if all_events:
        tables[b"events"] = _Table(analysis, secrets, all_events=True)
    yield b'{"ranks": ['
    for position, rank in enumerate(trace.ranks.values()):
        gaps = [{"index": gap.index, "count": gap.count} for gap in rank.gaps]
        facts = orjson.dumps({"rank": rank.number, "order_source": rank.order_source, "gaps": gaps})
        yield (b",\n" if position else b"\n") + facts[:-1]
        for key, table in tables.items():
            yield b',"%s":[' % key
            for number, objects in enumerate(table.object_batches(rank)):
                yield (b",\n" if number else b"\n") + b",\n".join(objects)
            yield b"]"
        yield b"}"
    yield b"\n]}\n"


class _Table:
    def __init__(self, analysis: Analysis, secrets: Secrets, all_events: bool) -> None:
        self._analysis, self._secrets, self._all_events = analysis, secrets, all_events
        self._usual_fields = _EVENT_FIELDS if all_events else _EXECUTION_FIELDS
        self._is_profiled = bool(analysis.trace.profiles)
        self.fields = (*self._usual_fields, "device_ns") if self._is_profiled else self._usual_fields

    def site_values(self, rank: Rank) -> list[Row]:
        """All text of a row comes from its site, so each site is masked once."""
        return list(map(tuple, self._secrets.mask_strings(list(map(_site_values, rank.timeline.sites)))))

    def object_batches(self, rank: Rank) -> Iterator[list[bytes]]:
        for rows in self.row_batches(rank, self.site_values(rank)):
            yield [orjson.dumps(dict(zip(self.fields, row, strict=True))) for row in rows]

    def row_batches(self, rank: Rank, sites: list[Row]) -> Iterator[list[Row]]:
        places = [values[: len(_SITE_FIELDS)] for values in sites]
        details = [values[len(_SITE_FIELDS) :] for values in sites]
        rows, indexes, steps = self._positions(rank)
        width = len(self._usual_fields)
        device_ns = np.append(rank.executions.device_ns, NO_TIME)[indexes] if self._is_profiled else None
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            batch = slice(first, first + _ROWS_AT_ONCE)
            part = rank.timeline.take(rows[batch])
            optional = (indexes[batch], steps[batch], part.start_ns, part.duration_ns, part.thread, part.number)
            values = [_with_nulls(column) for column in optional]
            outcomes = [OUTCOMES[outcome] for outcome in part.outcome_index.tolist()]
            table = [
                (rank.number, index, step, *places[site], start, ns, outcome, thread, number, *details[site])[:width]
                for site, outcome, index, step, start, ns, thread, number in zip(
                    part.site_index.tolist(), outcomes, *values, strict=True
                )
            ]
            if device_ns is not None:
                table = [(*row, ns) for row, ns in zip(table, _with_nulls(device_ns[batch]), strict=True)]
            yield table

    def _positions(self, rank: Rank) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.int32]]:
        """The rows of the timeline to write, with the index and the step of each."""
        executions = rank.timeline.rows_of("graph")
        if not self._all_events:
            return executions, np.arange(len(executions)), self._analysis.step_column(rank.number)
        rows, indexes = np.arange(len(rank.timeline)), np.full(len(rank.timeline), NO_TIME)
        indexes[executions] = np.arange(len(executions))
        return rows, indexes, self._analysis.step_of_rows(rank.number, rows)


def _with_nulls(column: NDArray[Any]) -> list[Any]:
    return [None if value == NO_TIME else value for value in column.tolist()]


def _site_values(site: Site) -> Row:
    """Those of _SITE_FIELDS, then those that follow "number" in _EVENT_FIELDS."""
    place, graph = site.location, site.graph
    details = site.name, place and str(place), site.called, *collective_facts(site.collective).values()
    if graph:
        compile_id = graph.compile_id and str(graph.compile_id)
        return graph.name, graph.function, graph.kind, compile_id, graph.filename, graph.line, *details
    return None, place and place.function, site.kind, None, place and place.filename, place and place.line, *details


def _csv_cell(value: Any) -> Any:
    return text_cell(str(value)) if isinstance(value, str | list) else value


def _csv_lines(rows: list[Row]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
