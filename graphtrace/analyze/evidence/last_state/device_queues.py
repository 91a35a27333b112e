"""How far each rank's device had got with the collectives that its host had launched, by Flight Recorder's status."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.analysis import Analysis, once_per_analysis
from graphtrace.analyze.collectives.agreement import POINT_TO_POINT
from graphtrace.analyze.collectives.rank_calls import counts_are_exact
from graphtrace.analyze.evidence.last_state.pending_calls import PendingCall, end_is_recorded, pending_call
from graphtrace.analyze.evidence.last_state.standing import Standing, standings
from graphtrace.analyze.evidence.matched_collectives import matched_collectives
from graphtrace.model import GroupStatus
from graphtrace.schema import RETURNED


@dataclass(frozen=True)
class DeviceQueue:
    is_clear: bool  # all its collectives are known to have completed, so its device waits for no other rank
    open_call: PendingCall | None  # the oldest that is known not to have
    has_started: bool | None  # whether the device has reached that one; None if that is not told, or it may wait before
    unseen_executions: int  # how many the device may have to run before its status moves again

    @property
    def is_held_by_a_device(self) -> bool:
        """Every host has launched its open call."""
        return self.open_call is not None and not self.open_call.absent


class _Launches(NamedTuple):
    """A rank's calls in one group."""

    rows: NDArray[np.intp]
    has_sends: bool  # which a backend counts in its own way
    status: GroupStatus | None

    @property
    def completed(self) -> int | None:
        """Counted from the end, since a backend can make one collective of several calls."""
        if self.status is None or (self.has_sends and self.status.completed != self.status.enqueued):
            return None
        return max(len(self.rows) - max(self.status.enqueued - self.status.completed, 0), 0)


@once_per_analysis
def device_queues(analysis: Analysis) -> dict[int, DeviceQueue]:
    """Of the ranks that run on a device."""
    on_device = [each for each in standings(analysis).values() if each.on_device]
    launches = {each.number: _launches(each) for each in on_device}
    # A rank that keeps the GIL writes no status, but a collective completes on all members together.
    first_open: dict[str, int] = {}
    for each in on_device:
        for group, own in launches[each.number].items():
            if (completed := own.completed) is not None and not own.has_sends:
                number = int(each.rank.timeline.number[own.rows[-1]]) + 1 - (len(own.rows) - completed)
                first_open[group] = max(number, first_open.get(group, 0))
    return {each.number: _queue(each, launches[each.number], first_open) for each in on_device}


def _launches(standing: Standing) -> dict[str, _Launches]:
    rank, timeline = standing.rank, standing.rank.timeline
    calls: dict[str, dict[int, str]] = defaultdict(dict)
    for index, site in enumerate(timeline.sites):
        if site.collective and not end_is_recorded(site.collective, rank):
            calls[site.collective.group or ""][index] = site.collective.op
    found = {}
    for group, ops in calls.items():
        rows = np.flatnonzero(np.isin(timeline.site_index, list(ops)) & (timeline.outcome_index == RETURNED))
        if len(rows):
            call = timeline[int(rows[-1])].collective
            told = (s for s in standing.last_statuses if s.group == group and call and call.device in s.devices)
            found[group] = _Launches(rows, any(op in POINT_TO_POINT for op in ops.values()), next(told, None))
    return found


def _queue(standing: Standing, launches: dict[str, _Launches], first_open: dict[str, int]) -> DeviceQueue:
    rank, timeline = standing.rank, standing.rank.timeline
    is_known = counts_are_exact(rank) or (len(standing.analysis.trace.ranks) == 1 and not launches)
    open_rows = {}
    for group, own in launches.items():
        completed, numbers = own.completed, timeline.number[own.rows]
        if completed is None and group in first_open and not own.has_sends and numbers[-1] >= 0:
            completed = int(np.count_nonzero(numbers < first_open[group]))
        if completed is None:
            is_known = False
        elif completed < len(own.rows):
            open_rows[int(own.rows[completed])] = own.status
    row = min(open_rows, default=len(timeline))
    before = max((int(own.rows[own.rows < row].max(initial=0)) for own in launches.values()), default=0)
    since, until = timeline.executions_before(np.array([before, row] if is_known else [0, len(timeline)]))
    if not open_rows or standing.is_lost:
        return DeviceQueue(is_known, None, None, int(until - since))
    status = open_rows[row]
    has_started = status.started > status.completed if status and status.started is not None else None
    call = pending_call(rank, row, matched_collectives(standing.analysis))
    return DeviceQueue(False, call, has_started if is_known or has_started else None, int(until - since))
