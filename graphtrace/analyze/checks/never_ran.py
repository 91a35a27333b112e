"""`never-ran`: graphs that were compiled and never called."""

from __future__ import annotations

from collections import defaultdict

from graphtrace._text import duration
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.finding import Finding, Spot
from graphtrace.analyze.graphs.identity import Definition, Role, role
from graphtrace.analyze.graphs.runs import executed_graphs
from graphtrace.analyze.ranks.order import ran_to_end
from graphtrace.analyze.wording import functions_of, graph_phrase, listing, on_ranks
from graphtrace.model import Graph


def check(analysis: Analysis) -> Results:
    unused: dict[Role, dict[int, Graph]] = defaultdict(dict)
    trained: set[Definition] = set()
    for rank in analysis.ranks.values():
        if rank.order_source == "graphtrace" and ran_to_end(rank):
            ran = set(executed_graphs(rank.executions))
            # Compiled autograd takes the backward graphs into its own.
            is_absorbed = any(entry.compile_id.compiled_autograd_id is not None for entry in rank.compiles)
            trained |= {role(graph).definition for graph in ran if graph.kind == "backward"}
            for graph in rank.graphs:
                if graph not in ran and not (is_absorbed and _is_aot_backward(graph)):
                    unused[role(graph)].setdefault(rank.number, graph)
    if not unused:
        return
    graphs = [next(iter(by_rank.values())) for by_rank in unused.values()]
    numbers = sorted({number for by_rank in unused.values() for number in by_rank})
    cost = sum(graph.compile_ns or 0 for graph in graphs)
    names = listing([graph_phrase(graph) for graph in graphs])
    took = f" in {duration(cost)}" if cost else ""
    message = f"Compiled{took} but never run{on_ranks(analysis.trace, numbers)}: {names}."
    is_untrained = any(graph.kind == "backward" and role(graph).definition not in trained for graph in graphs)
    fix = "Call it under torch.no_grad() if no backward follows." if is_untrained else None
    spot = Spot(next(iter(next(iter(unused.values())))), graph=graphs[0].name)
    finding = Finding("never-ran", "info", message, numbers, functions=functions_of(graphs), fix=fix, spot=spot)
    yield Linked(finding, cost_ns=cost)


def _is_aot_backward(graph: Graph) -> bool:
    return graph.kind == "backward" and not (graph.compile_id and graph.compile_id.compiled_autograd_id is not None)
