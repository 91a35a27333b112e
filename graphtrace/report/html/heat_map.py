"""Ranks by steps: where a rank took longer than the others, or ran something else."""

from bisect import bisect_left
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.steps.table import Steps
from graphtrace.report.html.scope import Scope
from graphtrace.report.html.step_data import has_step_times

MOST_ROWS = 48
MOST_COLUMNS = 200


def heat_map(scope: Scope) -> dict[str, Any] | None:
    """A cell that stands for several ranks shows the worst, so that one rank in a thousand stands out."""
    steps = {number: scope.analysis.steps[number] for number in scope.ranks if len(scope.analysis.steps[number])}
    held = scope.steps or range(max(map(len, steps.values()), default=0))
    if len(steps) < 2 or len(held) < 2:
        return None
    numbers = np.array(list(steps))
    ranks_a_row, steps_a_column = -(-len(numbers) // MOST_ROWS), -(-len(held) // MOST_COLUMNS)
    columns = held[::steps_a_column]
    result: dict[str, Any] = {
        "ranks": numbers.tolist(),
        "ranksPerRow": ranks_a_row,
        "steps": [held.start, held.stop],
        "stepsPerColumn": steps_a_column,
        "odd": _odd_cells(scope, steps, held, ranks_a_row, steps_a_column),
    }
    if all(has_step_times(scope.ranks[number], each) for number, each in steps.items()):
        first = next(iter(steps.values()))
        result["usualStep"] = float(np.sort(first.graph_ns + first.between_ns)[len(first) // 2])
        for name, column in (("between", "between_ns"), ("graphs", "graph_ns")):
            means = np.array([_means(getattr(each, column), columns) for each in steps.values()])
            result[name] = _worst(_excess(means), numbers, ranks_a_row)
    return result


def _means(times: NDArray[np.int64], columns: range) -> NDArray[np.float64]:
    """NaN where the rank has no step."""
    edges = np.minimum(np.append(np.array(columns), columns.stop), len(times))
    sums, counts = np.diff(np.append(0, np.cumsum(times))[edges]), np.diff(edges)
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)


def _excess(means: NDArray[np.float64]) -> NDArray[np.int64]:
    """Over the median rank (the lower one, so that two ranks can be compared); -1 where the rank has no step."""
    present = np.count_nonzero(~np.isnan(means), axis=0)
    median = np.sort(means, axis=0)[np.maximum(present - 1, 0) // 2, np.arange(means.shape[1])]
    return np.where(np.isnan(means), -1, np.maximum(means - median, 0)).astype(np.int64)


def _worst(excess: NDArray[np.int64], numbers: NDArray[np.int64], ranks_a_row: int) -> dict[str, Any]:
    firsts = range(0, len(numbers), ranks_a_row)
    worst = np.array([first + excess[first : first + ranks_a_row].argmax(axis=0) for first in firsts])
    return {"excess": np.take_along_axis(excess, worst, 0).tolist(), "rank": numbers[worst].tolist()}


def _odd_cells(
    scope: Scope, steps: dict[int, Steps], held: range, ranks_a_row: int, steps_a_column: int
) -> list[tuple[int, int, int, int]]:
    """(row, column, rank, step), one for each cell that has any."""
    cells = {}
    for position, number in enumerate(steps):
        odd = scope.analysis.odd_steps(number)
        for column, first in enumerate(held[::steps_a_column] if odd else ()):
            at = bisect_left(odd, first)
            if at < len(odd) and odd[at] < min(first + steps_a_column, held.stop):
                cells[position // ranks_a_row, column] = (number, odd[at])
    return [(*cell, *place) for cell, place in cells.items()]
