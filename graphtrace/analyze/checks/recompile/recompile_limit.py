"""`recompile-limit`: Dynamo stopped compiling a function."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from graphtrace._text import count
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks.recompile.fixes import fix_for
from graphtrace.analyze.evidence.advice import advice
from graphtrace.analyze.evidence.compile_events import PlacedEvent, ranks_of
from graphtrace.analyze.finding import Finding, with_and_without_code
from graphtrace.analyze.graphs.compiles import definition_of, dynamo_settings, is_inside_a_package
from graphtrace.analyze.graphs.identity import Definition, role
from graphtrace.analyze.graphs.runs import runs_by
from graphtrace.analyze.quoting import guard_phrase
from graphtrace.analyze.steps.table import Source
from graphtrace.analyze.wording import at_step, compile_phrase, listing, on_ranks, steps_phrase

_RAISE_THE_LIMIT = "If the variants are few and wanted, raise torch._dynamo.config.recompile_limit."
_SHARED = "Call each of those from a compiled function of your own."
_DEFAULT_LIMIT = 8


class EagerSteps:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._runs: dict[int, dict[Definition, NDArray[np.intp]]] = {}

    def after(self, limit: PlacedEvent) -> tuple[int | None, list[int]]:
        """The step that hit the limit, and those from there on in which the function ran fewer graphs than before."""
        number, step = limit.rank.number, limit.step
        steps = self._analysis.steps[number]
        executions = steps.rank.executions
        if step is None or not len(executions):
            return step, []
        if number not in self._runs:
            self._runs[number] = runs_by(executions, lambda graph: role(graph).definition)
        in_steps = self._analysis.step_column(number)[self._runs[number].get(limit.definition, [])]
        runs = np.bincount(in_steps[in_steps >= 0], minlength=len(steps))
        earlier = runs[: max(step, 1)]
        fewer = runs < (np.median(earlier[earlier > 0]) if earlier.any() else 1)
        # With nothing compiled after it in its step, the next execution belongs to the next step.
        is_inferred = steps.source is Source.ORDER
        optimizers = {role(graph).definition for graph in executions.graphs if graph.optimizer}
        may_be_late = is_inferred or limit.definition in optimizers
        if may_be_late and 0 < step <= len(steps) and fewer[step - 1] and limit.index == steps.end[step - 1]:
            step -= 1
        if number in self._analysis.incomplete or not is_inferred:
            fewer &= steps.whole
        return step, (step + np.flatnonzero(fewer[step:])).tolist()

    def cost_ns(self, limit: PlacedEvent) -> int:
        """What the eager steps took beyond those before them, compiles apart."""
        step, eager = self.after(limit)
        steps = self._analysis.steps[limit.rank.number]
        if not (step and eager and steps.timed):
            return 0
        own_ns = steps.duration_ns - steps.compile_ns
        return max(int(own_ns[eager].sum() - np.median(own_ns[:step]) * len(eager)), 0)


def limit_finding(analysis: Analysis, refused: list[PlacedEvent], eager_steps: EagerSteps) -> Finding:
    first, by_rank = refused[0], ranks_of(refused)
    names = listing(list(dict.fromkeys(compile_phrase(placed.compile) for placed in refused)))
    step, eager = eager_steps.after(first)
    where = on_ranks(analysis.trace, by_rank) + at_step(step)
    after = f"ran eagerly in {steps_phrase(eager)}" if eager else "then ran eagerly whenever none of its graphs fitted"
    sharers = _sharers(first) if first.compile.wrapper else 0
    shared = f", which its wrapper shares with {count(sharers, 'other function')}," if sharers else ""
    fix = _fix(first, sharers > 0)

    def word(code: bool) -> Finding:
        guard = guard_phrase(first.event) if code else f"at {first.event.location or 'an unknown place'}"
        text = f"hit the recompile limit{shared}{where} and {after}; the last guard to fail was {guard}"
        message = f"{names} {text}."
        return first.finding("recompile-limit", "warning", message, by_rank, fix=advice(first, fix, code), step=step)

    return with_and_without_code(word)


def _sharers(limit: PlacedEvent) -> int:
    """How many other functions were compiled through the same wrapper's frame."""
    frame = limit.compile.compile_id.frame_id
    earlier = (each for each in limit.rank.compiles[: limit.position] if each.compile_id.frame_id == frame)
    return len(set(map(definition_of, earlier)) - {limit.definition})


def _fix(limit: PlacedEvent, is_shared: bool) -> str | None:
    apart = None if is_inside_a_package(limit.compile) else _SHARED
    allowed = dynamo_settings(limit.compile).get("recompile_limit")
    was_raised = isinstance(allowed, int) and allowed > _DEFAULT_LIMIT
    fixes = [apart if is_shared else fix_for(limit), None if was_raised else _RAISE_THE_LIMIT]
    return " ".join(filter(None, fixes)) or None
