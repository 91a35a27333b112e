"""`cache-miss`: why a graph was not found in the compile cache. A plain miss has no reason that one run could show."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import partial

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.checks.cache_miss import between_ranks
from graphtrace.analyze.finding import Finding, Spot, with_and_without_code
from graphtrace.analyze.graphs.cache_keys import autograd_bypass, graph_lookup
from graphtrace.analyze.graphs.cache_wording import bypass_fix, first_and_more
from graphtrace.analyze.quoting import shorten
from graphtrace.analyze.wording import functions_of, on_ranks, with_reason
from graphtrace.model import Graph

_ByRank = dict[int, list[Graph]]

_MOST_FINDINGS = 8
# PyTorch's own features go round AOTAutograd's cache, and there is nothing to do about it.
_BY_DESIGN = re.compile(r"fakify_first_call|compiled_autograd|cache is not enabled")
_WORDS = {
    "bypass": "PyTorch bypasses its graph cache for {graphs}, so every start compiles that again",
    "autograd": "PyTorch bypasses AOTAutograd's cache for {graphs}, so every start traces that again",
    "guard": "The cache had an entry for {graphs}, but for other sizes, so this guard failed",
}


def check(analysis: Analysis) -> Results:
    causes: dict[tuple[str, str], _ByRank] = defaultdict(lambda: defaultdict(list))
    first = min(analysis.trace.ranks, default=0)  # the record of a miss is large, and ranks share their sizes
    for number, rank in analysis.trace.ranks.items():
        for graph in rank.graphs:
            if cause := _cause(graph, number == first):
                causes[cause][number].append(graph)
    for (how, reason), by_rank in list(causes.items())[:_MOST_FINDINGS]:
        graphs = next(iter(by_rank.values()))
        cost_ns = sum(_cost_ns(how, graph) for graph in graphs)
        yield Linked(with_and_without_code(partial(_finding, analysis, how, reason, by_rank)), cost_ns=cost_ns)
    yield from between_ranks.check(analysis)


def _cause(graph: Graph, reads_misses: bool) -> tuple[str, str] | None:
    entry = graph.compile
    if graph.cache == "bypass" and (lookup := graph_lookup(graph)):
        return "bypass", shorten(lookup.bypass_reason or "")
    if entry is None or entry.graphs[:1] != [graph] or graph.backend != "inductor":
        return None
    if (reason := autograd_bypass(entry.dumps)) and not _BY_DESIGN.search(reason):
        return "autograd", shorten(reason.partition("\n")[0])
    # A recompile for sizes that its own earlier graph refuses finds that graph's entry.
    is_recompile = any(event.kind == "recompile" for event in entry.events)
    lookup = graph_lookup(graph) if reads_misses and graph.cache == "miss" and not is_recompile else None
    return ("guard", shorten(lookup.failed_guard)) if lookup and lookup.failed_guard is not None else None


def _cost_ns(how: str, graph: Graph) -> int:
    if how == "autograd":
        return graph.compile.phases.get("aot_autograd", 0) if graph.compile else 0
    return graph.compile_ns or 0


def _finding(analysis: Analysis, how: str, reason: str, by_rank: _ByRank, code: bool) -> Finding:
    number, graphs = next(iter(by_rank.items()))
    where = "" if how == "guard" else on_ranks(analysis.trace, by_rank)
    text = _WORDS[how].format(graphs=first_and_more(graphs) + where)
    fix = bypass_fix(reason)
    message = f"{with_reason(text, reason if code or fix else '')}."
    spot = Spot(number, graph=graphs[0].name)
    severity = "warning" if how == "bypass" and fix else "info"
    return Finding("cache-miss", severity, message, sorted(by_rank), None, None, functions_of(graphs), [], fix, spot)
