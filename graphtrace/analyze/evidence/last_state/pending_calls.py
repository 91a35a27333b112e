"""The collectives that a rank had entered and not got through when its record ended."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from graphtrace.analyze.collectives.call import RecordedCall
from graphtrace.analyze.collectives.matching import Matching
from graphtrace.analyze.collectives.rank_calls import whole_since
from graphtrace.analyze.collectives.table import NOT_ENTERED, NOT_KNOWN, CallTable, State
from graphtrace.ir.collectives import Collective
from graphtrace.model import Rank, Timeline
from graphtrace.schema import OPEN, RAISED, RETURNED


@dataclass(frozen=True)
class PendingCall(RecordedCall):
    table: CallTable | None = None  # None if it has no known number, or takes a send from any rank
    line: int = 0

    @property
    def failed(self) -> bool:
        return self.event.outcome == "raised"

    @property
    def only_launched(self) -> bool:
        return not end_is_recorded(self.collective, self.rank)

    @property
    def state(self) -> State:
        return State(self.table.states[self.line]) if self.table else State.UNKNOWN

    @property
    def absent(self) -> list[int]:
        """The members that are known not to have entered it."""
        return self.table.members_with(self.line, NOT_ENTERED) if self.table else []


def end_is_recorded(call: Collective, rank: Rank) -> bool:
    """Other calls return once they are launched."""
    group = rank.groups.get(call.group or "")
    return call.device == "cpu" and (group is None or "gloo" in (group.backend or "gloo"))


def pending_calls(rank: Rank, matching: Matching) -> list[PendingCall]:
    """The first of each series, oldest first."""
    timeline, since = rank.timeline, whole_since(rank)
    if since is None or not timeline.has_any("collective"):
        return []
    first: dict[str | None, int] = {}
    for row in sorted([*_unended(timeline, since), *_launched_in_vain(rank, matching)]):
        first.setdefault(timeline.sites[timeline.site_index[row]].series, row)
    return [pending_call(rank, row, matching) for row in first.values()]


def _unended(timeline: Timeline, whole_from_row: int) -> list[int]:
    rows = timeline.rows_of("collective")
    outcomes = timeline.outcome_index[rows]
    # An end before a gap may be among what was lost.
    unended = (outcomes == OPEN) & (rows >= whole_from_row)
    if RAISED in outcomes:
        # A failure is past once the rank has got on with its work.
        later = np.concatenate([rows[outcomes == RETURNED], timeline.rows_of("graph", "loader", "optimizer")])
        is_last = timeline.start_ns[rows] + timeline.duration_ns[rows] >= timeline.start_ns[later].max(initial=0)
        unended |= (outcomes == RAISED) & is_last
    found: list[int] = rows[unended].tolist()
    return found


def _launched_in_vain(rank: Rank, matching: Matching) -> list[int]:
    """Where no end is recorded, a call is pending if some member has not entered its like, or may not have."""
    sites = rank.timeline.sites
    launched = {site.series for site in sites if site.collective and not end_is_recorded(site.collective, rank)}
    found = []
    for table in filter(None, (matching.by_series.get((rank.number, name or "")) for name in launched)):
        own = table.rows[:, table.column_of[rank.number]]
        unmet = np.flatnonzero((own >= 0) & (table.states <= State.MISSING))
        last = np.flatnonzero(own >= 0)[-1:]
        found += own[unmet[:1] if len(unmet) else last[(table.rows[last] == NOT_KNOWN).any(axis=1)]].tolist()
    return found


def pending_call(rank: Rank, row: int, matching: Matching) -> PendingCall:
    number = int(rank.timeline.number[row])
    table = matching.by_series.get((rank.number, rank.timeline[row].site.series or ""))
    if table is None or number < 0 or rank.number not in table.column_of:
        return PendingCall(rank, row)
    return PendingCall(rank, row, table, table.line_of(number))
