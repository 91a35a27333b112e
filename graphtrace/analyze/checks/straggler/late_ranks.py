"""Which ranks hold up the steps too often and too long for chance."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze import thresholds
from graphtrace.analyze.checks.straggler.cause import Cause, find_cause
from graphtrace.analyze.checks.straggler.comparisons import Steps, Work
from graphtrace.analyze.checks.straggler.delays import Delays
from graphtrace.analyze.checks.straggler.stretch import late_stretch
from graphtrace.analyze.steps.intervals import Times


@dataclass
class LateRank:
    column: int  # of the delays
    steps: Steps
    is_steady: bool  # late in nearly every step from the first of them to the last
    cause: Cause
    work: Work


def find_late_ranks(delays: Delays) -> Iterator[LateRank]:
    by_collector = delays.is_late & delays.by_the_collector
    yield from _paused_by_the_collector(delays, by_collector)
    late = delays.is_late & ~by_collector
    clearly_late = late & delays.is_clearly_late & ~delays.has_chores[:, None]
    lost = delays.late_ns.sum(axis=0, where=clearly_late)
    for column in np.flatnonzero(late.sum(axis=0) >= thresholds.FEWEST_LATE_STEPS).tolist():
        steps = _steadily_late_steps(delays, column, late)
        if not len(steps) and _stands_out(lost, column):
            plain = delays.judged[:, column] & ~delays.has_chores
            steps = _stretch(delays, column, clearly_late, plain, thresholds.ON_TIME_CREDIT)
        if len(steps) and not _does_the_jobs_chores(delays, found := _late_rank(delays, column, steps)):
            yield found


def _steadily_late_steps(delays: Delays, column: int, late: NDArray[np.bool_]) -> Steps:
    """Many in a row, or a few with a clear delay that only the end of the run cut short. Chores come and go."""
    steps = _stretch(delays, column, late, delays.judged[:, column], on_time_credit=1)
    if not len(steps) or not _is_steady(delays, column, steps):
        return steps[:0]
    lasts = not delays.judged[steps[-1] + 1 :, column].any() and delays.is_clearly_late[steps, column].all()
    return steps if lasts or len(steps) >= thresholds.FEWEST_STEADY_STEPS else steps[:0]


def _stands_out(lost_ns: Times, column: int) -> bool:
    """On a busy host, every rank is late at times."""
    typical = np.quantile(np.delete(lost_ns, column), 0.5, method="lower")
    return bool(lost_ns[column] > thresholds.WORST_STRAGGLER_RATIO * typical)


def _paused_by_the_collector(delays: Delays, paused: NDArray[np.bool_]) -> Iterator[LateRank]:
    """Each rank pauses at other times, so they count together."""
    lost = delays.late_ns.max(axis=1, where=paused, initial=0).sum()
    whole = delays.step_ns.max(axis=1, where=delays.judged, initial=0).sum()
    if (
        paused.any(axis=1).sum() >= thresholds.FEWEST_COLLECTOR_PAUSES
        and lost > thresholds.COLLECTOR_LEAST_SHARE * whole
    ):
        for column in np.flatnonzero(paused.any(axis=0)).tolist():
            steps = np.flatnonzero(paused[:, column])
            is_steady = len(steps) >= thresholds.FEWEST_LATE_STEPS and _is_steady(delays, column, steps)
            yield LateRank(column, steps, is_steady, Cause("gc", "gc"), delays.work(column, steps))


def _stretch(
    delays: Delays, column: int, late: NDArray[np.bool_], among: NDArray[np.bool_], on_time_credit: float
) -> Steps:
    steps = np.flatnonzero(among)
    sizes, is_late = delays.late_ns[steps, column], late[steps, column]
    if is_late.any():
        is_late &= sizes > np.median(sizes[is_late]) * thresholds.NOISE_SHARE
    return steps[late_stretch(is_late, on_time_credit)]


def _is_steady(delays: Delays, column: int, steps: Steps) -> bool:
    return bool(len(steps) >= thresholds.ALWAYS_LATE_SHARE * delays.judged[steps[0] : steps[-1] + 1, column].sum())


def _late_rank(delays: Delays, column: int, steps: Steps) -> LateRank:
    """One long checkpoint among the late steps must not be taken for their cause."""
    sizes = delays.late_ns[steps, column]
    usual = sizes * thresholds.MAIN_PLACE_SHARE <= np.median(sizes)
    late, punctual = delays.work(column, steps[usual]), delays.punctual_work(column, steps[usual])
    cause = find_cause(late, punctual, float(sizes[usual].mean()))
    return LateRank(column, steps, _is_steady(delays, column, steps), cause, late)


def _does_the_jobs_chores(delays: Delays, found: LateRank) -> bool:
    """Rank 0 saves, evaluates and logs for all, now and then. The trace does not tell such code from a slow line."""
    is_first = delays.times[found.column].rank.number == 0
    return is_first and not found.is_steady and found.cause.kind in (None, "span")
