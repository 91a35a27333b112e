"""Compile events, placed in the order of executions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphtrace._text import base_name, ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.finding import Finding, Spot
from graphtrace.analyze.wording import functions_of
from graphtrace.model import Compile, CompileEvent, Rank


@dataclass
class Occurrence:
    analysis: Analysis
    rank: Rank
    position: int  # in the rank's compiles
    event: CompileEvent

    @property
    def compile(self) -> Compile:
        return self.rank.compiles[self.position]

    @property
    def definition(self) -> tuple[str, str | None, int | None]:
        return definition_of(self.compile)

    @property
    def time_ns(self) -> int:
        return compile_time_ns(self.compile)

    @cached_property
    def index(self) -> int | None:
        """Of the next execution; the number of executions if none followed."""
        executions = self.rank.executions
        start = self.compile.start_ns or self.event.time_ns
        if not executions.timed or start is None:
            return self._first_run()
        # The log's times are cut to the millisecond, in which several graphs can have run.
        end = start + (self.compile.duration_ns or 0)
        return self._first_run() or int(np.searchsorted(executions.start_ns, (start + end) // 2))

    def _first_run(self) -> int | None:
        executions = self.rank.executions
        own = np.array([graph.compile is self.compile for graph in executions.graphs], bool)[executions.graph_index]
        return int(own.argmax()) if own.any() and self.rank.order_source != "pytorch" else None

    @cached_property
    def step(self) -> int | None:
        steps = self.analysis.steps[self.rank.number]
        if steps.marked and self.compile.start_ns is not None:
            middle = self.compile.start_ns + (self.compile.duration_ns or 0) // 2
            step = int(np.searchsorted(steps.start_ns, middle, "right")) - 1
            return step if step >= 0 else None
        if self.index == len(self.rank.executions):
            return self.analysis.step_after(self.rank.number, self.compile)
        return self.analysis.step_at(self.rank.number, self.index)

    def finding(
        self,
        kind: str,
        severity: str,
        message: str,
        numbers: Iterable[int],
        details: list[str],
        fix: str | None,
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
        return Finding(kind, severity, message, sorted(numbers), step, index, functions, details, fix, spot)


def occurrences(analysis: Analysis, *kinds: str) -> Iterator[Occurrence]:
    for rank in analysis.trace.ranks.values():
        for position, entry in enumerate(rank.compiles):
            yield from (Occurrence(analysis, rank, position, event) for event in entry.events if event.kind in kinds)


def definition_of(entry: Compile) -> tuple[str, str | None, int | None]:
    """As `Role.definition`."""
    return entry.function or f"frame {entry.compile_id.frame_id}", base_name(entry.filename), entry.line


def wrapper_guests(rank: Rank) -> set[Compile]:
    """First compiles that are logged as recompiles: PyTorch calls modules and partials through one shared frame."""
    seen: dict[int | None, set[object]] = defaultdict(set)
    guests = set()
    for entry in rank.compiles:
        earlier, definition = seen[entry.compile_id.frame_id], definition_of(entry)
        if earlier and definition not in earlier:
            guests.add(entry)
        earlier.add(definition)
    return {entry for entry in guests if any(event.kind == "recompile" for event in entry.events)}


def compile_time_ns(entry: Compile) -> int:
    """With its backward compile, which comes later."""
    return sum(span.duration_ns or 0 for span in entry.spans) or entry.duration_ns or 0


def on_ranks(analysis: Analysis, numbers: Collection[int]) -> str:
    """With a leading space; empty if it happened everywhere."""
    return "" if len(numbers) == len(analysis.trace.ranks) else f" on {ranks(numbers)} only"
