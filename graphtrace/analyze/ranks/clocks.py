"""Lining up ranks whose clocks differ."""

from collections.abc import Mapping

import numpy as np

from graphtrace.analyze.steps.table import Steps
from graphtrace.model import Rank

# Below this, ranks on one host are taken to be late, since they share a clock.
_LEAST_SHIFT_ON_ONE_HOST_NS = 1e9


def clock_shift_ns(rank: Rank, reference: Rank, steps: Mapping[int, Steps]) -> int:
    """How far this rank's clock is ahead of the reference's, if so far that their steps would not meet; else 0."""
    ours, theirs = steps[rank.number], steps[reference.number]
    size = min(len(ours), len(theirs))
    shared = 1 + np.flatnonzero(~(ours.layout.is_lost[1:size] | theirs.layout.is_lost[1:size]))
    if rank is reference or not len(shared) or not (ours.timed and theirs.timed) or ours.source is not theirs.source:
        return 0
    shift = int(np.sort(ours.start_ns[shared] - theirs.start_ns[shared])[len(shared) // 2])
    if len({process.host for each in (rank, reference) for process in each.processes[:1]}) > 1:
        return shift if abs(shift) > np.sort(theirs.duration_ns)[len(theirs) // 2] else 0
    # Hosts can share a name, as containers do. Then the start of the process must be off by as much.
    started_so = abs((rank.start_ns or 0) - (reference.start_ns or 0) - shift) < abs(shift) / 2
    return shift if abs(shift) > _LEAST_SHIFT_ON_ONE_HOST_NS and started_so else 0
