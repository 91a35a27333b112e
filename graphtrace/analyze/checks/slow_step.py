"""`slow-step`: single steps that took far longer than the rest."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from graphtrace._text import duration, ranks
from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import LateInStep
from graphtrace.analyze.check_results import Linked, NotChecked, Results, Topic
from graphtrace.analyze.finding import Finding, spot_at
from graphtrace.analyze.ranks.order import ran_to_end
from graphtrace.analyze.wording import functions_of, slot_phrase, steps_phrase
from graphtrace.model import Rank


class _Pause(NamedTuple):
    length_ns: int
    position: int  # of an execution
    inside: bool  # that execution, or else just before it


def check(analysis: Analysis) -> Results:
    if any(graph.on_accelerator for rank in analysis.ranks.values() for graph in rank.graphs):
        yield NotChecked(Topic.STEP_TIMES, "time on the GPU: an execution's times are those of its launch")
    if analysis.incomplete:
        first = analysis.fully_recorded_steps
        yield NotChecked(Topic.STEP_TIMES, f"slow steps from step {first} on: the trace lacks some of what ran in them")
    if slow := {number: found for number in analysis.steps if (found := _slow_steps(analysis, number))}:
        finding = _finding(analysis, slow)
        yield Linked(finding, follows_from=[LateInStep(number, finding.step or 0) for number in finding.ranks])


def _finding(analysis: Analysis, slow: dict[int, list[int]]) -> Finding:
    worst = max(slow, key=lambda number: analysis.steps[number].duration_ns[slow[number]].max())
    durations = analysis.steps[worst].duration_ns
    step = max(slow[worst], key=lambda step: durations[step])
    pauses = {number: _longest_pause(analysis, number, step) for number in slow if step in slow[number]}
    every = analysis.ranks
    own = [number for number, pause in pauses.items() if not _waits(every[number], pause)] or list(pauses)
    rank, pause = every[own[0]], pauses[own[0]]
    graph, before = rank.executions[pause.position].graph, rank.executions[max(pause.position - 1, 0)].graph
    blamed = own if len(own) < len(every) else []
    others = set(slow[worst]) - {step}
    message = (
        f"Step {step} took {duration(durations[step])} instead of {duration(float(np.median(durations)))}, spent"
        f"{f' by {ranks(blamed)}' if blamed else ''} {slot_phrase(before, graph, pause.inside)}"
        f"{f'; also slow: {steps_phrase(others)}' if others else ''}."
    )
    functions = functions_of([graph] if pause.inside else [before, graph])
    return Finding(
        "slow-step", "info", message, blamed, step, pause.position, functions, spot=spot_at(rank, pause.position)
    )


def _slow_steps(analysis: Analysis, number: int) -> list[int]:
    """Not those with a compile or with other graphs than usual, which explain themselves."""
    steps = analysis.steps[number]
    if steps.duration_ns.max(initial=0) < thresholds.SLOW_STEP_LEAST_NS:
        return []
    limit = max(thresholds.SLOW_STEP_LEAST_NS, thresholds.SLOW_STEP_RATIO * float(np.median(steps.duration_ns)))
    plain = (steps.pattern == 0) & (steps.end > steps.first) & ~analysis.disturbed_steps[: len(steps)] & steps.whole
    # Past the end of another rank's record, it may have compiled while this one waited.
    plain[analysis.fully_recorded_steps :] = False
    plain[-1] &= ran_to_end(analysis.ranks[number])
    return np.flatnonzero(plain & (steps.duration_ns > limit)).tolist()


def _longest_pause(analysis: Analysis, number: int, step: int) -> _Pause:
    steps = analysis.steps[number]
    first = int(steps.first[step])
    own = steps.rank.executions[first : int(steps.end[step])]
    gaps = own.start_ns - np.append(steps.start_ns[step], (own.start_ns + own.duration_ns)[:-1])
    columns = ((gaps, False), (own.duration_ns, True))
    return max(_Pause(int(column.max()), first + int(column.argmax()), inside) for column, inside in columns)


def _waits(rank: Rank, pause: _Pause) -> bool:
    return pause.inside and bool(rank.executions[pause.position].graph.collectives)
