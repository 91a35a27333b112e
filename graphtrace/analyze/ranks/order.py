"""One order of executions, and the steps that it suggests by itself."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphtrace.analyze.graphs.compiles import fell_back_to_eager
from graphtrace.analyze.steps.alphabet import Alphabet, letter_codes, without
from graphtrace.analyze.steps.cut import StepCutter
from graphtrace.analyze.steps.recorded.table import RecordedSteps
from graphtrace.analyze.steps.table import Source, StepLayout
from graphtrace.analyze.steps.usual_step import distance_from_usual, usual_step
from graphtrace.model import Rank


@dataclass(eq=False)
class Order:
    """One order of functions and directions, and the ranks that ran it."""

    text: str
    alphabet: Alphabet
    ranks: list[Rank]
    ends_at_a_gap: bool
    recorded: RecordedSteps | None = None  # of its first rank, if facts give them; they go on past gaps

    @property
    def numbers(self) -> list[int]:
        return [rank.number for rank in self.ranks]

    @property
    def whole_rank(self) -> Rank:
        """Its first rank, as far as steps are known."""
        return self.ranks[0] if self.recorded is None else self.recorded.rank

    @property
    def whole_text(self) -> str:
        return self.text if self.recorded is None else self.recorded.layout.order

    @property
    def source(self) -> Source:
        return Source.ORDER if self.recorded is None else self.recorded.source

    @property
    def marked(self) -> bool:
        """Whether its steps are recorded, and so not to be inferred."""
        return self.recorded is not None

    @cached_property
    def finished(self) -> bool:
        return any(ran_to_end(rank) for rank in self.ranks)

    @cached_property
    def sends_or_receives(self) -> bool:
        """As the stages of a pipeline do."""
        return any(
            site.collective and site.collective.op in ("send", "recv") for site in self.whole_rank.timeline.sites
        )

    @cached_property
    def counts(self) -> dict[str, int]:
        counts = np.bincount(letter_codes(self.text))
        return {chr(code): int(counts[code]) for code in np.flatnonzero(counts).tolist()}

    @cached_property
    def _warm_up(self) -> int:
        """The executions before a lone optimizer step that was followed by inference, and so gave no steps."""
        timeline = self.ranks[0].timeline
        before = timeline.executions_before(timeline.rows_of("optimizer")[:1]).tolist()
        return before[0] if before and not self.marked and before[0] < len(self.text) else 0

    @cached_property
    def cutter(self) -> StepCutter:
        fell_back = any(map(fell_back_to_eager, self.ranks))
        usual = self.layout.text(self.layout.usual) if self.marked and self.layout.usual is not None else ""
        return StepCutter(
            usual or usual_step(self.text[self._warm_up :], self.alphabet, self.finished), self.alphabet, fell_back
        )

    @property
    def usual_step(self) -> str:
        return self.cutter.usual

    @cached_property
    def layout(self) -> StepLayout:
        """As this order alone suggests."""
        if self.recorded is None:
            return StepLayout(
                self.text, self._warm_up + np.array(self.cutter.starts(self.text[self._warm_up :]), np.int64)
            )
        layout = self.recorded.layout
        if not self.ends_at_a_gap:
            return layout
        return StepLayout(self.text, layout.first[(layout.first < len(self.text)) & ~self.recorded.borders.is_lost])

    def step_of(self, index: int) -> int | None:
        return (self.layout if self.recorded is None else self.recorded.layout).step_of(index)

    def irregularity(self, unshared: set[str]) -> tuple[float, int]:
        """The number of odd steps, then how odd. A warm-up and graphs that only some ranks run count for little."""
        layout, usual = self.layout, without(self.usual_step, unshared)
        _, examples, counts = np.unique(layout.pattern, return_index=True, return_counts=True)
        odd = distance = 0
        for step, count in zip(examples.tolist(), counts.tolist(), strict=True):
            text = without(layout.text(step), unshared)
            cut_short = step == len(layout) - 1 and not self.finished and usual.startswith(text)
            if text != usual and not cut_short:
                odd, distance = odd + count, distance + count * distance_from_usual(text, usual)
        warms_up = not len(layout) or bool(layout.first[0])
        return odd + 0.4 * warms_up + 0.2 * (not unshared.isdisjoint(self.counts)), distance


def ran_to_end(rank: Rank) -> bool:
    return rank.ended is not False and not uncaught_error(rank)


def uncaught_error(rank: Rank) -> str | None:
    """The type of the exception that ended it."""
    return rank.processes[0].error if rank.processes else None


def order_is_reliable(rank: Rank) -> bool:
    """PyTorch's own record of the order names the wrong compile, or none, after a cache hit.

    A profile can begin and end anywhere, and on each rank elsewhere.
    """
    if rank.order_source != "pytorch":
        return rank.order_source != "profile"
    hits = any(entry.cache in ("hit", "mixed") for entry in rank.compiles)
    return not hits and all(graph.compile_id for graph in rank.executions.graphs)
