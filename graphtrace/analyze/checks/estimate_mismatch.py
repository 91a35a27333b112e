"""`estimate-mismatch`: Inductor's runtime estimates for a graph differ between ranks."""

from __future__ import annotations

from collections.abc import Iterator

import orjson

from graphtrace._text import count, duration, ranks
from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Checked, NotChecked, Results, Topic
from graphtrace.analyze.finding import Finding, Spot
from graphtrace.analyze.wording import functions_of, graph_phrase
from graphtrace.model import Dump, Graph

_DUMP = "inductor_runtime_and_tensor_meta"


def check(analysis: Analysis) -> Results:
    estimated = list(_estimates(analysis))
    if estimated:
        graphs = count(len(estimated), "graph")
        yield Checked(Topic.ESTIMATES, f"Inductor's runtime estimates for {graphs} across ranks")
    elif len(analysis.ranks) > 1:
        yield NotChecked(Topic.ESTIMATES, "Inductor's runtime estimates: the log has none to compare")
    for graphs_by_rank, estimates in estimated:
        ordered = sorted(estimates, key=estimates.__getitem__)
        least, most, graph = estimates[ordered[0]], estimates[ordered[-1]], graphs_by_rank[ordered[-1]]
        if most > least * thresholds.ESTIMATE_RATIO:
            slow = sorted(number for number in ordered if estimates[number] * thresholds.ESTIMATE_RATIO > most)
            message = (
                f"Inductor estimates {duration(most)} for {graph_phrase(graph)} on {ranks(slow)}, "
                f"against {duration(least)} on rank {ordered[0]}."
            )
            spot = Spot(ordered[-1], graph=graph.name)
            yield Finding("estimate-mismatch", "info", message, slow, functions=functions_of([graph]), spot=spot)


def _estimates(analysis: Analysis) -> Iterator[tuple[dict[int, Graph], dict[int, float]]]:
    """The graphs that have an estimate on several ranks, and those estimates."""
    known: dict[str, float] = {}
    for pair in analysis.counterparts:
        dumps = {number: graph.dumps[_DUMP] for number, graph in pair.items() if _DUMP in graph.dumps}
        known |= {dump.digest: _estimate_ns(dump) for dump in dumps.values() if dump.digest not in known}
        if len(usable := {number: known[dump.digest] for number, dump in dumps.items() if known[dump.digest] > 0}) > 1:
            yield pair, usable


def _estimate_ns(dump: Dump) -> float:
    try:
        return float(sum(op.get("estimated_runtime_ns") or 0 for op in orjson.loads(dump.data)["ops"]))
    except (ValueError, KeyError, TypeError, AttributeError):
        return 0.0
