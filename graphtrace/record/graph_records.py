"""The records that describe a graph in a log."""

import time
from typing import Any

from graphtrace import schema
from graphtrace.record import compat, fusion
from graphtrace.record.graphs import KnownGraph
from graphtrace.record.log import Log


def add_graph(log: Log, known: KnownGraph, record: dict[str, Any]) -> None:
    log.add_here(schema.GRAPH, record)
    if (groups := fusion.groups_of(known.graph)) is not None:
        log.add_here(schema.FUSION, {"graph": record["graph"], "groups": groups})


def repeat_graph(log: Log, known: KnownGraph, record: dict[str, Any]) -> None:
    """For a log that lacks its compile: with its function, and the dumps that the graph itself holds."""
    if "earlier" in record:
        record = {**record, "compile_id": None, "attempt": None, "origin": None, "time_ns": time.monotonic_ns()}
    for envelope, text in compat.dumps_of(known.graph):
        log.add_envelope(envelope, text)
    add_graph(log, known, {**record, **known.function})
