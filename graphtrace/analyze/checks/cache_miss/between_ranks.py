"""Ranks that cannot share a cache entry, since their keys for one graph differ."""

from __future__ import annotations

from collections import defaultdict
from itertools import islice

from graphtrace._text import ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import UnlikeCacheKeys
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.finding import Finding, Spot
from graphtrace.analyze.graphs.cache_keys import KeyDifference, graph_lookup, key_differences
from graphtrace.analyze.graphs.cache_wording import first_and_more, subjects
from graphtrace.analyze.wording import functions_of
from graphtrace.model import Graph

# Each look-up is a record of some 70 kB. A setting that differs does so for every graph.
_MOST_GRAPHS = 8
_MOST_RANKS = 32
_MOST_DETAILS = 8

_Side = tuple[KeyDifference, ...]  # how it differs from the first rank


def check(analysis: Analysis) -> Results:
    missed = [pair for pair in analysis.counterparts if any(graph.cache == "miss" for graph in pair.values())]
    missed.sort(key=lambda pair: not _has_hits(pair))
    found = [(pair, sides) for pair in missed[:_MOST_GRAPHS] if len(sides := _sides(pair)) > 1]
    if not found:
        return
    pair, sides = found[0]
    (_, usual), (differences, odd) = next(iter(sides.items())), max(list(sides.items())[1:], key=lambda s: len(s[1]))
    missing = [number for number in (*usual, *odd) if pair[number].cache == "miss"] or list(pair)
    graphs = [own[missing[0]] for own, _ in found if missing[0] in own and own[missing[0]].cache == "miss"]
    graphs = graphs or [pair[missing[0]]]
    message = (
        f"{first_and_more(graphs)} missed the cache on {ranks(missing)}, and the key on {ranks(odd)} differs from that "
        f"on {ranks(usual)} in {subjects(differences)}."
    )
    details = [f"{ranks(usual)}: {each.first}; {ranks(odd)}: {each.second}" for each in differences[:_MOST_DETAILS]]
    blamed = missing if _has_hits(pair) else odd if len(odd) < len(usual) else usual if len(usual) < len(odd) else []
    spot = Spot(missing[0], graph=graphs[0].name)
    finding = Finding(
        "cache-miss", "info", message, sorted(blamed), None, None, functions_of(graphs), details, spot=spot
    )
    cost_ns = sum(graph.compile_ns or 0 for graph in graphs)
    yield Linked(finding, explains=[UnlikeCacheKeys()] if _has_hits(pair) else [], cost_ns=cost_ns)


def _has_hits(pair: dict[int, Graph]) -> bool:
    return any(graph.cache == "hit" for graph in pair.values())


def _sides(pair: dict[int, Graph]) -> dict[_Side, list[int]]:
    """Where all missed, only settings count: ranks may have graphs and sizes of their own, and all started cold."""
    has_hits = _has_hits(pair)
    chosen = [n for state in ("hit", "miss") for n in islice((n for n in pair if pair[n].cache == state), _MOST_RANKS)]
    lookups = {number: lookup for number in chosen if (lookup := graph_lookup(pair[number]))}
    by_key: dict[str | None, _Side] = {}
    sides = defaultdict(list)
    for number, lookup in lookups.items():
        if lookup.key not in by_key:
            differences = key_differences(next(iter(lookups.values())), lookup, between_ranks=True)
            by_key[lookup.key] = tuple(each for each in differences if each.is_setting or has_hits)
        side = by_key[lookup.key]
        if lookup.state == "miss" or not side:
            sides[side].append(number)
    return sides
