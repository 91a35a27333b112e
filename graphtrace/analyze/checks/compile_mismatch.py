"""Cross-rank checks that need no order: what each rank compiled, from which cache, and at what estimated cost."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import orjson

from graphtrace._text import duration, ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks.events import definition_of
from graphtrace.analyze.finding import Finding, Spot, odd_ones_out
from graphtrace.analyze.ranks.order import ran_to_end
from graphtrace.analyze.wording import compile_phrase, functions_of, graph_phrase, listing, sentence
from graphtrace.model import Compile, Dump, Graph

ESTIMATES = "inductor_runtime_and_tensor_meta"
_LEAST_RATIO = 1.1
_CACHE_VERBS = {"hit": "hit", "miss": "missed", "bypass": "bypassed"}


def find_unshared_compiles(analysis: Analysis) -> Iterator[Finding]:
    """Where the order is known, it shows the functions that have graphs in more detail."""
    complete = [rank for rank in analysis.trace.ranks.values() if ran_to_end(rank) and rank.compiles]
    ordered = all(rank.number in analysis.alignments for rank in complete)
    holders: dict[object, dict[int, Compile]] = defaultdict(dict)
    for rank in complete:
        for entry in rank.compiles:
            holders[definition_of(entry)].setdefault(rank.number, entry)
    partial: dict[tuple[int, ...], list[Compile]] = defaultdict(list)
    for by_rank in holders.values():
        if len(by_rank) < len(complete) and not (ordered and any(entry.graphs for entry in by_rank.values())):
            partial[tuple(by_rank)].append(next(iter(by_rank.values())))
    if partial:
        parts = [f"only {ranks(n)} compiled {listing([*map(compile_phrase, found)])}" for n, found in partial.items()]
        numbers, entries = next(iter(partial.items()))
        odd = odd_ones_out([numbers, [rank.number for rank in complete if rank.number not in numbers]])
        spot = Spot(numbers[0], compile=analysis.trace.ranks[numbers[0]].compiles.index(entries[0]))
        functions = functions_of(entry for found in partial.values() for entry in found)
        yield Finding("compile-mismatch", "info", sentence(listing(parts, most=3)), odd, functions=functions, spot=spot)


def find_cache_mismatches(analysis: Analysis) -> Iterator[Finding]:
    uneven = [pair for pair in analysis.counterparts if len({graph.cache for graph in pair.values()} - {None}) > 1]
    if not uneven:
        return
    sides = [_by_cache(pair) for pair in uneven]
    graphs = [next(iter(pair.values())) for pair in uneven]
    lines = [
        f"{graph_phrase(graph)}: {listing([f'{ranks(numbers)} {verb}' for verb, numbers in side.items()])}"
        for graph, side in zip(graphs[:32], sides, strict=False)
    ]
    more = f" and {len(uneven) - 1:,} more" if len(uneven) > 1 else ""
    message = f"Cache hits differ between ranks, which only costs compile time, for {graph_phrase(graphs[0])}{more}."
    spot = Spot(next(iter(uneven[0])), graph=graphs[0].name)
    odd = odd_ones_out(list(sides[0].values()))
    yield Finding("cache-mismatch", "info", message, odd, functions=functions_of(graphs), details=lines, spot=spot)


def _by_cache(pair: dict[int, Graph]) -> dict[str, list[int]]:
    sides = defaultdict(list)
    for number, graph in pair.items():
        if graph.cache:
            sides[_CACHE_VERBS.get(graph.cache, graph.cache)].append(number)
    return sides


def estimates(analysis: Analysis) -> list[dict[int, tuple[Graph, float]]]:
    """Inductor's estimated runtimes, for the graphs that have one on several ranks."""
    known: dict[str, float] = {}
    found = []
    for pair in analysis.counterparts:
        dumps = {number: graph.dumps[ESTIMATES] for number, graph in pair.items() if ESTIMATES in graph.dumps}
        known |= {dump.digest: _estimate_ns(dump) for dump in dumps.values() if dump.digest not in known}
        if len(usable := {n: (pair[n], known[dump.digest]) for n, dump in dumps.items() if known[dump.digest] > 0}) > 1:
            found.append(usable)
    return found


def _estimate_ns(dump: Dump) -> float:
    try:
        return float(sum(op.get("estimated_runtime_ns") or 0 for op in orjson.loads(dump.data)["ops"]))
    except (ValueError, KeyError, TypeError, AttributeError):
        return 0.0


def find_estimate_mismatches(estimated: list[dict[int, tuple[Graph, float]]]) -> Iterator[Finding]:
    for by_rank in estimated:
        ordered = sorted(by_rank, key=lambda number: by_rank[number][1])
        (_, least), (graph, most) = by_rank[ordered[0]], by_rank[ordered[-1]]
        if most > least * _LEAST_RATIO:
            slow = sorted(number for number in ordered if by_rank[number][1] * _LEAST_RATIO > most)
            message = (
                f"Inductor estimates {duration(most)} for {graph_phrase(graph)} on {ranks(slow)}, "
                f"against {duration(least)} on rank {ordered[0]}."
            )
            spot = Spot(ordered[-1], graph=graph.name)
            yield Finding("estimate-mismatch", "info", message, slow, functions=functions_of([graph]), spot=spot)
