"""Breaks, recompiles and failures, placed in the order of executions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graphtrace._text import count
from graphtrace.analyze.analysis import Analysis, once_per_analysis
from graphtrace.analyze.causes import RanEagerly
from graphtrace.analyze.check_results import Checked, Results, Topic
from graphtrace.analyze.finding import Finding, Spot
from graphtrace.analyze.graphs.compiles import definition_of, first_compiles_logged_as_recompiles
from graphtrace.analyze.graphs.identity import Definition
from graphtrace.analyze.graphs.runs import first_runs
from graphtrace.analyze.steps.recorded.table import RecordedSteps
from graphtrace.analyze.wording import functions_of
from graphtrace.model import Compile, CompileEvent, Rank


@dataclass
class _CompilePlaces:
    """Where one rank's compiles fall among its executions and steps."""

    analysis: Analysis
    rank: Rank

    @cached_property
    def _timed(self) -> bool:
        return self.rank.executions.timed

    @cached_property
    def _first_runs(self) -> dict[Compile | None, int]:
        runs = {} if self.rank.order_source == "pytorch" else first_runs(self.rank.executions)
        return {graph.compile: index for graph, index in reversed(runs.items())}

    def index(self, entry: Compile, event: CompileEvent) -> int | None:
        start, first_run = entry.start_ns or event.time_ns, self._first_runs.get(entry)
        if first_run or not self._timed or start is None:
            return first_run
        # The log's times are cut to the millisecond, in which several graphs can have run.
        return int(np.searchsorted(self.rank.executions.start_ns, start + (entry.duration_ns or 0) // 2))

    def step(self, entry: Compile, index: int | None) -> int | None:
        number, gaps = self.rank.number, self.rank.gaps
        steps = self.analysis.steps[number]
        if isinstance(steps, RecordedSteps) and entry.start_ns is not None:
            middle = entry.start_ns + (entry.duration_ns or 0) // 2
            return self.analysis.step_after(number) if middle > steps.end_ns[-1] else steps.step_at_time(middle)
        if gaps and (index is None or index >= gaps[0].index):
            return None
        if index == len(self.rank.executions):
            return self.analysis.step_after(number, entry)
        return self.analysis.step_at(number, index)


@dataclass
class PlacedEvent:
    rank: Rank
    position: int  # in the rank's compiles
    event: CompileEvent
    _places: _CompilePlaces

    @property
    def compile(self) -> Compile:
        return self.rank.compiles[self.position]

    @property
    def definition(self) -> Definition:
        return definition_of(self.compile)

    @property
    def ran_eagerly(self) -> RanEagerly:
        return RanEagerly(self.rank.number, self.definition)

    @cached_property
    def index(self) -> int | None:
        """Of the next execution; the number of executions if none followed."""
        return self._places.index(self.compile, self.event)

    @cached_property
    def step(self) -> int | None:
        return self._places.step(self.compile, self.index)

    def finding(
        self,
        kind: str,
        severity: str,
        message: str,
        numbers: Iterable[int],
        details: Iterable[str] = (),
        fix: str | None = None,
        step: int | None = None,
    ) -> Finding:
        index = self.index if self.index is not None and self.index < len(self.rank.executions) else None
        graph = self.compile.graphs[0].name if self.compile.graphs else None
        functions = functions_of([self.compile])
        location = self.event.location
        if location and location.function and not location.in_torch and location.function not in functions:
            functions.append(location.function)
        spot = Spot(self.rank.number, index, graph, self.position)
        step = self.step if step is None else step
        return Finding(kind, severity, message, sorted(numbers), step, index, functions, list(details), fix, spot)


def placed_events(analysis: Analysis, *kinds: str) -> Iterator[PlacedEvent]:
    return (placed for placed in _all_events(analysis) if placed.event.kind in kinds)


@once_per_analysis
def _all_events(analysis: Analysis) -> list[PlacedEvent]:
    found = []
    for rank in analysis.trace.ranks.values():
        places = _CompilePlaces(analysis, rank)
        for position, entry in enumerate(rank.compiles):
            found += [PlacedEvent(rank, position, event, places) for event in entry.events]
    return found


@once_per_analysis
def shared_frame_compiles(analysis: Analysis) -> set[Compile]:
    return {entry for rank in analysis.trace.ranks.values() for entry in first_compiles_logged_as_recompiles(rank)}


def ranks_of(events: Iterable[PlacedEvent]) -> set[int]:
    return {placed.rank.number for placed in events}


def with_functions_of(finding: Finding, events: Iterable[PlacedEvent]) -> Finding:
    """For a finding that is about several compiles."""
    functions = dict.fromkeys([*finding.functions, *functions_of(placed.compile for placed in events)])
    return replace(finding, functions=list(functions))


def compiles_checked(analysis: Analysis) -> Results:
    if compiles := sum(len(rank.compiles) for rank in analysis.trace.ranks.values()):
        yield Checked(Topic.COMPILES, f"recompiles, graph breaks and failures in {count(compiles, 'compile')}")
