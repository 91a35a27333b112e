"""`unfinished-compile`: in a log without our records, the only sign of a job that did not end."""

from __future__ import annotations

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Results
from graphtrace.analyze.finding import Finding, Spot
from graphtrace.analyze.wording import compile_phrase, functions_of, on_ranks


def check(analysis: Analysis) -> Results:
    positions = {
        rank.number: position
        for rank in analysis.trace.ranks.values()
        for position, entry in enumerate(rank.compiles)
        if rank.ended is None and entry.status == "unfinished"
    }
    if positions:
        number, position = next(iter(positions.items()))
        entry = analysis.trace.ranks[number].compiles[position]
        message = f"The log ends inside the compile of {compile_phrase(entry)}{on_ranks(analysis.trace, positions)}."
        functions, spot = functions_of([entry]), Spot(number, compile=position)
        yield Finding("unfinished-compile", "warning", message, list(positions), functions=functions, spot=spot)
