"""`shared-frame`: functions or modules under one decorator or wrapper share its recompile limit."""

from __future__ import annotations

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Results
from graphtrace.analyze.evidence.compile_events import compiles_checked, placed_events, ranks_of, shared_frame_compiles
from graphtrace.analyze.graphs.compiles import is_inside_a_package
from graphtrace.analyze.wording import compile_phrase, listing

_FIX = "All that it wraps share one recompile limit; call each from a compiled function of your own."


def check(analysis: Analysis) -> Results:
    yield from compiles_checked(analysis)
    wrapped = shared_frame_compiles(analysis)
    if events := [placed for placed in placed_events(analysis, "recompile") if placed.compile in wrapped]:
        names = listing(list(dict.fromkeys(compile_phrase(placed.compile) for placed in events)))
        message = f"PyTorch counts the first compile of {names} as a recompile of its shared wrapper frame."
        fix = None if all(is_inside_a_package(placed.compile) for placed in events) else _FIX
        yield events[0].finding("shared-frame", "info", message, ranks_of(events), fix=fix)
