"""A rank's steps, as columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphtrace._recomputed import recomputed
from graphtrace._text import count
from graphtrace.model import NO_TIME, Rank

Column = NDArray[np.int64]

LOST = -1  # the pattern of a step of which a gap took a part


class Source(Enum):
    """What the borders of steps come from, best first."""

    MARKS = "step()"
    OPTIMIZER = "optimizer"
    LOADER = "loader"
    ORDER = "order"


class StepCount(NamedTuple):
    steps: int
    source: Source
    is_exact: bool  # else a gap may hide more

    def __str__(self) -> str:
        return f"{'' if self.is_exact else 'at least '}{count(self.steps, 'step')} ({self.source.value})"


class StepPlace(NamedTuple):
    step: int
    after: bool  # the step was over, and the next had not opened

    def __str__(self) -> str:
        return f"{'after' if self.after else 'at'} step {self.step}"


class StepLayout:
    """An order cut into steps. Ranks with the same order share one."""

    def __init__(
        self,
        order: str,
        starts: Sequence[int] | Column,
        ends: Column | None = None,
        is_lost: NDArray[np.bool_] | None = None,
    ) -> None:
        self.order = order
        self.first: Column = np.asarray(starts, np.int64)
        self.end: Column = np.append(self.first[1:], len(order))[: len(self.first)] if ends is None else ends
        self.is_lost = np.zeros(len(self.first), bool) if is_lost is None else is_lost

    def __len__(self) -> int:
        return len(self.first)

    def text(self, step: int) -> str:
        return self.order[self.first[step] : self.end[step]]

    def step_of(self, index: int) -> int | None:
        step = int(np.searchsorted(self.first, index, "right")) - 1
        return None if step < 0 else step

    @cached_property
    def pattern(self) -> Column:
        """Numbered from the commonest, but a step without graphs is never the usual one while there is another."""
        kept = ~self.is_lost
        spans = zip(self.first[kept].tolist(), self.end[kept].tolist(), strict=True)
        texts = [self.order[first:end] for first, end in spans]
        ranked = sorted(Counter(texts).items(), key=lambda item: (not item[0], -item[1]))
        numbers = {text: number for number, (text, _) in enumerate(ranked)}
        pattern = np.full(len(self), LOST, np.int64)
        pattern[kept] = np.fromiter(map(numbers.__getitem__, texts), np.int64, len(texts))
        return pattern

    @cached_property
    def usual(self) -> int | None:
        return None if self.is_lost.all() else int(np.argmax(self.pattern == 0))


class Steps:
    """One row a step. A step's time starts where the step before ended, so it includes its own data loading."""

    def __init__(self, rank: Rank, layout: StepLayout, source: Source = Source.ORDER) -> None:
        self.rank = rank  # whose executions `first` and `end` count
        self.layout = layout
        self.source = source

    def __len__(self) -> int:
        return len(self.layout)

    @property
    def first(self) -> Column:
        """The index of each step's first execution."""
        return self.layout.first

    @property
    def end(self) -> Column:
        """One past each step's last execution; equal to `first` where no graph ran."""
        return self.layout.end

    @property
    def pattern(self) -> Column:
        """Equal for steps that ran the same functions and directions in the same order; 0 is the usual step."""
        return self.layout.pattern

    @property
    def usual(self) -> int | None:
        """The first step that follows the usual pattern."""
        return self.layout.usual

    @property
    def warm_up(self) -> int:
        """How many executions came before step 0."""
        if not len(self):
            return len(self.rank.executions)
        return int(self.first[0]) if self.pattern[0] != LOST else 0

    @property
    def marked(self) -> bool:
        return self.source is Source.MARKS

    @recomputed
    def whole(self) -> NDArray[np.bool_]:
        """False where the rank was stopped in the step, or a gap took some of it."""
        return np.arange(len(self)) < len(self) - (self.rank.ended is False)

    @recomputed
    def follows_pause(self) -> NDArray[np.bool_]:
        """Whether something that is in no step's time came just before, such as an evaluation."""
        return np.zeros(len(self), bool)

    @recomputed
    def runs_usual_graphs(self) -> NDArray[np.bool_]:
        """Within the step's time."""
        usual: NDArray[np.bool_] = self.pattern == 0
        return usual

    @property
    def timed(self) -> bool:
        """If not, the time columns hold -1."""
        return self.rank.executions.timed

    @property
    def start_ns(self) -> Column:
        return self._times[0]

    @property
    def end_ns(self) -> Column:
        return self._times[1]

    @recomputed
    def duration_ns(self) -> Column:
        """-1 for a step that a gap took whole, whose parts are 0."""
        return np.where(self._is_seen, self.end_ns - self.start_ns, NO_TIME) if self.timed else self._unknown

    @recomputed
    def graph_ns(self) -> Column:
        """Time that nested or concurrent executions share counts once."""
        executions = self.rank.executions
        return self._time_in(executions.start_ns, executions.duration_ns) if self.timed else self._unknown

    @recomputed
    def compile_ns(self) -> Column:
        if not self.timed:
            return self._unknown
        spans = sorted((s.start_ns, s.duration_ns or 0) for entry in self.rank.compiles for s in entry.spans)
        starts, durations = np.array(spans, np.int64).reshape(-1, 2).T
        spent = self._time_in(starts, durations)
        # Most runs stop compiling early, so few executions can overlap a compile.
        early = slice(int(self.end[spent > 0].max(initial=0)))
        in_graphs = self._time_in(self.rank.executions.start_ns[early], self.rank.executions.duration_ns[early])
        compiling: Column = np.minimum(spent, self.end_ns - self.start_ns - in_graphs)
        return compiling

    @property
    def between_ns(self) -> Column:
        return self.end_ns - self.start_ns - self.graph_ns - self.compile_ns if self.timed else self._unknown

    @property
    def _unknown(self) -> Column:
        return np.full(len(self), NO_TIME, np.int64)

    @property
    def _is_seen(self) -> NDArray[np.bool_]:
        return np.ones(len(self), bool)

    @recomputed
    def _times(self) -> tuple[Column, Column]:
        executions = self.rank.executions
        if not (self.timed and len(self)):
            return self._unknown, self._unknown
        compiles = (entry.start_ns for entry in self.rank.compiles if entry.start_ns is not None)
        opening = min([int(executions.start_ns[0]), *compiles])
        ends = np.append(opening, executions.start_ns + np.maximum(executions.duration_ns, 0))
        if (ends[1:] < ends[:-1]).any():  # far quicker to rule out than to mend
            ends = np.maximum.accumulate(ends)
        return ends[self.first], ends[self.end]

    def _time_in(self, starts: Column, durations: Column) -> Column:
        """How much of each step these intervals cover."""
        starts, ends = np.append(0, starts), np.append(0, starts + np.maximum(durations, 0))
        covered_to = np.maximum.accumulate(ends)
        total = np.cumsum(np.clip(ends - np.maximum(starts, np.append(0, covered_to[:-1])), 0, None))

        def covered_before(times: Column) -> Column:
            last = np.searchsorted(starts, times, "right") - 1
            covered: Column = total[last] - np.clip(covered_to[last] - times, 0, None)
            return covered

        # Compiles reach only the first few steps, as a rule.
        spent, reached = np.zeros(len(self), np.int64), slice(int(self.start_ns.searchsorted(covered_to[-1])))
        spent[reached] = np.maximum(covered_before(self.end_ns[reached]) - covered_before(self.start_ns[reached]), 0)
        return spent
