"""Ranks by steps: where a rank took longer than the others, or ran something else."""

from bisect import bisect_left
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.steps.table import LOST, Steps
from graphtrace.report.html.payload.steps import HeatCells, HeatMapData, HeatTimes, OddCell
from graphtrace.report.html.scope import Scope
from graphtrace.report.html.step_data import has_step_times

MOST_ROWS = 48
MOST_COLUMNS = 200


def heat_map(scope: Scope) -> HeatMapData | None:
    """A cell that stands for several ranks shows the worst, so that one rank in a thousand stands out."""
    steps = {number: scope.analysis.steps[number] for number in scope.ranks if len(scope.analysis.steps[number])}
    held = scope.steps or range(max(map(len, steps.values()), default=0))
    if len(steps) < 2 or len(held) < 2:
        return None
    ranks_a_row, steps_a_column = -(-len(steps) // MOST_ROWS), -(-len(held) // MOST_COLUMNS)
    timed = all(has_step_times(scope.ranks[number], each) for number, each in steps.items())
    return {
        "ranks": list(steps),
        "ranksPerRow": ranks_a_row,
        "firstStep": held.start,
        "endStep": held.stop,
        "stepsPerColumn": steps_a_column,
        "odd": _odd_cells(scope, steps, held, ranks_a_row, steps_a_column),
        "times": _times(steps, held[::steps_a_column], ranks_a_row) if timed else None,
    }


def _times(steps: dict[int, Steps], columns: range, ranks_a_row: int) -> HeatTimes:
    def cells(times: Iterable[NDArray[np.int64]]) -> HeatCells:
        known = (each.pattern != LOST for each in steps.values())
        means = np.array([_means(*pair, columns) for pair in zip(times, known, strict=True)])
        return _worst(_excess(means), np.array(list(steps)), ranks_a_row)

    first = next(iter(steps.values()))
    busy = (first.graph_ns + first.between_ns)[first.duration_ns >= 0]
    return {
        "usualStep": int(np.sort(busy)[len(busy) // 2]),
        "between": cells(each.between_ns for each in steps.values()),
        "graphs": cells(each.graph_ns for each in steps.values()),
    }


def _means(times: NDArray[np.int64], known: NDArray[np.bool_], columns: range) -> NDArray[np.float64]:
    """NaN where the rank has no step that is known."""
    edges = np.minimum(np.append(np.array(columns), columns.stop), len(times))
    sums, counts = (np.diff(np.append(0, np.cumsum(column))[edges]) for column in (times * known, known))
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)


def _excess(means: NDArray[np.float64]) -> NDArray[np.int64]:
    """Over the median rank (the lower one, so that two ranks can be compared); -1 where the rank has no step."""
    present = np.count_nonzero(~np.isnan(means), axis=0)
    median = np.sort(means, axis=0)[np.maximum(present - 1, 0) // 2, np.arange(means.shape[1])]
    return np.where(np.isnan(means), -1, np.maximum(means - median, 0)).astype(np.int64)


def _worst(excess: NDArray[np.int64], numbers: NDArray[np.int64], ranks_a_row: int) -> HeatCells:
    firsts = range(0, len(numbers), ranks_a_row)
    worst = np.array([first + excess[first : first + ranks_a_row].argmax(axis=0) for first in firsts])
    return {"excess": np.take_along_axis(excess, worst, 0).tolist(), "rank": numbers[worst].tolist()}


def _odd_cells(
    scope: Scope, steps: dict[int, Steps], held: range, ranks_a_row: int, steps_a_column: int
) -> list[OddCell]:
    cells: dict[tuple[int, int], OddCell] = {}
    for position, number in enumerate(steps):
        row = position // ranks_a_row
        odd = scope.analysis.odd_steps(number)
        for column, first in enumerate(held[::steps_a_column] if odd else ()):
            at = bisect_left(odd, first)
            if at < len(odd) and odd[at] < min(first + steps_a_column, held.stop):
                cells[row, column] = {"row": row, "column": column, "rank": number, "step": odd[at]}
    return list(cells.values())
