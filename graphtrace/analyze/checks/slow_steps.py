"""The finding on single steps that took far longer than the rest."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphtrace._text import duration, ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.finding import Finding, spot_at
from graphtrace.analyze.ranks.order import ran_to_end
from graphtrace.analyze.wording import functions_of, slot_phrase, steps_phrase
from graphtrace.model import Rank

_LEAST_NS = 5 * 10**9
_LEAST_RATIO = 20


class _Pause(NamedTuple):
    length_ns: int
    position: int  # of an execution
    inside: bool  # that execution, or else just before it


def find_stalls(analysis: Analysis) -> Iterator[Finding]:
    slow = {number: found for number in analysis.steps if (found := _slow_steps(analysis, number))}
    if not slow:
        return
    worst = max(slow, key=lambda number: analysis.steps[number].duration_ns[slow[number]].max())
    durations = analysis.steps[worst].duration_ns
    step = max(slow[worst], key=lambda step: durations[step])
    pauses = {number: _longest_pause(analysis, number, step) for number in slow if step in slow[number]}
    every = analysis.trace.ranks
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
    yield Finding(
        "slow-step", "info", message, blamed, step, pause.position, functions, spot=spot_at(rank, pause.position)
    )


def _slow_steps(analysis: Analysis, number: int) -> list[int]:
    """Not those with a compile or with other graphs than usual, which explain themselves."""
    steps = analysis.steps[number]
    if not steps.timed or len(steps) < 3 or steps.duration_ns.max() < _LEAST_NS:
        return []
    limit = max(_LEAST_NS, _LEAST_RATIO * float(np.median(steps.duration_ns)))
    plain = (steps.pattern == 0) & (steps.end > steps.first) & ~analysis.disturbed_steps[: len(steps)]
    plain[-1] &= ran_to_end(analysis.trace.ranks[number])
    return np.flatnonzero(plain & (steps.duration_ns > limit)).tolist()


def _longest_pause(analysis: Analysis, number: int, step: int) -> _Pause:
    steps = analysis.steps[number]
    first = int(steps.first[step])
    own = analysis.trace.ranks[number].executions[first : int(steps.end[step])]
    gaps = own.start_ns - np.append(steps.start_ns[step], (own.start_ns + own.duration_ns)[:-1])
    columns = ((gaps, False), (own.duration_ns, True))
    return max(_Pause(int(column.max()), first + int(column.argmax()), inside) for column, inside in columns)


def _waits(rank: Rank, pause: _Pause) -> bool:
    return pause.inside and bool(rank.executions[pause.position].graph.collectives)
