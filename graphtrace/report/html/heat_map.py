"""Ranks by steps: where a rank took longer than the others, ran something else, or is named by a finding."""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from graphtrace._cores import map_on_cores
from graphtrace.analyze.steps.intervals import Intervals
from graphtrace.analyze.steps.table import LOST, Steps
from graphtrace.analyze.steps.waiting import tells_only_launches, wait_starts
from graphtrace.model import Rank
from graphtrace.report.html.payload.steps import HeatCells, HeatMapData, HeatMark, HeatMeasure
from graphtrace.report.html.scope import Scope
from graphtrace.report.html.stalls import unfinished_step
from graphtrace.report.html.step_data import has_step_times

MOST_ROWS = 48
MOST_COLUMNS = 200
DARKEST_SHARE = 0.5  # of a usual step

Column = NDArray[np.int64]
Times = NDArray[np.float32]  # by rank and step; NaN where the rank has no such step


def heat_map(scope: Scope) -> HeatMapData | None:
    """A cell that stands for several ranks shows the worst, so that one rank in a thousand stands out."""
    steps = {number: scope.analysis.steps[number] for number in scope.ranks if len(scope.analysis.steps[number])}
    named = (finding.step + 1 for finding in scope.findings if finding.step is not None)
    held = scope.steps or range(max([*map(len, steps.values()), *named], default=0))
    if len(steps) < 2 or len(held) < 2:
        return None
    ranks_a_row, steps_a_column = -(-len(steps) // MOST_ROWS), -(-len(held) // MOST_COLUMNS)
    columns, numbers = held[::steps_a_column], np.array(list(steps))
    timed = all(has_step_times(scope.ranks[number], each) for number, each in steps.items())
    excesses = _excesses(scope, steps, held) if timed else {}
    usual, first = scope.analysis.usual_step_time(), next(iter(steps.values()))
    darkest = int(DARKEST_SHARE * (usual.ns if usual else np.median(first.duration_ns)))
    rows = {number: position // ranks_a_row for position, number in enumerate(steps)}
    return {
        "ranks": list(steps),
        "ranksPerRow": ranks_a_row,
        "firstStep": held.start,
        "endStep": held.stop,
        "stepsPerColumn": steps_a_column,
        "marks": list({(mark["row"], mark["column"]): mark for mark in _marks(scope, rows, columns)}.values()),
        "darkest": darkest,
        "cells": [_cells(*each, numbers, columns, ranks_a_row) for each in excesses.items()],
    }


def hottest_ranks(heat: HeatMapData) -> list[int]:
    """Those of its marks, then those of the cells that it shows first, darkest first."""
    cells = [
        pair
        for first in heat["cells"][:1]
        for row in zip(first["excess"], first["rank"], strict=True)
        for pair in zip(*row, strict=True)
    ]
    by_excess = (rank for _, rank in sorted(cells, reverse=True))
    return list(dict.fromkeys([*(mark["rank"] for mark in reversed(heat["marks"])), *by_excess]))


def _excesses(scope: Scope, steps: dict[int, Steps], held: range) -> dict[HeatMeasure, Times]:
    """The first measure is the one that singles out a slow rank, wherever it spends the time."""
    ranks = [scope.ranks[number] for number in steps]
    records_waits = all(_has_collectives(rank) and not tells_only_launches(rank) for rank in ranks)
    names = ("between", "graphs", *(("waiting", "work") if records_waits else ("alone",)))
    # The marks tell of a step in which a rank stopped. Its time so far would only make the others look slow.
    endings = [unfinished_step(scope, rank) for rank in ranks]

    def of_rank(row: int) -> Times:
        own, ending = steps[ranks[row].number], endings[row]
        waiting = _waiting_ns(ranks[row], own) if records_waits else None
        rest = [_in_graphs_without_collectives_ns(own)] if waiting is None else [waiting, own.duration_ns - waiting]
        known = own.pattern != LOST
        known[len(own) if ending is None else ending.row :] = False
        return np.where(known, [own.between_ns, own.graph_ns, *rest], np.nan)[:, held.start : held.stop].astype(
            np.float32
        )

    tables = np.full((len(names), len(ranks), len(held)), np.nan, np.float32)
    for row, found in enumerate(map_on_cores(of_rank, range(len(ranks)))):
        tables[:, row, : found.shape[1]] = found
    times = dict(zip(names, tables, strict=True))
    for name in times.keys() - {"waiting"}:
        times[name] -= _median_rank(times[name])
    parts: dict[HeatMeasure, Times] = {"between": times["between"], "graphs": times["graphs"]}
    if records_waits:
        return {"work": times["work"], "waiting": times["waiting"], **parts}
    return {"anywhere": np.maximum(times["between"], times["alone"], out=times["alone"]), **parts}


def _has_collectives(rank: Rank) -> bool:
    return any(site.collective for site in rank.timeline.sites)


def _waiting_ns(rank: Rank, steps: Steps) -> Column:
    timeline = rank.timeline
    calls, ends = timeline.rows_of("collective"), timeline.start_ns + np.maximum(timeline.duration_ns, 0)
    return Intervals(wait_starts(timeline, ends)[calls], ends[calls]).within(steps.start_ns, steps.end_ns)


def _in_graphs_without_collectives_ns(steps: Steps) -> Column:
    executions = steps.rank.executions
    alone = np.array([not graph.collectives for graph in executions.graphs], bool)[executions.graph_index]
    sums = np.append(0, np.cumsum(np.maximum(executions.duration_ns, 0) * alone))
    spent: Column = sums[steps.end] - sums[steps.first]
    return spent


def _median_rank(times: Times) -> Times:
    """In each step: the lower one, so that two ranks can be compared."""
    present = np.count_nonzero(~np.isnan(times), axis=0)
    medians: Times = np.sort(times, axis=0)[np.maximum(present - 1, 0) // 2, np.arange(times.shape[1])]
    return medians


def _cells(measure: HeatMeasure, excess: Times, numbers: Column, columns: range, ranks_a_row: int) -> HeatCells:
    """The mean over a column's steps, of the worst rank in a row; and the worst of those steps."""
    padding = len(columns) * columns.step - excess.shape[1]
    by_column = np.pad(excess, ((0, 0), (0, padding)), constant_values=np.nan).reshape(len(numbers), len(columns), -1)
    is_known = ~np.isnan(by_column)
    counts = is_known.sum(axis=2)
    means = np.where(counts > 0, np.maximum(np.nansum(by_column, axis=2) / np.maximum(counts, 1), 0), -1)
    firsts = range(0, len(numbers), ranks_a_row)
    worst = np.array([first + means[first : first + ranks_a_row].argmax(axis=0) for first in firsts])
    across = np.arange(len(columns))
    slowest = np.where(is_known[worst, across], by_column[worst, across], -np.inf).argmax(axis=2)
    return {
        "measure": measure,
        "excess": means[worst, across].astype(np.int64).tolist(),
        "rank": numbers[worst].tolist(),
        "step": (np.array(columns) + slowest).tolist(),
    }


def _marks(scope: Scope, rows: dict[int, int], columns: range) -> Iterator[HeatMark]:
    """The most important last."""

    def mark(number: int, step: int, kind: str, severity: str) -> HeatMark:
        column = (step - columns.start) // columns.step
        return {"row": rows[number], "column": column, "rank": number, "step": step, "kind": kind, "severity": severity}

    for number in rows:
        odd = scope.analysis.odd_steps(number)
        for first in columns if odd else ():
            at = bisect_left(odd, first)
            if at < len(odd) and odd[at] < min(first + columns.step, columns.stop):
                yield mark(number, odd[at], "divergence", "error")
    for finding in reversed(scope.findings):
        step, is_about_the_run = finding.step, finding.spot and (finding.spot.compile is None or finding.spot.at_end)
        singles_out = finding.severity != "info" and finding.kind != "divergence" and len(finding.ranks) < len(rows)
        if is_about_the_run and singles_out and step is not None and columns.start <= step < columns.stop:
            yield from (
                mark(number, step, finding.kind, finding.severity) for number in finding.ranks if number in rows
            )
