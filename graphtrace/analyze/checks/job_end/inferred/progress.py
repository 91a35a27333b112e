"""How far each rank got, and how long it lived, compared with the others. No two clocks are compared."""

from __future__ import annotations

import numpy as np

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks.job_end.inferred.last_places import LastPlace
from graphtrace.model import Execution


def how_far(analysis: Analysis, places: list[LastPlace]) -> dict[LastPlace, int]:
    """In half executions. Empty unless all ranks run one program, and could be followed to their end."""
    followed = not analysis.incomplete and all(member.complete for member in analysis.alignments.values())
    if len(analysis.programs) != 1 or not followed:
        return {}
    progress = {}
    for place in places:
        if member := analysis.alignments.get(place.rank.number):
            reach = member.ref_reach + len(member.order.text) - member.reach
            progress[place] = 2 * reach - (place.state == "in")
    return progress


def how_long_ns(analysis: Analysis, places: list[LastPlace]) -> dict[LastPlace, int]:
    """From the last execution that all ranks of its program ran, to its last sign of life."""
    together = _last_together_ns(analysis)
    if any(place.rank.gaps and place.rank.number not in together for place in places):
        # A gap took every moment that the ranks shared, so none can be said to have outlived another.
        return dict.fromkeys(places, analysis.trace.duration_ns or 0)

    def lived_ns(place: LastPlace) -> int:
        since = together.get(place.rank.number)
        return place.idle_ns if since is None else (place.rank.last_seen_ns or 0) - since

    return {place: lived_ns(place) for place in places}


def _last_together_ns(analysis: Analysis) -> dict[int, int]:
    """On each rank's own clock."""
    moments: dict[int, int] = {}
    for program in analysis.programs:
        if all(member.complete for member in program.members):
            common = min(member.ref_reach for member in program.members)
            for member in program.members:
                for index in np.flatnonzero((member.matched >= 0) & (member.matched < common))[-1:].tolist():
                    timed = (rank for rank in member.order.ranks if rank.executions.timed)
                    moments |= {rank.number: _reached_ns(rank.executions[index]) for rank in timed}
    return moments


def _reached_ns(execution: Execution) -> int:
    """Ranks enter a collective one by one, but leave it together."""
    together = execution.graph.collectives and execution.outcome == "returned"
    return (execution.start_ns or 0) + ((execution.duration_ns or 0) if together else 0)
