"""`compile-mismatch`: only some ranks compiled a function."""

from __future__ import annotations

from collections import defaultdict

from graphtrace._text import ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Checked, Results, Topic
from graphtrace.analyze.finding import Finding, Spot, odd_ones_out
from graphtrace.analyze.graphs.compiles import definition_of
from graphtrace.analyze.ranks.gaps import lost_compiles
from graphtrace.analyze.ranks.order import ran_to_end
from graphtrace.analyze.wording import compile_phrase, functions_of, listing, sentence
from graphtrace.model import Compile


def check(analysis: Analysis) -> Results:
    """Where the order is known, it shows the functions that have graphs in more detail."""
    if sum(bool(rank.compiles) and not lost_compiles(rank) for rank in analysis.trace.ranks.values()) > 1:
        yield Checked(Topic.COMPILED_FUNCTIONS, "which functions each rank compiled")
    complete = [rank for rank in analysis.ranks.values() if ran_to_end(rank) and rank.compiles]
    ordered = all(rank.number in analysis.alignments for rank in complete)
    holders: dict[object, dict[int, Compile]] = defaultdict(dict)
    for rank in complete:
        for entry in rank.compiles:
            holders[definition_of(entry)].setdefault(rank.number, entry)
    unshared: dict[tuple[int, ...], list[Compile]] = defaultdict(list)
    for by_rank in holders.values():
        if len(by_rank) < len(complete) and not (ordered and any(entry.graphs for entry in by_rank.values())):
            unshared[tuple(by_rank)].append(next(iter(by_rank.values())))
    if unshared:
        parts = [f"only {ranks(n)} compiled {listing([*map(compile_phrase, found)])}" for n, found in unshared.items()]
        numbers, entries = next(iter(unshared.items()))
        odd = odd_ones_out([numbers, list({rank.number for rank in complete} - set(numbers))])
        spot = Spot(numbers[0], compile=analysis.trace.ranks[numbers[0]].compiles.index(entries[0]))
        functions = functions_of(entry for found in unshared.values() for entry in found)
        yield Finding("compile-mismatch", "info", sentence(listing(parts, most=3)), odd, functions=functions, spot=spot)
