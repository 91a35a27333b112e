"""Who is odd where orders differ: the minority; else the side further from the usual step; else no one."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphtrace.analyze import thresholds
from graphtrace.analyze.ranks.programs import Alignment, Program
from graphtrace.analyze.steps.alphabet import without
from graphtrace.analyze.steps.usual_step import distance_from_usual
from graphtrace.model import Graph, Rank

_MOST_GRAPHS = 2000
_MOST_STEP_PATTERNS = 16


@dataclass(eq=False)
class Side:
    """Ranks that did the same at a difference. The positions are those of its first member."""

    members: list[Alignment]
    start: int
    end: int

    @cached_property
    def numbers(self) -> list[int]:
        return sorted(number for member in self.members for number in member.order.numbers)

    @property
    def size(self) -> int:
        return sum(len(member.order.ranks) for member in self.members)

    @property
    def rank(self) -> Rank:
        return self.members[0].order.whole_rank

    @property
    def text(self) -> str:
        return self.members[0].order.whole_text[self.start : self.end]

    def graphs(self, letters: Counter[str] | None = None) -> list[Graph]:
        """What it ran there, or only these letters of it."""
        executions, left = self.rank.executions, Counter(self.text) if letters is None else letters.copy()
        found = []
        for index, letter in enumerate(self.text[:_MOST_GRAPHS], self.start):
            if left[letter] > 0:
                left[letter] -= 1
                found.append(executions.graphs[executions.graph_index[index]])
        return found


class Blame:
    def __init__(self, program: Program) -> None:
        # Graphs that some ranks never run are a difference of their own, and must not tip another one.
        self._one_sided = program.one_sided_letters
        self._whole_steps: dict[Alignment, set[str]] = {}

    def side_in_the_right(self, sides: list[Side], step: int | None) -> Side | None:
        largest = max(sides, key=lambda side: side.size)
        if 2 * largest.size > sum(side.size for side in sides):
            return largest
        # A step that every side has run is usual too, such as one that ends in an evaluation.
        usual_steps = set.intersection(*(self._steps_of(side.members[0]) for side in sides))
        if step is None or not usual_steps:
            return None
        distances = [self._distance(side.members[0], step, usual_steps) for side in sides]
        nearest = [side for side, distance in zip(sides, distances, strict=True) if distance == min(distances)]
        if len(nearest) > 1 and min(distances) == 0:
            nearest = [side for side in nearest if _on_schedule(side.members[0], step)]
        return nearest[0] if len(nearest) == 1 else None

    def _steps_of(self, member: Alignment) -> set[str]:
        """Its commonest steps, but not one that was cut short."""
        if member not in self._whole_steps:
            layout = member.layout
            _, examples = np.unique(layout.pattern[: len(layout) - (not member.order.finished)], return_index=True)
            texts = map(layout.text, examples[:_MOST_STEP_PATTERNS].tolist())
            self._whole_steps[member] = {without(text, self._one_sided) for text in texts}
        return self._whole_steps[member]

    def _distance(self, member: Alignment, step: int, usual_steps: set[str]) -> int:
        layout = member.layout
        text = without(layout.text(step), self._one_sided) if step < len(layout) else ""
        cut_short = step >= len(layout) - 1 and not member.order.finished
        return min(distance_from_usual(text, usual[: len(text)] if cut_short else usual) for usual in usual_steps)


def _on_schedule(member: Alignment, step: int) -> bool:
    """Whether it ran this kind of step at a fixed interval, as a periodic evaluation is."""
    layout = member.layout
    steps = np.flatnonzero(np.isin(layout.pattern, layout.pattern[step : step + 1]))
    intervals = set(np.diff(steps).tolist())
    return len(steps) >= thresholds.FEWEST_SCHEDULED_STEPS and len(intervals) == 1 and intervals != {1}
