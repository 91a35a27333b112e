"""`recompile`: a function was compiled again."""

from __future__ import annotations

from collections import Counter

from graphtrace._text import duration
from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks.recompile.fixes import AFTER_AUTOMATIC_DYNAMIC, fix_for, is_mode_switch
from graphtrace.analyze.checks.recompile.recompile_limit import EagerSteps
from graphtrace.analyze.evidence.compile_events import PlacedEvent
from graphtrace.analyze.finding import Finding, with_and_without_code
from graphtrace.analyze.graphs.compiles import compile_time_ns
from graphtrace.analyze.graphs.op_diff import input_shapes
from graphtrace.analyze.quoting import guard_phrase
from graphtrace.analyze.wording import at_step, compile_phrase, listing, on_ranks, steps_phrase, times, with_notes
from graphtrace.model import CompileEvent

_MOST_GUARDS = 3
_MOST_DETAILS = 32


def recompile_finding(
    analysis: Analysis, by_rank: dict[int, list[PlacedEvent]], limits: dict[int, PlacedEvent], eager_steps: EagerSteps
) -> Finding:
    """Told from the rank that recompiled most."""
    recompiles = max(by_rank.values(), key=len)
    first = recompiles[0]
    avoidable = [placed for own in by_rank.values() for placed in own if not is_mode_switch(placed.event.reason)]
    expected = not avoidable and not limits and len(recompiles) <= thresholds.MOST_MODE_SWITCHES
    fix = Counter(fix_for(placed.event.reason) for placed in avoidable or recompiles).most_common(1)[0][0]
    outcome = ""
    if limit := limits.get(first.rank.number):
        outcome = f"; it then hit the limit{at_step(eager_steps.after(limit)[0])}"
    elif _made_dynamic(avoidable):
        outcome, fix = "; PyTorch then compiled it for dynamic sizes", AFTER_AUTOMATIC_DYNAMIC
    steps = {placed.step for placed in recompiles if placed.step is not None}
    where = on_ranks(analysis.trace, by_rank) + (f" at {steps_phrase(steps)}" if steps else "")
    how_often = times(len(recompiles))
    lost = sum(compile_time_ns(placed.compile) for placed in recompiles)
    cost = f", losing {duration(lost)}," if lost else ""
    examples, details = _one_of_each_sort(recompiles), list(map(_detail, recompiles[:_MOST_DETAILS]))

    def word(code: bool) -> Finding:
        why = _failed_guards(examples, len(recompiles)) if code else _failed_places(examples, len(recompiles))
        message = f"{compile_phrase(first.compile)} recompiled {how_often}{where}{cost} because {why}{outcome}."
        return first.finding("recompile", "info" if expected else "warning", message, by_rank, details, fix)

    return with_and_without_code(word)


def _one_of_each_sort(recompiles: list[PlacedEvent]) -> list[CompileEvent]:
    """So that a harmless cause does not hide the one that keeps coming back."""
    sorts: dict[str, CompileEvent] = {}
    for placed in recompiles:
        sorts.setdefault(fix_for(placed.event.reason), placed.event)
    return list(sorts.values())[:_MOST_GUARDS]


def _failed_guards(examples: list[CompileEvent], total: int) -> str:
    if len(examples) == total:
        guards = "this guard" if total == 1 else "these guards"
    else:
        guards = f"guards such as {'this' if len(examples) == 1 else 'these'}"
    return f"{guards} failed: {listing(list(map(guard_phrase, examples)))}"


def _failed_places(examples: list[CompileEvent], total: int) -> str:
    places = dict.fromkeys(str(event.location) for event in examples if event.location)
    return with_notes("a guard failed" if total == 1 else "guards failed", *places)


def _detail(placed: PlacedEvent) -> str:
    took = "unfinished" if placed.compile.status == "unfinished" else duration(compile_time_ns(placed.compile))
    return f"{placed.compile.compile_id}{at_step(placed.step)}, {took}: {guard_phrase(placed.event)}"


def _made_dynamic(recompiles: list[PlacedEvent]) -> bool:
    """Whether only fixed sizes changed, and the newest graph takes sizes that vary."""
    graphs = [graph for placed in recompiles[-1:] for graph in placed.compile.graphs]
    dynamic = any(isinstance(size, str) for graph in graphs for shape in input_shapes(graph) for size in shape or ())
    return dynamic and all("size mismatch" in placed.event.reason for placed in recompiles)
