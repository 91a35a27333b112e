"""How often graphs ran, and for how long."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.ranks.order import order_is_reliable
from graphtrace.model import Executions, Graph, Trace


class _Use(NamedTuple):
    rank: int
    calls: int
    per_step: float | None
    time_ns: float


class Usage:
    """Each method takes a list in which a graph stands once for each time that it counts."""

    def __init__(self, trace: Trace) -> None:
        self._uses: dict[Graph, _Use] = {}
        analysis = Analysis(trace)
        for number, rank in trace.ranks.items():
            if rank.order_source is None or not order_is_reliable(rank):
                continue
            executions, steps = rank.executions, analysis.steps[number]
            index, size = executions.graph_index, len(executions.graphs)
            calls = rank.executions.call_counts()
            # A step that a gap cuts short would lower the average.
            counted = steps.whole | (number not in analysis.incomplete)
            whole, is_counted = int(counted.sum()), np.append(counted, False)[analysis.step_column(number)]
            in_steps = np.bincount(index[is_counted], minlength=size) if whole else None
            times = _warm_times(executions, calls)
            for n, graph in enumerate(executions.graphs):
                per_step = None if in_steps is None else int(in_steps[n]) / whole
                self._uses[graph] = _Use(number, int(calls[n]), per_step, float(times[n]))

    def calls(self, graphs: Sequence[Graph]) -> int | None:
        uses = self._known(graphs)
        return sum(use.calls for use in uses) if uses else None

    def calls_per_step(self, graphs: Sequence[Graph]) -> float | None:
        """On the average rank of those that have these graphs."""
        uses = [use for use in self._known(graphs) if use.per_step is not None]
        return sum(use.per_step or 0 for use in uses) / len({use.rank for use in uses}) if uses else None

    def time_ns(self, graphs: Sequence[Graph]) -> float:
        return sum(use.time_ns for use in self._known(graphs))

    def _known(self, graphs: Sequence[Graph]) -> list[_Use]:
        return [self._uses[graph] for graph in graphs if graph in self._uses]


def _warm_times(executions: Executions, calls: NDArray[Any]) -> NDArray[Any]:
    """By graph. A first call, which loads libraries, counts like the later ones."""
    durations = np.maximum(executions.duration_ns, 0)
    graphs, first = np.unique(executions.graph_index, return_index=True)
    durations[first[calls[graphs] > 1]] = 0
    times: NDArray[Any] = np.bincount(executions.graph_index, durations, len(calls)) * (
        calls / np.maximum(calls - 1, 1)
    )
    return times
