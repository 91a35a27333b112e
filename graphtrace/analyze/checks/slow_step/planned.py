"""Pauses that the record shows to be planned, such as evaluations and checkpoints."""

from __future__ import annotations

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.steps.table import Source, Steps

_MOST_INTERVALS = 4


def with_planned_pauses(analysis: Analysis) -> NDArray[np.bool_]:
    """The steps in which any rank may have had to wait for one, its own or another's."""
    planned = np.zeros(len(analysis.compiling_steps), bool)
    for own in analysis.by_rank(_with_planned_pauses).values():
        planned[own] = True
    return planned


def _with_planned_pauses(steps: Steps) -> NDArray[np.intp]:
    if steps.source is Source.ORDER:
        return np.empty(0, np.intp)
    return np.flatnonzero(steps.follows_pause | _has_extra_fetches_or_barriers(steps))


def _has_extra_fetches_or_barriers(steps: Steps) -> NDArray[np.bool_]:
    """An evaluation can lie within a step's time, and ranks meet in a barrier when one has saved a checkpoint."""
    timeline = steps.rank.timeline
    counted = [site.kind == "loader" or (site.kind, site.name) == ("collective", "barrier") for site in timeline.sites]
    times = timeline.start_ns[np.array(counted, bool)[timeline.site_index]]
    counts = np.searchsorted(times, steps.end_ns) - np.searchsorted(times, steps.start_ns)
    extra: NDArray[np.bool_] = counts > np.median(counts)
    return extra


def on_schedule(steps: Steps, long: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Every nth step, if all of them are far slower than the rest. `long` are the slowest."""
    is_pause = steps.duration_ns > thresholds.SLOW_STEP_RATIO * np.median(steps.duration_ns[steps.whole])
    pauses = np.flatnonzero(is_pause[1:]) + 1
    intervals = Counter(np.concatenate([pauses[1:] - pauses[:-1], pauses[2:] - pauses[:-2]]).tolist())
    scheduled = np.zeros(len(steps), bool)
    for interval, _ in intervals.most_common(_MOST_INTERVALS):
        for first in set((long % interval).tolist()) if interval > 1 else ():
            # `step % interval == 0` makes a pause in that step or the next, but often not in the run's first.
            is_multiple = first <= 1
            slots = np.arange(first + interval * is_multiple, len(steps), interval)
            seen = slots[steps.whole[slots]]
            if len(seen) + is_multiple >= thresholds.FEWEST_SCHEDULED_STEPS and is_pause[seen].all():
                scheduled[first::interval] = True
    return scheduled
