"""`recompile`: a function was compiled again."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from graphtrace._text import duration
from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks.recompile.fixes import fix_after_automatic_dynamic, fix_for
from graphtrace.analyze.checks.recompile.guard_sorts import Sort, sort_of, subject_of
from graphtrace.analyze.checks.recompile.recompile_limit import EagerSteps
from graphtrace.analyze.evidence.advice import advice
from graphtrace.analyze.evidence.compile_events import PlacedEvent, with_functions_of
from graphtrace.analyze.finding import Finding, with_and_without_code
from graphtrace.analyze.graphs.compiles import compile_time_ns
from graphtrace.analyze.graphs.op_diff import input_shapes
from graphtrace.analyze.quoting import guard_phrase
from graphtrace.analyze.wording import (
    at_step,
    compile_phrase,
    listing,
    on_ranks,
    steps_phrase,
    times,
    with_notes,
)
from graphtrace.model import CompileEvent, Rank

_MOST_GUARDS = 3
_MOST_DETAILS = 32


@dataclass
class History:
    """One function's recompiles on one rank."""

    rank: Rank
    own: list[PlacedEvent] = field(default_factory=list)  # those in which it was the first to meet a change
    followed: list[tuple[PlacedEvent, PlacedEvent]] = field(default_factory=list)  # the others, each with that first
    compiles: list[PlacedEvent] = field(default_factory=list)  # all of these, and those that only followed it

    @property
    def cost_ns(self) -> int:
        return sum(compile_time_ns(placed.compile) for placed in self.compiles)


def recompile_finding(
    analysis: Analysis, by_rank: dict[int, History], history: History, limit: PlacedEvent | None, eager: EagerSteps
) -> Finding:
    """Told from `history`, that of the rank that recompiled most."""
    first, own = history.own[0], history.own
    avoidable = [placed for each in (history, *by_rank.values()) for placed in each.own if not _is_mode_switch(placed)]
    expected = not avoidable and not limit and len(own) <= thresholds.MOST_MODE_SWITCHES
    advised, fix = _commonest_fix([placed for placed in own if not _is_mode_switch(placed)] or avoidable[:1] or own)
    if _made_dynamic([advised], history):
        fix = fix_after_automatic_dynamic(advised)
    outcome = _company(history)
    if limit:
        outcome += f"; it then hit the limit{at_step(eager.after(limit)[0])}"
    elif resized := _made_dynamic([placed for placed in own if not _is_mode_switch(placed)], history):
        outcome, fix = f"{outcome}; PyTorch then compiled it for dynamic sizes", fix_after_automatic_dynamic(resized)
    steps = {placed.step for placed in history.compiles if placed.step is not None}
    where = on_ranks(analysis.trace, by_rank) + (f" at {steps_phrase(steps)}" if steps else "")
    how_often = times(len(own) + len(history.followed))
    cost = f", losing {duration(history.cost_ns)}," if history.cost_ns else ""
    examples = _one_of_each_cause(own)
    details = [_detail(placed, first) for placed in history.compiles[:_MOST_DETAILS]]

    def word(code: bool) -> Finding:
        why = _failed_guards(examples, len(own)) if code else _failed_places(examples, len(own))
        if _is_new_backward(first):
            why = listing([event.reason for event in examples])
        message = f"{compile_phrase(first.compile)} recompiled {how_often}{where}{cost} because {why}{outcome}."
        severity = "info" if expected else "warning"
        return first.finding("recompile", severity, message, by_rank, details, advice(advised, fix, code))

    return with_functions_of(with_and_without_code(word), history.compiles)


def _is_mode_switch(placed: PlacedEvent) -> bool:
    return sort_of(placed.event.reason) is Sort.MODE


def _is_new_backward(placed: PlacedEvent) -> bool:
    """Compiled autograd makes a new frame, so no guard fails, and the reason is in the reader's words."""
    compile_id = placed.compile.compile_id
    return compile_id.compiled_autograd_id is not None and not compile_id.frame_compile_id


def _commonest_fix(recompiles: list[PlacedEvent]) -> tuple[PlacedEvent, str | None]:
    """With the newest recompile that it is for, which shows best what has been tried."""
    newest = {sort_of(placed.event.reason): placed for placed in recompiles}
    counts = Counter(sort_of(placed.event.reason) for placed in recompiles)
    # Nothing can be done about sizes 0 and 1.
    ranked = sorted(counts, key=lambda sort: (sort is Sort.SMALL_SIZE, -counts[sort]))
    fixes = [(newest[sort], fix_for(newest[sort])) for sort in ranked]
    return next((each for each in fixes if each[1]), fixes[0])


def _company(history: History) -> str:
    name = compile_phrase(history.own[0].compile)
    others = dict.fromkeys(compile_phrase(placed.compile) for placed in history.compiles)
    text = f"; {listing(rest)} recompiled with it" if (rest := [each for each in others if each != name]) else ""
    if history.followed:
        steps = {placed.step for placed, _ in history.followed if placed.step is not None}
        leads = listing(list(dict.fromkeys(compile_phrase(lead.compile) for _, lead in history.followed)))
        is_apart = steps and steps.isdisjoint(placed.step for placed in history.own)
        text += (
            f"; {f'at {steps_phrase(steps)}' if is_apart else times(len(history.followed))} it only followed {leads}"
        )
    return text


def _one_of_each_cause(recompiles: list[PlacedEvent]) -> list[CompileEvent]:
    """Each sort comes first, so that a harmless cause does not hide the one that keeps coming back."""
    sorts: dict[Sort, CompileEvent] = {}
    subjects: dict[str, CompileEvent] = {}
    for placed in recompiles:
        sorts.setdefault(
            sort_of(placed.event.reason), subjects.setdefault(subject_of(placed.event.reason), placed.event)
        )
    chosen = list(dict.fromkeys([*sorts.values(), *subjects.values()]))[:_MOST_GUARDS]
    return [event for event in subjects.values() if event in chosen]


def _failed_guards(examples: list[CompileEvent], total: int) -> str:
    if len(examples) == total:
        guards = "this guard" if total == 1 else "these guards"
    else:
        guards = f"guards such as {'this' if len(examples) == 1 else 'these'}"
    return f"{guards} failed: {listing(list(map(guard_phrase, examples)))}"


def _failed_places(examples: list[CompileEvent], total: int) -> str:
    places = dict.fromkeys(str(event.location) for event in examples if event.location)
    return with_notes("a guard failed" if total == 1 else "guards failed", *places)


def _detail(placed: PlacedEvent, first: PlacedEvent) -> str:
    entry = placed.compile
    name = "" if entry.label == first.compile.label else f" {entry.label}"
    took = "unfinished" if entry.status == "unfinished" else compile_time_ns(entry) and duration(compile_time_ns(entry))
    return f"{entry.compile_id}{name}{at_step(placed.step)}{f', {took}' if took else ''}: {guard_phrase(placed.event)}"


def _made_dynamic(recompiles: list[PlacedEvent], history: History) -> PlacedEvent | None:
    """The newest, if only fixed sizes changed and a graph has since taken sizes that vary."""
    since = (each for last in recompiles[-1:] for each in history.compiles if each.position >= last.position)
    graphs = [graph for placed in since for graph in placed.compile.graphs]
    dynamic = any(isinstance(size, str) for graph in graphs for shape in input_shapes(graph) for size in shape or ())
    resized = all("size mismatch" in placed.event.reason for placed in recompiles)
    return recompiles[-1] if dynamic and resized and sort_of(recompiles[-1].event.reason) is Sort.SIZE else None
