"""The pieces of an outline, gathered into a row for each step."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.steps.alphabet import letter_codes
from graphtrace.analyze.steps.recorded.cut import Piece
from graphtrace.analyze.steps.recorded.outline import GRAPHS, Outline
from graphtrace.analyze.steps.table import Column, Source, StepLayout

_MOST_LOST_STEPS = 10_000_000


class Borders:
    """Columns as in `Piece`, shared by the ranks with this outline. A step that a gap took whole is empty."""

    def __init__(self, source: Source, pieces: list[Piece], outline: Outline, order: str, finished: bool) -> None:
        self.source = source
        table = np.array(pieces, np.int64).reshape(-1, len(Piece._fields))
        steps = table[:, 0]
        # Counts come from the trace, and a damaged one can run backwards or ask for any amount of memory.
        is_sound = (steps >= np.maximum.accumulate(steps)) & (steps >= 0) & (steps < len(steps) + _MOST_LOST_STEPS)
        step, stretch, opening, after, aside, end, start, stop, is_over, opens_unseen = table[is_sound].T
        every = np.arange(step[-1] + 1 if len(step) else 0)
        first, last = np.searchsorted(step, every), np.searchsorted(step, every, "right") - 1
        self.is_seen: NDArray[np.bool_] = first <= last
        self.opening: Column = opening[first]
        self.after, self.aside, self.end = (np.where(self.is_seen, x[last], self.opening) for x in (after, aside, end))
        self.start: Column = start[first]
        self.stop: Column = np.where(self.is_seen, stop[last], self.start)
        self.first_stretch: Column = stretch[first]
        self.last_stretch: Column = stretch[last]
        self.follows_gap = (np.diff(stretch, prepend=0) > 0)[first]
        self.precedes_gap = (np.diff(stretch, append=len(outline.stretches) - 1) > 0)[last]
        self.is_lost = ~self.is_seen | self.follows_gap | (first < last)
        self.is_over = is_over[last].astype(bool) & self.is_seen
        self.opens_unseen = opens_unseen[first].astype(bool) & ~self.is_lost
        self.may_go_on = self.precedes_gap | ((every == len(every) - 1) & (not finished))
        is_graph = np.isin(letter_codes(outline.text), list(map(ord, outline.used(*GRAPHS))))
        executions = np.append(0, np.cumsum(is_graph))
        lacks_its_end = self.precedes_gap & ~self.is_over & (every < len(every) - 1)
        self.layout = StepLayout(order, executions[self.opening], executions[self.end], self.is_lost | lacks_its_end)
        self.first_aside: Column = executions[self.aside]  # as an index of executions

    @cached_property
    def runs_usual_graphs(self) -> NDArray[np.bool_]:
        """Within the step's time."""
        usual: NDArray[np.bool_] = StepLayout(self.layout.order, self.layout.first, self.first_aside).pattern == 0
        return usual

    @cached_property
    def key(self) -> tuple[object, ...]:
        """Equal where steps hold the same executions, whatever else differs."""
        columns = self.layout.first, self.layout.end, self.first_aside, self.is_lost, self.may_go_on
        return self.source, self.layout.order, *(column.tobytes() for column in columns)
