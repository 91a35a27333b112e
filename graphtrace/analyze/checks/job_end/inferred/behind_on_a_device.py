"""Whether a rank that has launched the least is stuck on its host. It may as well wait for its device."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze import thresholds
from graphtrace.analyze.checks.job_end.inferred.last_places import LastPlace
from graphtrace.analyze.graphs.identity import role
from graphtrace.model import Executions


def is_stuck_on_its_host(place: LastPlace, places: list[LastPlace]) -> bool:
    """The others wait between graphs, one step past its last collective, and it has never paused more than they have.

    Rank 0 reads values for all, to log or save them, and may be doing so for the first time.
    """
    if place.state != "after" or place.rank.number == 0 or not place.stuck or any(each.rank.gaps for each in places):
        return False
    ours = place.rank.executions
    ahead = [each for each in places if len(each.rank.executions) > len(ours)]
    if len(ahead) < len(places) - 1 or not all(each.state == "after" and each.stuck for each in ahead):
        return False
    return all(_has_got_past(each.rank.executions, ours) for each in ahead)


def _has_got_past(theirs: Executions, ours: Executions) -> bool:
    """Where they wait now, they have waited for their device before, and so for the collectives launched by then."""
    last = role(theirs[-1].graph)
    is_there = np.array([role(graph) == last for graph in theirs.graphs])[theirs.graph_index[:-1]]
    passed = int(np.flatnonzero(is_there).max(initial=-1))
    if not 0 <= passed < len(ours) or any(each.graph.collectives for each in ours[passed + 1 :]):
        return False
    our_pauses, their_pauses = (_pauses_ns(each[: len(ours)]) for each in (ours, theirs))
    is_here = ours.graph_index[:-1] == ours.graph_index[-1]
    return bool((our_pauses - their_pauses)[is_here].max(initial=0) < thresholds.LATE_LEAST_NS)


def _pauses_ns(executions: Executions) -> NDArray[np.int64]:
    return np.array(executions.start_ns[1:] - (executions.start_ns + executions.duration_ns)[:-1])
