"""`cache-mismatch`: some ranks hit the compile cache and others missed it."""

from __future__ import annotations

from collections import defaultdict

from graphtrace._text import ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import UnlikeCacheKeys
from graphtrace.analyze.check_results import Checked, Linked, Results, Topic
from graphtrace.analyze.finding import Finding, Spot, odd_ones_out
from graphtrace.analyze.wording import CACHE_VERBS, functions_of, graph_phrase, listing
from graphtrace.model import Graph

_MOST_DETAILS = 32


def check(analysis: Analysis) -> Results:
    if any(sum(bool(graph.cache) for graph in pair.values()) > 1 for pair in analysis.counterparts):
        yield Checked(Topic.CACHE, "cache hits across ranks")
    uneven = [pair for pair in analysis.counterparts if len({graph.cache for graph in pair.values()} - {None}) > 1]
    if not uneven:
        return
    sides = [_by_cache(pair) for pair in uneven]
    graphs = [next(iter(pair.values())) for pair in uneven]
    lines = [
        f"{graph_phrase(graph)}: {listing([f'{ranks(numbers)} {verb}' for verb, numbers in side.items()])}"
        for graph, side in zip(graphs[:_MOST_DETAILS], sides, strict=False)
    ]
    more = f" and {len(uneven) - 1:,} more" if len(uneven) > 1 else ""
    message = f"Cache hits differ between ranks, which only costs compile time, for {graph_phrase(graphs[0])}{more}."
    spot = Spot(next(iter(uneven[0])), graph=graphs[0].name)
    odd = odd_ones_out(list(sides[0].values()))
    finding = Finding("cache-mismatch", "info", message, odd, functions=functions_of(graphs), details=lines, spot=spot)
    yield Linked(finding, follows_from=[UnlikeCacheKeys()])


def _by_cache(pair: dict[int, Graph]) -> dict[str, list[int]]:
    sides = defaultdict(list)
    for number, graph in pair.items():
        if graph.cache:
            sides[CACHE_VERBS.get(graph.cache, graph.cache)].append(number)
    return sides
