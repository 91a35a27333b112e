"""`slow-step`: single steps that took far longer than the rest."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import NDArray

from graphtrace._cores import map_on_cores
from graphtrace._text import duration, ranks
from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import LateInStep
from graphtrace.analyze.check_results import Linked, NotChecked, Results, Topic
from graphtrace.analyze.checks.slow_step.on_device import beyond_any_backlog, is_on_the_host
from graphtrace.analyze.checks.slow_step.pauses import longest_pause
from graphtrace.analyze.checks.slow_step.planned import on_schedule, with_planned_pauses
from graphtrace.analyze.evidence.slowdowns import Slowdown, slowdowns
from graphtrace.analyze.finding import Finding, Spot, spot_at
from graphtrace.analyze.graphs.launches import runs_on_device
from graphtrace.analyze.ranks.order import ran_to_end
from graphtrace.analyze.steps.table import Source, Steps
from graphtrace.analyze.wording import functions_of, steps_phrase

_CATCHING_UP = "it may only have waited for the GPU to catch up, or tuned kernels; a profile tells"


def check(analysis: Analysis) -> Results:
    on_device = any(map(runs_on_device, analysis.ranks.values()))
    if on_device:
        yield NotChecked(Topic.STEP_TIMES, "time on the GPU: an execution's times are those of its launch")
    recorded = analysis.fully_recorded_steps
    if analysis.incomplete:
        lost, first = np.flatnonzero(~recorded).tolist(), int(np.argmin(np.append(recorded, False)))
        where = f"among {steps_phrase(lost)}" if recorded[first:].any() else f"from step {first} on"
        yield NotChecked(Topic.STEP_TIMES, f"slow steps {where}: the trace lacks some of what ran in them")
    # In a step that another rank's record lacks, that rank may have compiled while this one waited.
    explained = analysis.disturbed_steps | ~recorded
    long = [number for number in analysis.steps if not explained[analysis.long_steps(number)].all()]
    if not long:
        return
    explained |= with_planned_pauses(analysis)
    unexplained = map_on_cores(partial(_unexplained, analysis, slowdowns(analysis), explained), long)
    slow = {number: found for number, found in zip(long, unexplained, strict=True) if found}
    if on_device and slow:
        every, slow = {step for found in slow.values() for step in found}, beyond_any_backlog(analysis, slow)
        if not slow:
            yield NotChecked(Topic.STEP_TIMES, f"why {steps_phrase(every)} took long on a host: {_CATCHING_UP}")
    if slow:
        finding = _finding(analysis, slow, on_device)
        yield Linked(finding, follows_from=[LateInStep(number, finding.step or 0) for number in finding.ranks])


def _median_ns(steps: Steps) -> float:
    return float(np.median(steps.duration_ns[steps.duration_ns >= 0]))


def _unexplained(
    analysis: Analysis, slower: dict[int, Slowdown], explained: NDArray[np.bool_], number: int
) -> list[int]:
    """Not those with other graphs than usual either, which explain themselves."""
    steps = analysis.steps[number]
    long = np.flatnonzero(
        steps.duration_ns > max(thresholds.SLOW_STEP_LEAST_NS, thresholds.SLOW_STEP_RATIO * _median_ns(steps))
    )
    plain = ~explained[: len(steps)] & steps.whole & steps.runs_usual_graphs
    if slowdown := slower.get(number):
        # From there on, steps are held against the new pace.
        plain[slowdown.step :] &= steps.duration_ns[slowdown.step :] > thresholds.SLOW_STEP_RATIO * slowdown.pace_ns
    if steps.source is Source.ORDER:
        plain &= steps.end > steps.first
        plain[-1] &= ran_to_end(analysis.ranks[number])
    elif plain[long].any():
        plain &= ~on_schedule(steps, long)
    slow: list[int] = long[plain[long]].tolist()
    return slow


def _finding(analysis: Analysis, slow: dict[int, list[int]], on_device: bool) -> Finding:
    worst = max(slow, key=lambda number: analysis.steps[number].duration_ns[slow[number]].max())
    durations = analysis.steps[worst].duration_ns
    step = max(slow[worst], key=lambda step: durations[step])
    pauses = {number: longest_pause(analysis.steps[number], step) for number in slow if step in slow[number]}
    own = [number for number, pause in pauses.items() if not pause.is_wait]
    own = [number for number in own if not on_device or is_on_the_host(analysis.steps[number], step)]
    number = own[0] if own else next(iter(pauses))
    pause, blamed = pauses[number], own if len(own) < len(analysis.ranks) else []
    others = set(slow[worst]) - {step}
    message = (
        f"Step {step} took {duration(durations[step])} instead of {duration(_median_ns(analysis.steps[worst]))}, spent"
        f"{f' by {ranks(blamed)}' if blamed else ''} {pause.phrase}"
        f"{', or waiting there for a GPU' if on_device and not own else ''}"
        f"{f'; also slow: {steps_phrase(others)}' if others else ''}."
    )
    rank = analysis.steps[number].rank
    spot = Spot(number, row=pause.row) if pause.position is None else spot_at(rank, pause.position, pause.row)
    return Finding("slow-step", "info", message, blamed, step, pause.position, functions_of(pause.graphs), spot=spot)
