"""`unwaited-collective`: a graph starts a collective and does not wait for it."""

from __future__ import annotations

from collections import defaultdict

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Checked, Results, Topic
from graphtrace.analyze.finding import Finding, Spot
from graphtrace.analyze.graphs.identity import Role, role
from graphtrace.analyze.wording import collective_phrase, collective_place, functions_of
from graphtrace.model import Graph


def check(analysis: Analysis) -> Results:
    if any(graph.collectives for rank in analysis.ranks.values() for graph in rank.graphs):
        yield Checked(Topic.COLLECTIVES, "that each compiled collective is waited for")
    holders: dict[Role, dict[int, Graph]] = defaultdict(dict)
    for rank in analysis.trace.ranks.values():
        for graph in rank.graphs:
            if not all(collective.waited for collective in graph.collectives):
                holders[role(graph)].setdefault(rank.number, graph)
    for graphs in holders.values():
        number, graph = next(iter(graphs.items()))
        collective = min((c for c in graph.collectives if not c.waited), key=lambda c: c.returned)
        where = collective_place(graph, collective)
        ending = "returns it unwaited, so its caller must wait" if collective.returned else "never waits for it"
        yield Finding(
            "unwaited-collective",
            "info" if collective.returned else "warning",
            f"{where} starts {collective_phrase(collective)} and {ending}.",
            list(graphs),
            functions=functions_of([graph]),
            fix="Pass the result to wait_tensor before it is read or freed.",
            spot=Spot(number, graph=graph.name),
        )
