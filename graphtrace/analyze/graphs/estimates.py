"""Inductor's own estimate of how long a graph takes, which it logs on request."""

from __future__ import annotations

import math

import orjson

from graphtrace.model import Dump, Graph

_DUMP = "inductor_runtime_and_tensor_meta"


class Estimates:
    """Parses each text once, however many ranks logged it."""

    def __init__(self) -> None:
        self._by_digest: dict[str, float | None] = {}

    def ns(self, graph: Graph) -> float | None:
        if (dump := graph.dumps.get(_DUMP)) is None:
            return None
        if dump.digest not in self._by_digest:
            self._by_digest[dump.digest] = _total_ns(dump)
        return self._by_digest[dump.digest]


def _total_ns(dump: Dump) -> float | None:
    try:
        total = float(sum(op.get("estimated_runtime_ns") or 0 for op in orjson.loads(dump.data)["ops"]))
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
    return total if 0 < total < math.inf else None
