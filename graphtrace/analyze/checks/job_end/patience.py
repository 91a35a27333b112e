"""How long a rank of this run can stand still without being stuck."""

from __future__ import annotations

import numpy as np

from graphtrace._cores import map_on_cores
from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.model import Rank

FOREVER_NS = 2**62


def longest_healthy_pause_ns(analysis: Analysis) -> int:
    past_gaps = max((_longest_pause_past_gaps(rank) for rank in analysis.trace.ranks.values() if rank.gaps), default=0)
    return max(_by_steps(analysis), int(thresholds.HANG_SLOWEST_STEPS * past_gaps))


def warm_up_ns(is_running: bool) -> int:
    """For a graph's first calls on a device, which tune and record its kernels, and log that only when they end."""
    return thresholds.HANG_IN_COMPILE_OR_START_NS if is_running else thresholds.HANG_IN_A_MEANT_PAUSE_NS


def trains(rank: Rank) -> bool:
    """One that does not may be a server, which is idle by choice."""
    graphs = rank.executions.graphs
    backward_ran = any(graphs[index].kind == "backward" for index in rank.executions.call_counts().nonzero()[0])
    return backward_ran or len(rank.timeline.rows_of("optimizer")) > 0


def _by_steps(analysis: Analysis) -> int:
    timed = [steps for steps in analysis.steps.values() if steps.timed and len(steps) > 1]
    if not timed:
        return thresholds.HANG_WITHOUT_STEPS_NS
    disturbed = analysis.disturbed_steps
    ordinary, filled = np.empty(sum(map(len, timed)), np.int64), 0
    for own in map_on_cores(lambda steps: steps.duration_ns[:-1][~disturbed[: len(steps) - 1]], timed):
        ordinary[filled : filled + len(own)] = own
        filled += len(own)
    ordinary = ordinary[:filled]
    if not len(ordinary):
        ordinary = np.array([min((steps.duration_ns - steps.compile_ns)[:-1].min() for steps in timed)])
    usual, slowest = np.median(ordinary, overwrite_input=True), ordinary.max()
    by_pace = max(thresholds.HANG_MEDIAN_STEPS * usual, thresholds.HANG_SLOWEST_STEPS * slowest)
    return max(thresholds.HANG_LEAST_NS, int(by_pace))


def _longest_pause_past_gaps(rank: Rank) -> int:
    """Steps are unknown there, so the time between executions stands in; not that over a gap or a compile."""
    starts = rank.executions.start_ns
    pauses = np.diff(starts, prepend=starts[:1], append=starts[-1:])  # before each execution, then 0
    if not len(pauses):
        return 0
    pauses[[gap.index for gap in rank.gaps]] = 0
    pauses[np.searchsorted(starts, [span.start_ns for entry in rank.compiles for span in entry.spans])] = 0
    return int(pauses[rank.gaps[0].index :].max())
