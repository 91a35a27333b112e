"""`slow-compile`: where a long start-up went, and why its largest part is large."""

from __future__ import annotations

from typing import NamedTuple

from graphtrace._text import count, duration
from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.checks.slow_compile.repeats import Repeats, nodes_of, op_count, repeats_in
from graphtrace.analyze.evidence.start_up import CompiledFunction, StartUp, start_up
from graphtrace.analyze.finding import Finding, Spot
from graphtrace.analyze.graphs.compiles import compile_time_ns
from graphtrace.analyze.wording import compile_phrase, functions_of
from graphtrace.model import Compile

_MOST_CANDIDATES = 3
_MOST_DETAILS = 32
# Building kernels is what a cold start does, however small the graph.
_TELLING_PHASES = ("dynamo", "aot_autograd", "inductor", "autotune")
_COMPILE_THE_BODY = "Move the loop's body into a function and compile that, not the loop."
_COMPILE_THE_LAYER = "To compile the repeated layer only once, compile each layer instead of the whole model."


class _Reason(NamedTuple):
    text: str
    fix: str | None = None
    is_avoidable: bool = False


def check(analysis: Analysis) -> Results:
    start = start_up(analysis)
    if start is None:
        return
    # The first function also pays for setting up the compiler, so the one with a loop need not be the largest.
    loops = ((function, _loop(function)) for function in start.functions[:_MOST_CANDIDATES])
    function, reason = next((pair for pair in loops if pair[1]), (start.functions[0], None))
    reason = reason or _size_or_phase(function)
    entry = _longest(function)
    if reason is None and not _is_long(start):
        return
    duration_ns = analysis.trace.duration_ns
    of_run = f", {start.ns / duration_ns:.0%} of the run" if duration_ns and start.ns <= duration_ns else ""
    where = f" on rank {start.rank.number}" if len(analysis.trace.ranks) > 1 else ""
    if len(start.functions) == 1:
        text = f"Compiling {compile_phrase(entry)} took {duration(start.ns)}{where}{of_run}"
    else:
        text = f"Compiling {count(len(start.functions), 'function')} took {duration(start.ns)}{where}{of_run}"
        text += f"; {compile_phrase(entry)} took {duration(function.ns)} of that"
    spot = Spot(start.rank.number, None, next((g.name for g in entry.graphs), None), start.rank.compiles.index(entry))
    finding = Finding(
        *("slow-compile", "warning" if reason and reason.is_avoidable else "info"),
        f"{text}{f', {reason.text}' if reason else ''}.",
        functions=functions_of([entry]),
        details=list(map(str, start.functions[:_MOST_DETAILS])),
        fix=reason.fix if reason else None,
        spot=spot,
    )
    yield Linked(finding, cost_ns=start.ns)


def _is_long(start: StartUp) -> bool:
    return start.ns >= thresholds.LONG_START_UP_NS


def _longest(function: CompiledFunction) -> Compile:
    return max(function.compiles, key=compile_time_ns)


def _loop(function: CompiledFunction) -> _Reason | None:
    entry = _longest(function)
    nodes = nodes_of(entry) if function.ns >= thresholds.UNROLLED_COMPILE_LEAST_NS else []
    repeats = repeats_in(entry, nodes) if op_count(nodes) >= thresholds.LARGE_GRAPH_OPS else None
    return _unrolled(repeats, op_count(nodes)) if repeats else None


def _size_or_phase(function: CompiledFunction) -> _Reason | None:
    if function.ns < thresholds.SLOW_COMPILE_LEAST_NS or function.cache == "hit":
        return None
    ops = op_count(nodes_of(_longest(function)))
    phase, ns = function.phases[0] if function.phases else ("", 0)
    if phase in _TELLING_PHASES and ns >= thresholds.MAIN_PHASE_SHARE * function.ns:
        size = f", for a graph of {count(ops, 'op')}" if ops else ""
        return _Reason(f"nearly all in {function.phase_name(phase)}{size}")
    return _Reason(f"for a graph of {ops:,} ops") if ops >= thresholds.LARGE_GRAPH_OPS else None


def _unrolled(repeats: Repeats, ops: int) -> _Reason:
    loop = f"the loop at {repeats.loop}" if repeats.loop else "a loop"
    if repeats.are_layers:
        source = f", from {loop}" if repeats.loop else ""
        what = f"its graph of {ops:,} ops holds {repeats.turns:,} copies of a layer{source}"
        return _Reason(f"because {what}", _COMPILE_THE_LAYER)
    what = f"{loop} is unrolled into a graph of {ops:,} ops, with {repeats.turns:,} copies of {repeats.body}"
    if (repeats.loop or repeats.body).in_library:
        return _Reason(f"because {what}")
    return _Reason(f"because {what}", _COMPILE_THE_BODY, is_avoidable=True)
