"""Where a rank's steps lie on both axes, and where the time of each went."""

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.steps.breakdown.occupation import Occupation
from graphtrace.analyze.steps.table import Steps
from graphtrace.model import Rank
from graphtrace.report.html.blobs import Blobs
from graphtrace.report.html.order_columns import OrderColumns
from graphtrace.report.html.payload.lane import LaneStepsData, StepTimesData
from graphtrace.report.html.scope import Scope, Window
from graphtrace.report.html.stalls import unfinished_step
from graphtrace.report.html.step_data import has_step_times

STEP_ROWS_BUDGET = 3_000_000
MOST_STEP_ROWS_A_RANK = 100_000
# Past so many events in a run, only its leading ranks have their steps split by kind of event.
MOST_SPLIT_EVENTS = 2_000_000

Column = NDArray[np.int64]
_BY_EVENTS = ("graph", "loader", "optimizer", "wait", "compile")


class LaneSteps:
    def __init__(self, scope: Scope, blobs: Blobs, columns: OrderColumns) -> None:
        self._scope, self._blobs, self._columns = scope, blobs, columns
        steps = [len(scope.window(rank).steps) for rank in scope.ranks.values()]
        self.stride = max(1, -(-sum(steps) // STEP_ROWS_BUDGET), -(-max(steps, default=0) // MOST_STEP_ROWS_A_RANK))
        self._splits_all = sum(len(rank.timeline) for rank in scope.ranks.values()) <= MOST_SPLIT_EVENTS

    def of(self, rank: Rank, origin: int, tick: int, silent_until: int | None) -> LaneStepsData | None:
        window, steps = self._scope.window(rank), self._scope.analysis.steps[rank.number]
        if not window.steps:
            return None
        held = slice(window.steps.start, window.steps.stop)
        ending = unfinished_step(self._scope, rank)
        adds_a_step = ending is not None and ending.row == len(steps)
        bounds = np.append(steps.first[held], [steps.end[held][-1]] * (1 + adds_a_step))
        columns = self._columns.of_steps(rank.number, held.start, bounds)
        stopped = ending and (ending.until_ns if silent_until is None else origin + silent_until, adds_a_step)
        return {
            "first": held.start,
            "bounds": self._blobs.add_columns(
                np.diff(bounds - window.indexes.start, prepend=0), np.diff(columns, prepend=0)
            ),
            "numbers": self._numbers(rank, window),
            "times": self._times(rank, held, stopped, origin, tick) if has_step_times(rank, steps) else None,
            "unfinished": None if ending is None else "after" if ending.place.after else "at",
        }

    def _numbers(self, rank: Rank, window: Window) -> str:
        column = self._scope.analysis.step_column(rank.number)[window.indexes.start : window.indexes.stop]
        changes = np.flatnonzero(np.append(True, column[1:] != column[:-1])[: len(column)])
        return self._blobs.add_columns(np.diff(changes, prepend=0), np.diff(column[changes], prepend=0))

    def _times(
        self, rank: Rank, held: slice, stopped: tuple[int, bool] | None, origin: int, tick: int
    ) -> StepTimesData:
        steps = self._scope.analysis.steps[rank.number]
        is_split = len(rank.timeline) > len(rank.executions) and (self._splits_all or rank in self._scope.leading)
        starts, parts = steps.start_ns[held], _parts(steps, is_split)[:, held]
        if stopped:
            (until, adds_a_step), end = stopped, steps.end_ns[-1]
            if adds_a_step:
                starts, parts = np.append(starts, end), np.pad(parts, ((0, 0), (0, 1)))
            parts[-1, -1] = max(until - end, 0)
        rows = np.arange(0, len(starts), self.stride)
        starts, ticks = starts[rows], np.add.reduceat(parts, rows, axis=1) // tick
        slack = np.diff((starts - starts[0]) // tick, prepend=0) - np.append(0, ticks.sum(axis=0)[:-1])
        return {
            "columns": self._blobs.add_columns(slack, *ticks),
            "start": int(starts[0]) - origin,
            "stride": self.stride,
        }


def _parts(steps: Steps, by_events: bool) -> Column:
    """A line for each part that `StepTimesData` lists."""
    nothing = np.zeros(len(steps), np.int64)
    spent = [steps.graph_ns, nothing, nothing, nothing, steps.compile_ns]
    if by_events:
        occupation = Occupation(steps.rank)
        spent = [occupation.of_kind(kind).within(steps.start_ns, steps.end_ns) for kind in _BY_EVENTS]
    return np.array([*spent, steps.end_ns - steps.start_ns - np.sum(spent, axis=0), nothing])
