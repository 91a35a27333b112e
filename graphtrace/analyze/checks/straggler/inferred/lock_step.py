"""On devices, a rank that launches late holds up the others only where all wait for their devices in each step."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze import thresholds
from graphtrace.analyze.checks.straggler.inferred.lateness import SharedTimes
from graphtrace.model import Rank


def held_up_the_others(shared: SharedTimes, rank: Rank, rows: NDArray[np.int64], slot: int, delay_ns: float) -> bool:
    """In these late steps. A host that alone waits for its device lags too, by its peers' lead, and costs nothing.

    A delay that comes and goes may be such a wait, as for a log or a checkpoint, and so may any time in a launch.
    """
    between = ~shared.inside(lambda _: True)
    is_steady = len(rows) >= max(thresholds.FEWEST_STEADY_STEPS, thresholds.ALWAYS_LATE_SHARE * (np.ptp(rows) + 1))
    quick_rows = shared.by_step(shared.quick_events.astype(np.float64)) > 0
    if not (is_steady and between[slot]) or np.count_nonzero(quick_rows) < thresholds.FEWEST_LATE_STEPS:
        return False
    ours = shared.slots(rank)
    for peer in (peer for peer in shared.peers if peer is not rank):
        theirs = shared.slots(peer)
        unlike = np.median(shared.by_step(np.abs(ours - theirs))[quick_rows])
        gaps, whole = shared.by_step(theirs * between), shared.by_step(theirs)
        # The wait can lie in its next step.
        waited, grown = (
            np.median(np.maximum(each, np.append(each[1:], 0))[rows]) - np.median(each[quick_rows])
            for each in (gaps, whole)
        )
        offsets = shared.times(rank) - shared.times(peer)
        lag = np.median(shared.by_step(offsets - np.median(offsets[shared.quick_events]), np.maximum)[rows])
        fits = min(waited, grown) > thresholds.MAIN_PLACE_SHARE * max(delay_ns, lag, grown)
        if unlike > shared.threshold_ns or not fits:
            return False
    return True
