"""The ranks whose steps became slower and stayed so."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from graphtrace._cores import map_on_cores
from graphtrace.analyze.analysis import Analysis, once_per_analysis
from graphtrace.analyze.evidence.slowdowns.rise import Rise, find_rise
from graphtrace.analyze.steps.breakdown.step_time import StepTimer
from graphtrace.analyze.steps.table import Source, Steps

# Steps. A loader with n workers that falls behind makes every nth step slow, which shows only in the means of blocks.
_BLOCK_SIZES = (1, 4, 16)


@dataclass(frozen=True)
class Slowdown:
    timer: StepTimer
    step: int  # the first slow one
    before: NDArray[np.intp]  # the steps that show the earlier pace
    after: NDArray[np.intp]  # and the later; if they keep growing, only the last ones
    keeps_growing: bool
    in_bursts: bool  # most steps are as quick as before
    pace_ns: int  # of the later steps
    lost_ns: int


@once_per_analysis
def slowdowns(analysis: Analysis) -> dict[int, Slowdown]:
    timers = [analysis.step_timer(number) for number in analysis.steps]
    found = zip(timers, map_on_cores(_rise_in_blocks, timers), strict=True)
    return {timer.rank.number: _in_steps(timer, *rise) for timer, rise in found if rise}


def _rise_in_blocks(timer: StepTimer) -> tuple[NDArray[np.intp], Rise] | None:
    if not timer.calm_steps.any():
        return None
    numbers = np.flatnonzero(timer.calm_steps & _do_the_same_work(timer.steps))
    for size in _BLOCK_SIZES:
        blocks = numbers[len(numbers) % size :].reshape(-1, size)
        if rise := find_rise(timer.steps.duration_ns[blocks].mean(axis=1)):
            return blocks, rise
    return None


def _do_the_same_work(steps: Steps) -> NDArray[np.bool_]:
    """A step of a training job may fall back to eager or gain a graph. Other steps are known only by their graphs."""
    if steps.source is Source.OPTIMIZER:
        return np.ones(len(steps), bool)
    if steps.source is not Source.MARKS:
        return steps.runs_usual_graphs
    executions = steps.rank.executions
    is_backward = np.array([graph.kind == "backward" for graph in executions.graphs], bool)[executions.graph_index]
    backwards = np.append(0, np.cumsum(is_backward))
    trains = backwards[steps.end] > backwards[steps.first]
    alike: NDArray[np.bool_] = trains | (steps.end == steps.first) | ~trains.any()
    return alike


def _in_steps(timer: StepTimer, blocks: NDArray[np.intp], rise: Rise) -> Slowdown:
    durations, in_bursts = timer.steps.duration_ns, blocks.shape[1] > 1
    before, after, slower = (blocks[part].ravel() for part in (rise.before, rise.after, slice(rise.onset, None)))
    quick, slow = ((np.mean if in_bursts else np.median)(durations[side]) for side in (before, after))
    lost = (durations[slower] if in_bursts else durations[slower].clip(max=2 * slow)).sum() - quick * len(slower)
    step = int(slower[0])
    if not rise.keeps_growing:
        # Steps next to a compile were left out, and the first slow one can be among them.
        since = np.arange(blocks[rise.onset - 1, -1] + 1, after[-1] + 1)
        step = int(since[np.argmax(timer.timed_steps[since] & (durations[since] > np.sqrt(quick * slow)))])
    return Slowdown(timer, step, before, after, rise.keeps_growing, in_bursts, int(slow), max(0, int(lost)))
