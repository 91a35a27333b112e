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

# The fields of a Slowdown but its timer, which holds the whole rank and so must not be sent back by a fork.
_Figures = tuple[int, Rise, int, int, int]


@dataclass(frozen=True)
class Slowdown:
    timer: StepTimer
    step: int  # the first slow one
    rise: Rise  # in the means of blocks of steps
    block_size: int
    pace_ns: int  # of the later steps
    lost_ns: int

    @property
    def keeps_growing(self) -> bool:
        return self.rise.keeps_growing

    @property
    def in_bursts(self) -> bool:
        """Most steps are as quick as before."""
        return self.block_size > 1

    @property
    def before(self) -> NDArray[np.intp]:
        """The steps that show the earlier pace."""
        return _in_blocks(_comparable_steps(self.timer), self.block_size)[self.rise.before].ravel()

    @property
    def after(self) -> NDArray[np.intp]:
        """The steps that show the later pace; if they keep growing, only the last ones."""
        return _in_blocks(_comparable_steps(self.timer), self.block_size)[self.rise.after].ravel()


@once_per_analysis
def slowdowns(analysis: Analysis) -> dict[int, Slowdown]:
    timers = [analysis.step_timer(number) for number in analysis.steps]
    found = zip(timers, map_on_cores(_measure, timers), strict=True)
    return {timer.rank.number: Slowdown(timer, *figures) for timer, figures in found if figures}


def _measure(timer: StepTimer) -> _Figures | None:
    if not timer.calm_steps.any():
        return None
    numbers = _comparable_steps(timer)
    for size in _BLOCK_SIZES:
        blocks = _in_blocks(numbers, size)
        if rise := find_rise(timer.steps.duration_ns[blocks].mean(axis=1)):
            return _figures(timer, blocks, rise)
    return None


def _comparable_steps(timer: StepTimer) -> NDArray[np.intp]:
    return np.flatnonzero(timer.calm_steps & _do_the_same_work(timer.steps))


def _in_blocks(numbers: NDArray[np.intp], size: int) -> NDArray[np.intp]:
    return numbers[len(numbers) % size :].reshape(-1, size)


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


def _figures(timer: StepTimer, blocks: NDArray[np.intp], rise: Rise) -> _Figures:
    durations, in_bursts = timer.steps.duration_ns, blocks.shape[1] > 1
    before, after, slower = (blocks[part].ravel() for part in (rise.before, rise.after, slice(rise.onset, None)))
    quick, slow = ((np.mean if in_bursts else np.median)(durations[side]) for side in (before, after))
    lost = (durations[slower] if in_bursts else durations[slower].clip(max=2 * slow)).sum() - quick * len(slower)
    step = int(slower[0])
    if not rise.keeps_growing:
        # Steps next to a compile were left out, and the first slow one can be among them.
        since = np.arange(blocks[rise.onset - 1, -1] + 1, after[-1] + 1)
        step = int(since[np.argmax(timer.timed_steps[since] & (durations[since] > np.sqrt(quick * slow)))])
    return step, rise, blocks.shape[1], int(slow), max(0, int(lost))
