"""Findings about recompiles, and about the limit on them."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from graphtrace._text import duration
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks.events import Occurrence, occurrences, on_ranks, wrapper_guests
from graphtrace.analyze.finding import Finding
from graphtrace.analyze.graphs.identity import role
from graphtrace.analyze.graphs.op_diff import input_shapes
from graphtrace.analyze.wording import at_step, compile_phrase, listing, shorten, steps_phrase, times, with_notes

_MODE = r"grad_mode|\.training\b"
_MOST_MODE_SWITCHES = 2
_MOST_CAUSES = 3
_AFTER_AUTOMATIC_DYNAMIC = (
    "PyTorch makes a size dynamic once it has changed, so this dies down by itself. To save these compiles, call "
    "torch._dynamo.mark_dynamic on the input before the first call; sizes 0 and 1 always get a graph of their own."
)
_FIXES = (
    (
        r"size mismatch|stride mismatch|\.size\(\)|\.shape",
        "Mark the size that varies with torch._dynamo.mark_dynamic, or pad to a few fixed sizes.",
    ),
    (
        rf"GLOBAL_STATE|requires_grad|{_MODE}",
        "One recompile between training and evaluation is normal; keep the mode the same otherwise.",
    ),
    (r"dtype mismatch|dispatch key|device", "Pass tensors of one dtype and device."),
    (r"___check_(obj|type)_id", "Reuse one object; a new module, function or class on each call needs a new graph."),
    (r"len\(|keys\(\)", "Keep the container's length and keys fixed, or stack its items into a tensor."),
    (r"== -?\d", "Pass the number as a tensor, so that its value is no part of the graph."),
    (r"==", "Keep the value that changes out of the compiled function: branch on it outside, or pass a bool."),
)


def _fix(reason: str) -> str:
    advice = (fix for pattern, fix in _FIXES if re.search(pattern, reason))
    return next(advice, "Keep what the guard tests the same from call to call.")


def find_recompiles(analysis: Analysis) -> Iterator[Finding]:
    by_function: dict[object, dict[int, list[Occurrence]]] = defaultdict(lambda: defaultdict(list))
    guests = {entry for rank in analysis.trace.ranks.values() for entry in wrapper_guests(rank)}
    first_compiles = []
    for found in occurrences(analysis, "recompile", "recompile-limit"):
        if found.compile in guests:
            first_compiles.append(found)
        else:
            by_function[found.definition][found.rank.number].append(found)
    if first_compiles:
        names = listing(list(dict.fromkeys(compile_phrase(found.compile) for found in first_compiles)))
        message = f"PyTorch counts the first compile of {names} as a recompile of its shared wrapper frame."
        fix = "All that it wraps share one recompile limit; call each from a compiled function of your own."
        numbers = {found.rank.number for found in first_compiles}
        yield first_compiles[0].finding("shared-frame", "info", message, numbers, [], fix)
    for by_rank in by_function.values():
        recompiles = {
            n: own for n, found in by_rank.items() if (own := [f for f in found if f.event.kind == "recompile"])
        }
        limits = {
            n: own[0] for n, found in by_rank.items() if (own := [f for f in found if f.event.kind != "recompile"])
        }
        if recompiles:
            yield _recompiles(analysis, recompiles, limits)
        if limits:
            yield _limit(analysis, limits)


def _guard(found: Occurrence) -> str:
    return with_notes(shorten(found.event.reason) or "PyTorch logged no reason", str(found.event.location or ""))


def _recompiles(analysis: Analysis, by_rank: dict[int, list[Occurrence]], limits: dict[int, Occurrence]) -> Finding:
    most = max(by_rank.values(), key=len)
    first = most[0]
    steps = sorted({found.step for found in most if found.step is not None})
    when = f" at {steps_phrase(steps)}" if steps else ""
    lost = sum(found.time_ns for found in most)
    text = f"{compile_phrase(first.compile)} recompiled {times(len(most))}{on_ranks(analysis, by_rank)}{when}"
    text += f", losing {duration(lost)}," if lost else ""
    text += f" because {_causes(most)}"
    details = [
        f"{found.compile.compile_id}{at_step(found.step)}, {duration(found.time_ns)}: {_guard(found)}"
        for found in most[:32]
    ]
    avoidable = [found for own in by_rank.values() for found in own if not re.search(_MODE, found.event.reason)]
    expected = not avoidable and not limits and len(most) <= _MOST_MODE_SWITCHES
    fix = Counter(_fix(found.event.reason) for found in avoidable or most).most_common(1)[0][0]
    if limit := limits.get(first.rank.number):
        text += f"; it then hit the limit{at_step(_eager_steps(analysis, limit)[0])}"
    elif _made_dynamic(avoidable):
        text, fix = f"{text}; PyTorch then compiled it for dynamic sizes", _AFTER_AUTOMATIC_DYNAMIC
    return first.finding("recompile", "info" if expected else "warning", f"{text}.", by_rank, details, fix)


def _causes(recompiles: list[Occurrence]) -> str:
    """The first of each sort, so that a harmless cause does not hide the one that keeps coming back."""
    sorts: dict[str, Occurrence] = {}
    for found in recompiles:
        sorts.setdefault(_fix(found.event.reason), found)
    shown = list(sorts.values())[:_MOST_CAUSES]
    if len(shown) == len(recompiles):
        guards = "this guard" if len(shown) == 1 else "these guards"
    else:
        guards = f"guards such as {'this' if len(shown) == 1 else 'these'}"
    return f"{guards} failed: {listing([_guard(found) for found in shown])}"


def _made_dynamic(recompiles: list[Occurrence]) -> bool:
    """Whether only fixed sizes changed, and the newest graph takes sizes that vary."""
    graphs = [graph for found in recompiles[-1:] for graph in found.compile.graphs]
    dynamic = any(isinstance(size, str) for graph in graphs for shape in input_shapes(graph) for size in shape or ())
    return dynamic and all("size mismatch" in found.event.reason for found in recompiles)


def _limit(analysis: Analysis, by_rank: dict[int, Occurrence]) -> Finding:
    found = next(iter(by_rank.values()))
    step, eager = _eager_steps(analysis, found)
    after = f"ran eagerly in {steps_phrase(eager)}" if eager else "then ran eagerly whenever none of its graphs fitted"
    message = (
        f"{compile_phrase(found.compile)} hit the recompile limit{on_ranks(analysis, by_rank)}{at_step(step)} "
        f"and {after}; the last guard to fail was {_guard(found)}."
    )
    fix = f"{_fix(found.event.reason)} If the variants are few and wanted, raise torch._dynamo.config.recompile_limit."
    return found.finding("recompile-limit", "warning", message, by_rank, [], fix, step)


def _eager_steps(analysis: Analysis, found: Occurrence) -> tuple[int | None, list[int]]:
    """The step that hit the limit, and those from there on in which the function ran fewer graphs than before."""
    executions, steps = found.rank.executions, analysis.steps[found.rank.number]
    if found.step is None or not len(executions):
        return found.step, []
    own = np.array([role(graph).definition == found.definition for graph in executions.graphs])
    total = np.append(0, np.cumsum(own[executions.graph_index]))
    runs = total[steps.end] - total[steps.first]
    earlier = runs[: max(found.step, 1)]
    fewer = runs < (np.median(earlier[earlier > 0]) if earlier.any() else 1)
    step = found.step
    # With nothing compiled after it in its step, the next execution belongs to the next step.
    if not steps.marked and 0 < step <= len(steps) and fewer[step - 1] and found.index == steps.end[step - 1]:
        step -= 1
    return step, (step + np.flatnonzero(fewer[step:])).tolist()
