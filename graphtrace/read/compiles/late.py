"""Backends that call Inductor only when their graph is to run. That call is a compile, and no run of their graph."""

from dataclasses import replace

import numpy as np

from graphtrace import schema
from graphtrace.model import Graph, Span
from graphtrace.read.log.segment import Item
from graphtrace.read.runs.process_log import ProcessLog
from graphtrace.read.values import as_int, as_text


class LateCompiles:
    """Those of one process. Gives the entry of each such call to the site that the recorder has made for it."""

    def __init__(self, log: ProcessLog) -> None:
        self.spans: list[Span] = []
        self._calls: list[tuple[str, int, int | None]] = []  # the graph's name, start and duration
        self._never_ran: set[str] = set()
        self._records = {as_text(item.body.get("graph")): item for item in log.named(schema.GRAPH)}
        self._successors = {as_text(item.body.get("replaces")): name for name, item in self._records.items()}
        sites = {as_text(item.body.get("instead_of")): as_int(item.body.get("site")) for item in log.named(schema.SITE)}
        for name, site in sites.items():
            if name and name in self._records and site is not None and 0 <= site < 2**31:
                self._move_last_call(log, name, site)

    def is_replaced(self, item: Item) -> bool:
        """True of the record of a graph that never ran, since Inductor's took its place."""
        name = as_text(item.body.get("graph")) if item.name == schema.GRAPH else None
        return name in self._never_ran and name in self._successors

    def add_spans(self, graphs: dict[str, Graph]) -> None:
        for name, start_ns, duration_ns in self._calls:
            graph = graphs.get(name) or graphs.get(self._successors.get(name) or "")
            if graph and graph.compile:
                self.spans.append(Span(schema.LATE_COMPILE, start_ns, duration_ns, graph.compile_id))
                graph.compile.spans.append(self.spans[-1])

    def _move_last_call(self, log: ProcessLog, name: str, site: int) -> None:
        entries, number = log.entries, name.removeprefix("graph_")
        if not (number.isdecimal() and len(number) < 10):
            return
        rows = np.flatnonzero((entries.kind == schema.KIND_EXECUTION) & (entries.number == int(number)))
        if len(rows) <= 1:
            self._never_ran.add(name)
        for row in rows[-1:]:
            entries = log.entries = replace(entries, kind=entries.kind.copy(), number=entries.number.copy())
            entries.kind[row], entries.number[row] = schema.KIND_SITE, site
            start_ns, duration_ns = int(entries.start_ns[row]) + log.clock_offset_ns, int(entries.duration_ns[row])
            self._calls.append((name, start_ns, duration_ns if duration_ns >= 0 else None))
