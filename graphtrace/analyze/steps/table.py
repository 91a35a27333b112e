"""A rank's steps, as columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from graphtrace.model import NO_TIME, Rank

Column = NDArray[np.int64]


class StepLayout:
    """An order cut into steps. Ranks with the same order share one."""

    def __init__(self, order: str, starts: Sequence[int] | Column) -> None:
        self.order = order
        self.first: Column = np.asarray(starts, np.int64)
        self.end: Column = np.append(self.first[1:], len(order))[: len(self.first)]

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
        texts = [self.order[first:end] for first, end in zip(self.first.tolist(), self.end.tolist(), strict=True)]
        ranked = sorted(Counter(texts).items(), key=lambda item: (not item[0], -item[1]))
        numbers = {text: number for number, (text, _) in enumerate(ranked)}
        return np.fromiter(map(numbers.__getitem__, texts), np.int64, len(texts))

    @cached_property
    def frequency(self) -> Column:
        """How many steps follow each pattern."""
        return np.bincount(self.pattern)

    @property
    def usual(self) -> int | None:
        return int(np.argmin(self.pattern)) if len(self) else None


@dataclass(eq=False)
class Steps:
    """One row a step. A step's time starts where the step before ended, so it includes its own data loading."""

    _rank: Rank
    _layout: StepLayout
    _marks_ns: list[int] | None = None  # the time of each step's start and of the last one's end; NO_TIME if unmarked

    def __len__(self) -> int:
        return len(self._layout)

    @property
    def first(self) -> Column:
        """The index of each step's first execution."""
        return self._layout.first

    @property
    def end(self) -> Column:
        """One past each step's last execution; equal to `first` where no graph ran."""
        return self._layout.end

    @property
    def pattern(self) -> Column:
        """Equal for steps that ran the same functions and directions in the same order; 0 is the usual step."""
        return self._layout.pattern

    @property
    def usual(self) -> int | None:
        """The first step that follows the usual pattern."""
        return self._layout.usual

    @property
    def warm_up(self) -> int:
        """How many executions came before step 0."""
        return int(self.first[0]) if len(self) else len(self._rank.executions)

    @property
    def marked(self) -> bool:
        """Whether the boundaries come from `graphtrace.step()`."""
        return self._marks_ns is not None

    @cached_property
    def timed(self) -> bool:
        """If not, the time columns hold -1."""
        executions = self._rank.executions
        return executions.timed or (self.marked and not len(executions))

    @property
    def start_ns(self) -> Column:
        return self._edges[:-1]

    @property
    def duration_ns(self) -> Column:
        return np.diff(self._edges) if self.timed else self._unknown

    @cached_property
    def graph_ns(self) -> Column:
        """Time that nested or concurrent executions share counts once."""
        if not self.timed:
            return self._unknown
        executions = self._rank.executions
        total = np.append(0, np.cumsum(_new_time(executions.start_ns, executions.duration_ns)))
        spent: Column = np.minimum(total[self.end] - total[self.first], self.duration_ns)
        return spent

    @cached_property
    def compile_ns(self) -> Column:
        if not self.timed:
            return self._unknown
        spans = sorted((s.start_ns, s.duration_ns or 0) for entry in self._rank.compiles for s in entry.spans)
        starts, durations = np.array([(0, 0), *spans], np.int64).T
        fresh = _new_time(starts, durations)
        last = np.searchsorted(starts, self._edges, "right") - 1
        unspent = np.clip(np.maximum.accumulate(starts + durations)[last] - self._edges, 0, None)
        return np.clip(np.diff(np.cumsum(fresh)[last] - unspent), 0, self.duration_ns - self.graph_ns)

    @property
    def between_ns(self) -> Column:
        return self.duration_ns - self.graph_ns - self.compile_ns if self.timed else self._unknown

    @property
    def _unknown(self) -> Column:
        return np.full(len(self), NO_TIME, np.int64)

    @cached_property
    def _edges(self) -> Column:
        executions = self._rank.executions
        edges = np.full(len(self) + 1, NO_TIME, np.int64)
        if executions.timed and len(self):
            ends = np.maximum.accumulate(executions.start_ns + np.maximum(executions.duration_ns, 0))
            edges = np.append(self._opening_ns(), ends)[np.append(self.first, len(executions))]
        if self._marks_ns is not None:
            marks = np.array(self._marks_ns, np.int64)
            edges = np.where(marks == NO_TIME, edges, marks)
            edges[0] = edges[0] if edges[0] != NO_TIME else edges[1]
        return np.maximum.accumulate(edges)

    def _opening_ns(self) -> int:
        compiles = (entry.start_ns for entry in self._rank.compiles if entry.start_ns is not None)
        return min([int(self._rank.executions.start_ns[0]), *compiles])


def _new_time(starts: Column, durations: Column) -> Column:
    """How much of each interval no earlier one covers."""
    ends = starts + np.maximum(durations, 0)
    covered_to = np.append(0, np.maximum.accumulate(ends))[:-1]
    fresh: Column = np.clip(ends - np.maximum(starts, covered_to), 0, None)
    return fresh


def marked_steps(rank: Rank, order: str) -> Steps:
    """`graphtrace.step()` is a boundary: scripts call it at the top of their loop, or at the bottom."""
    indexes = [mark.index for mark in rank.step_marks]
    times = [mark.time_ns for mark in rank.step_marks]
    before, after = order[: indexes[0]], order[indexes[-1] :]
    if len(indexes) > 1:
        pieces = Counter(order[first:end] for first, end in pairwise(indexes))
        usual = pieces.most_common(1)[0][0]
        ends_on_whole_step = bool(rank.ended and after) and after in pieces
        at_bottom = bool(before) and set(before) >= set(usual) and not ends_on_whole_step
    else:
        at_bottom = bool(before)
    if at_bottom:
        indexes, times = [0, *indexes], [NO_TIME, *times]
    if at_bottom and rank.ended is not False and not (after and rank.processes and rank.processes[0].error):
        return Steps(rank, StepLayout(order, indexes[:-1]), times)
    return Steps(rank, StepLayout(order, indexes), [*times, NO_TIME])
