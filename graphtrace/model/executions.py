"""The calls of compiled graphs, as columns: the view of the timeline that most analysis works on."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphtrace.model.columns import NO_TIME, ColumnTable, or_none, timing_table
from graphtrace.model.graph import Graph
from graphtrace.model.profile import Kernel, ProfiledCall
from graphtrace.schema import OUTCOMES


@dataclass(frozen=True, slots=True)
class Execution:
    graph: Graph
    start_ns: int | None
    duration_ns: int | None
    outcome: str  # "returned", "raised", "open" or "unknown"
    thread: int | None  # the operating system's id

    @property
    def device_ns(self) -> int | None:
        """The sum of its kernels' times, if a profile shows them."""
        return call.device_ns if (call := self.profiled_call) else None

    @property
    def kernels(self) -> tuple[Kernel, ...]:
        return call.kernels if (call := self.profiled_call) else ()

    @property
    def profiled_call(self) -> ProfiledCall | None:
        return self.graph.profile.call_for(self.start_ns, self.thread) if self.graph.profile else None


@dataclass(eq=False, repr=False)
class Executions(ColumnTable[Execution]):
    """In start order. A time or thread that was not recorded is -1 in its column."""

    # The rank's graphs, then a stand-in for each graph that the log names but does not describe.
    graphs: list[Graph] = field(default_factory=list)
    graph_index: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    start_ns: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    duration_ns: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    outcome_index: NDArray[np.uint8] = field(default_factory=lambda: np.empty(0, np.uint8))  # into OUTCOMES
    thread: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))

    @property
    def columns(self) -> tuple[NDArray[Any], ...]:
        return self.graph_index, self.start_ns, self.duration_ns, self.outcome_index, self.thread

    @property
    def timed(self) -> bool:
        """Whether every execution has a start time."""
        return len(self) > 0 and bool(self.start_ns.min() != NO_TIME)

    @property
    def profiled(self) -> bool:
        return any(graph.profile for graph in self.graphs)

    @property
    def device_ns(self) -> NDArray[np.int64]:
        """A column like the others, made on each use."""
        profiles = [graph.profile for graph in self.graphs]
        usual = [each.median_call.device_ns if each and each.by_execution is None else NO_TIME for each in profiles]
        column, rows = np.array(usual, np.int64)[self.graph_index], self.profiled_rows()
        column[rows] = [each.device_ns or 0 for each in self.take(rows)]
        return column

    def profiled_rows(self) -> NDArray[np.intp]:
        """Those that a profile measured themselves. Others can have the times of another run's calls."""
        own = [graph.profile.by_execution or {} if graph.profile else {} for graph in self.graphs]
        starts = [start or 0 for calls in own for start, _ in calls]
        rows = np.flatnonzero(np.isin(self.start_ns, starts)) if starts else np.empty(0, np.intp)
        keys = zip(*(column[rows].tolist() for column in (self.graph_index, self.start_ns, self.thread)), strict=True)
        return rows.compress([(start, or_none(thread)) in own[graph] for graph, start, thread in keys])

    def call_counts(self) -> NDArray[np.intp]:
        """How often each of `graphs` ran."""
        return np.bincount(self.graph_index, minlength=len(self.graphs))

    def take(self, rows: slice | NDArray[np.intp]) -> Executions:
        return Executions(self.graphs, *(column[rows] for column in self.columns))

    def __repr__(self) -> str:
        return f"<{len(self):,} executions>"

    def to_columns(self) -> dict[str, NDArray[Any]]:
        """What `pandas.DataFrame` takes. What was not recorded is NaN in durations, and None elsewhere."""

        def by_graph(values: list[Any]) -> NDArray[Any]:
            return np.array(values, object)[self.graph_index]

        table = {
            "index": np.arange(len(self)),
            "graph": by_graph([graph.name for graph in self.graphs]),
            "function": by_graph([graph.function for graph in self.graphs]),
            "kind": by_graph([graph.kind for graph in self.graphs]),
            "compile_id": by_graph([graph.compile_id and str(graph.compile_id) for graph in self.graphs]),
            **timing_table(self.start_ns, self.duration_ns, self.outcome_index, self.thread),
        }
        if self.profiled:
            table["device_ns"] = np.where((device_ns := self.device_ns) == NO_TIME, np.nan, device_ns)
        return table

    def _row(self, graph: int, start: int, duration: int, outcome: int, thread: int) -> Execution:
        return Execution(self.graphs[graph], or_none(start), or_none(duration), OUTCOMES[outcome], or_none(thread))
