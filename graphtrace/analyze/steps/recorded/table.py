"""One rank's steps, from the borders of its outline and its own times."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from graphtrace._recomputed import recomputed
from graphtrace.analyze.steps.recorded.borders import Borders
from graphtrace.analyze.steps.recorded.outline import Outline
from graphtrace.analyze.steps.table import Column, StepPlace, Steps


class RecordedSteps(Steps):
    """A step's time ends with its optimizer. It starts where the step before ended, or after an evaluation."""

    def __init__(self, outline: Outline, borders: Borders) -> None:
        super().__init__(outline.rank, borders.layout, borders.source)
        self.borders = borders
        self._outline, self._stretch_rows = outline, np.array(outline.stretch_rows)
        self._reach = outline.reach

    @property
    def timed(self) -> bool:
        return True

    @recomputed
    def whole(self) -> NDArray[np.bool_]:
        whole: NDArray[np.bool_] = self.borders.is_over & ~self.borders.is_lost
        return whole

    @recomputed
    def follows_pause(self) -> NDArray[np.bool_]:
        return np.append(False, self.borders.start[1:] != self.borders.stop[:-1])[: len(self)]

    @recomputed
    def runs_usual_graphs(self) -> NDArray[np.bool_]:
        return self.borders.runs_usual_graphs

    @property
    def _rows(self) -> NDArray[np.intp]:
        return self._outline.rows

    def of_rows(self, rows: NDArray[np.intp]) -> NDArray[np.int32]:
        first, _, end = self._row_borders
        steps = np.searchsorted(first, rows, "right") - 1
        return np.where(rows < np.append(end, 0)[steps], steps, -1).astype(np.int32)

    def place_of_row(self, row: int) -> StepPlace | None:
        step = int(self.of_rows(np.array([row]))[0])
        return None if step < 0 else StepPlace(step, bool(row >= self._row_borders[1][step]))

    def place_at_end(self) -> StepPlace | None:
        if not len(self) or self.borders.precedes_gap[-1]:
            return None
        return StepPlace(len(self) - 1, bool(self.borders.is_over[-1]))

    def step_at_time(self, time_ns: int) -> int | None:
        """What comes between two steps counts as the first."""
        step = int(np.searchsorted(self.start_ns, time_ns, "right")) - 1
        is_in_a_gap = step >= 0 and self.borders.precedes_gap[step] and time_ns > self.end_ns[step]
        return None if step < 0 or is_in_a_gap else step

    @recomputed
    def _row_borders(self) -> tuple[Column, Column, Column]:
        """Where each step's rows begin, where those after its optimizer do, and where they end."""
        borders, timeline = self.borders, self.rank.timeline
        rows = np.append(self._rows, len(timeline))
        first = np.where(borders.follows_gap, self._stretch_rows[borders.first_stretch], rows[borders.opening])
        last_start = timeline.start_ns[rows[np.maximum(borders.after - 1, 0)]] if len(self._rows) else self.start_ns
        over_ns = np.maximum(self._moments(2 * borders.after - 1), last_start + 1)
        after = np.where(borders.is_over, np.searchsorted(timeline.start_ns, over_ns), len(timeline))
        first[1:] = np.where(borders.opens_unseen[1:], np.minimum(first[1:], after[:-1]), first[1:])
        first[:1] = np.minimum(first[:1], np.searchsorted(timeline.start_ns, self.start_ns[:1]))
        end = np.minimum(np.append(first[1:], len(timeline))[: len(self)], self._stretch_rows[borders.last_stretch + 1])
        return first, after, end

    @recomputed
    def _times(self) -> tuple[Column, Column]:
        start, stop = self._moments(np.stack([self.borders.start, self.borders.stop]))
        start = np.maximum.accumulate(self._with_their_compiles(start))
        return start, np.maximum(stop, start)

    @property
    def _is_seen(self) -> NDArray[np.bool_]:
        return self.borders.is_seen

    def _moments(self, moments: Column) -> Column:
        timeline = self.rank.timeline
        if not len(self._rows):
            return np.zeros_like(moments)
        is_start = (moments & 1 == 0) & (moments < 2 * len(self._rows))
        rows = self._rows.take(moments >> 1, mode="clip")
        times: Column = timeline.start_ns[rows] + np.maximum(timeline.duration_ns[rows], 0) * ~is_start
        if self._reach:
            # What lies inside an optimizer's step ends before it.
            last_inside, updates = np.array([(end - 1, position) for position, end in self._reach.items()]).T
            outer = self._rows[updates[np.searchsorted(last_inside, moments >> 1).clip(max=len(updates) - 1)]]
            closes_one = np.isin(moments >> 1, last_inside) & ~is_start
            times = np.where(closes_one, timeline.start_ns[outer] + timeline.duration_ns[outer], times)
        return times

    def _with_their_compiles(self, start_ns: Column) -> Column:
        """A step that opens with a graph began when that graph's compile did."""
        borders = self.borders
        compiles = np.sort([entry.start_ns for entry in self.rank.compiles if entry.start_ns is not None])
        opens_late = np.flatnonzero((borders.start % 2 == 0) & ~borders.follows_gap & (self.end > self.first))
        if not len(compiles) or not len(opens_late):
            return start_ns
        steps = opens_late[self.rank.executions.start_ns[self.first[opens_late]] == start_ns[opens_late]]
        idle_since = np.where(borders.start[steps] > 0, self._moments(borders.start[steps] - 1), 0)
        earliest = np.append(compiles, start_ns.max())[np.searchsorted(compiles, idle_since)]
        start_ns[steps] = np.minimum(start_ns[steps], earliest)
        return start_ns
