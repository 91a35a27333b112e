"""All that a rank did, as columns in start order. Its executions, marks and steps are views of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphtrace.ir.collectives import Collective
from graphtrace.model.columns import ColumnTable, constant_column, or_none, take_rows, timing_table
from graphtrace.model.compile import Frame
from graphtrace.model.executions import Executions
from graphtrace.model.graph import Graph
from graphtrace.model.site import Site
from graphtrace.schema import OUTCOMES


@dataclass(frozen=True, slots=True)
class Event:
    site: Site
    seq: int
    start_ns: int | None
    duration_ns: int | None
    outcome: str  # "returned", "raised", "open" or "unknown"
    thread: int | None  # the operating system's id
    number: int | None = None  # in its site's series, from 0; None if it has none, or if a gap leaves it unknown

    @property
    def kind(self) -> str:
        return self.site.kind

    @property
    def name(self) -> str:
        return self.site.name

    @property
    def location(self) -> Frame | None:
        return self.site.location

    @property
    def graph(self) -> Graph | None:
        return self.site.graph

    @property
    def collective(self) -> Collective | None:
        return self.site.collective


@dataclass(frozen=True, slots=True)
class Mark:
    """A call of `graphtrace.mark()` or `graphtrace.step()`."""

    label: str
    time_ns: int
    index: int  # of the next execution


@dataclass(eq=False, repr=False)
class Timeline(ColumnTable[Event]):
    """A time or thread that was not recorded is -1 in its column. Each view is made once, on first use."""

    sites: list[Site] = field(default_factory=list)
    seq: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))  # each process counts its own
    site_index: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    start_ns: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    duration_ns: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    outcome_index: NDArray[np.uint8] = field(default_factory=lambda: np.empty(0, np.uint8))  # into OUTCOMES
    thread: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    number: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))

    def __post_init__(self) -> None:
        if len(self.number) != len(self.seq):
            self.number = constant_column(np.int32(-1), len(self.seq))

    @property
    def columns(self) -> tuple[NDArray[Any], ...]:
        return self.seq, self.site_index, self.start_ns, self.duration_ns, self.outcome_index, self.thread, self.number

    @cached_property
    def executions(self) -> Executions:
        """Where all events are executions, it shares the timeline's memory."""
        graphs = [site.graph for site in self.sites if site.kind == "graph" and site.graph]
        is_graph = self._sites_of("graph")
        rows = None if is_graph.all() else self.rows_of("graph")
        chosen = slice(None) if rows is None or len(rows) == len(self) else rows
        graph_index, *timing = (take_rows(column, chosen) for column in self.columns[1:-1])
        if not is_graph[: len(graphs)].all():
            graph_index = (np.cumsum(is_graph, dtype=np.int32) - 1)[graph_index]
        return Executions(graphs, graph_index, *timing)

    @cached_property
    def marks(self) -> list[Mark]:
        return self._as_marks("mark")

    @cached_property
    def step_marks(self) -> list[Mark]:
        return self._as_marks("step")

    def rows_of(self, *kinds: str) -> NDArray[np.intp]:
        """The positions of the events of these kinds."""
        wanted = self._sites_of(*kinds)
        return wanted.take(self.site_index).nonzero()[0] if wanted.any() else np.empty(0, np.intp)

    def is_of(self, *kinds: str) -> NDArray[np.bool_]:
        """For each event, whether it is of one of these kinds."""
        return self._sites_of(*kinds).take(self.site_index)

    def has_any(self, *kinds: str) -> bool:
        """Whether there is an event of these kinds."""
        return len(self.rows_of(*kinds)) > 0

    def executions_before(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """From positions in the timeline to public indexes, which count executions only."""
        return np.searchsorted(self.rows_of("graph"), rows) if len(rows) else rows

    def take(self, rows: slice | NDArray[np.intp]) -> Timeline:
        return Timeline(self.sites, *(take_rows(column, rows) for column in self.columns))

    def __repr__(self) -> str:
        return f"<{len(self):,} events>"

    def to_columns(self) -> dict[str, NDArray[Any]]:
        """What `pandas.DataFrame` takes. What was not recorded is NaN in `duration_ns`, and None elsewhere."""
        used, site_of_row = np.unique(self.site_index, return_inverse=True)
        sites = [self.sites[index] for index in used.tolist()]

        def by_site(values: list[Any]) -> NDArray[Any]:
            return np.array(values, object)[site_of_row]

        return {
            "seq": self.seq.copy(),
            "kind": by_site([site.kind for site in sites]),
            "name": by_site([site.name for site in sites]),
            "graph": by_site([site.graph and site.graph.name for site in sites]),
            "location": by_site([site.location and str(site.location) for site in sites]),
            **timing_table(self.start_ns, self.duration_ns, self.outcome_index, self.thread),
        }

    def _sites_of(self, *kinds: str) -> NDArray[np.bool_]:
        return np.array([site.kind in kinds for site in self.sites], bool)

    def _row(self, seq: int, site: int, start: int, duration: int, outcome: int, thread: int, number: int) -> Event:
        times = or_none(start), or_none(duration)
        return Event(self.sites[site], seq, *times, OUTCOMES[outcome], or_none(thread), or_none(number))

    def _as_marks(self, kind: str) -> list[Mark]:
        rows = self.rows_of(kind)
        labels = [self.sites[index].name for index in self.site_index[rows].tolist()]
        return list(map(Mark, labels, self.start_ns[rows].tolist(), self.executions_before(rows).tolist()))
