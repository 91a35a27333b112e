"""Whether a rank was still running when its trace was read."""

from __future__ import annotations

from graphtrace.analyze import thresholds
from graphtrace.model import Rank


def is_running(rank: Rank, read_at_ns: int | None) -> bool:
    """Whether, when the trace was read, it had shown life lately and was not found gone."""
    if rank.ended is not False or read_at_ns is None or (found := rank.processes[0].running) is False:
        return False
    silence = abs(read_at_ns - (rank.last_seen_ns or 0))
    return silence < (thresholds.RUNNING_HERE_NS if found else thresholds.RUNNING_ELSEWHERE_NS)
