"""Whether a rank was still running when its trace was read."""

from __future__ import annotations

from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.model import Rank


def is_running(rank: Rank, analysis: Analysis) -> bool:
    """Whether, when the trace was read, it had shown life lately and was not found gone."""
    if analysis.watching:
        return rank.number in analysis.watching.running
    read_at_ns = analysis.trace.read_at_ns
    if rank.ended is not False or read_at_ns is None or (found := rank.processes[0].running) is False:
        return False
    silence = abs(read_at_ns - (rank.last_seen_ns or 0))
    return silence < (thresholds.RUNNING_HERE_NS if found else thresholds.RUNNING_ELSEWHERE_NS)
