"""`internal-graph-break`: breaks inside PyTorch, as in optimizers and DDP."""

from __future__ import annotations

from graphtrace._text import count
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Results
from graphtrace.analyze.evidence.compile_events import compiles_checked, ranks_of
from graphtrace.analyze.evidence.graph_breaks import breaks_by_place, innermost_frame, inside_torch
from graphtrace.analyze.quoting import shorten
from graphtrace.analyze.wording import compile_phrase, listing

_MOST_DETAILS = 32


def check(analysis: Analysis) -> Results:
    yield from compiles_checked(analysis)
    places = [breaks for breaks in breaks_by_place(analysis) if inside_torch(breaks[0].event)]
    if places:
        firsts = [breaks[0] for breaks in places]
        callers = listing(list(dict.fromkeys(compile_phrase(first.compile) for first in firsts)))
        message = f"PyTorch's own code breaks the graph at {count(len(places), 'place')}, under {callers}."
        details = [f"{innermost_frame(first.event)}: {shorten(first.event.reason)}" for first in firsts[:_MOST_DETAILS]]
        numbers = ranks_of(placed for breaks in places for placed in breaks)
        yield firsts[0].finding("internal-graph-break", "info", message, numbers, details)
