"""The lines of `check` that tell what the steps ran, and where their time went."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from graphtrace._text import count, duration
from graphtrace.analyze.steps.breakdown.parts import Part, StepTime
from graphtrace.analyze.steps.table import LOST, Steps
from graphtrace.analyze.wording import chain, graph_name, steps_phrase
from graphtrace.model import Rank
from graphtrace.report.terminal_table import table_lines

_MOST_PATTERNS = 4
_MOST_GRAPHS = 10


def step_lines(steps: Steps) -> Iterator[str]:
    rank = steps.rank
    if steps.warm_up and len(steps):
        yield f"warm-up: {_calls(rank, 0, steps.warm_up)}"
    patterns = int(steps.pattern.max(initial=-1)) + 1
    for pattern in range(min(patterns, _MOST_PATTERNS)):
        numbers = np.flatnonzero(steps.pattern == pattern)
        label = steps_phrase(numbers.tolist()) if pattern else f"usual, {len(numbers):,} of {len(steps):,}"
        yield f"{label}: {_calls(rank, int(steps.first[numbers[0]]), int(steps.end[numbers[0]]))}"
    if patterns > _MOST_PATTERNS:
        yield f"and {count(patterns - _MOST_PATTERNS, 'more kind')} of step"
    if (lost := np.flatnonzero(steps.pattern == LOST)).size:
        yield f"{steps_phrase(lost.tolist())}: not recorded whole"
    if steps.timed:
        yield from _total(steps)


def _total(steps: Steps) -> Iterator[str]:
    chosen = steps.pattern != LOST
    if total := int(steps.duration_ns[chosen].sum()):
        parts = (("in graphs", steps.graph_ns), ("between graphs", steps.between_ns), ("compiling", steps.compile_ns))
        shares = ", ".join(f"{share(spent, total)} {name}" for name, ns in parts if (spent := ns[chosen].sum()))
        yield f"time on rank {steps.rank.number}: {duration(total)} in {count(int(chosen.sum()), 'step')}; {shares}"


def _calls(rank: Rank, first: int, end: int) -> str:
    executions = rank.executions
    names = [graph_name(graph) for graph in executions.graphs]
    return chain(names[index] for index in executions.graph_index[first:end].tolist())


def usual_step_title(time: StepTime, names_rank: bool) -> str:
    average = "mean" if time.is_mean else "median"
    basis = f"the {average} of {len(time.steps):,} steps" if len(time.steps) > 1 else f"from step {time.steps[0]} alone"
    return f"Usual step{f' on rank {time.rank}' if names_rank else ''}: {duration(time.ns)}, {basis}"


def usual_step_lines(time: StepTime) -> list[str]:
    parts = _with_small_graphs_merged(time.parts)
    columns = {
        "time": [duration(part.ns) for part in parts],
        "share": [share(part.ns, time.ns) for part in parts],
        "part": [f"{part.name} [sampled]" if part.kind == "line" else part.name for part in parts],
    }
    note = [
        "These are the host's times. It can run many steps ahead of the device, and wait for it in any launch or line."
    ]
    return table_lines(columns, left=["part"])[1:] + note * time.launch_times


def _with_small_graphs_merged(parts: tuple[Part, ...]) -> list[Part]:
    graphs = sorted((part for part in parts if part.kind == "graph"), key=lambda part: -part.ns)
    if len(graphs) <= _MOST_GRAPHS:
        return list(parts)
    small = set(graphs[_MOST_GRAPHS - 1 :])
    kept = [part for part in parts if part not in small]
    end = 1 + max(index for index, part in enumerate(kept) if part.kind == "graph")
    return [*kept[:end], Part("graph", f"{len(small):,} more graphs", sum(part.ns for part in small)), *kept[end:]]


def share(ns: int, total_ns: int) -> str:
    return "<1%" if 200 * ns < total_ns else f"{ns / total_ns:.0%}"
