"""`estimate-mismatch`: Inductor's runtime estimates for a graph differ between ranks."""

from __future__ import annotations

from collections.abc import Iterator

from graphtrace._text import count, duration, ranks
from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Checked, NotChecked, Results, Topic
from graphtrace.analyze.finding import Finding, Spot
from graphtrace.analyze.graphs.estimates import Estimates
from graphtrace.analyze.wording import functions_of, graph_phrase
from graphtrace.model import Graph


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
    estimates = Estimates()
    for pair in analysis.counterparts:
        if len(usable := {number: ns for number, graph in pair.items() if (ns := estimates.ns(graph))}) > 1:
            yield pair, usable
