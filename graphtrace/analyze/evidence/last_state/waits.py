"""Who waits for whom. A rank in a collective waits for the members that have not entered it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis, once_per_analysis
from graphtrace.analyze.collectives.table import CallTable
from graphtrace.analyze.evidence.last_state.pending_calls import PendingCall
from graphtrace.analyze.evidence.last_state.standing import Standing, standings


@dataclass
class Waits:
    calls: dict[int, PendingCall]  # by each rank that waits
    awaited: dict[int, frozenset[int]]  # by the same ranks; empty where all have entered, or that is not known
    deadlocked: set[int]

    @cached_property
    def holding_up(self) -> set[int]:
        """The ranks that are waited for, and wait for no one."""
        return set().union(*set(self.awaited.values())) - self.calls.keys()

    def held_up_by(self, numbers: set[int]) -> set[int]:
        """Directly, or through others that wait."""
        reached, newest = set(numbers), numbers
        while newest := {n for n, them in self.awaited.items() if n not in reached and not them.isdisjoint(newest)}:
            reached |= newest
        return reached - numbers


@once_per_analysis
def waits(analysis: Analysis) -> Waits:
    every = standings(analysis)
    absent: dict[tuple[CallTable | None, int], frozenset[int]] = {}

    def awaited_in(calls: list[PendingCall]) -> frozenset[int]:
        for call in calls:
            if (call.table, call.line) not in absent:
                absent[call.table, call.line] = frozenset(call.absent)
        first, *others = (absent[call.table, call.line] for call in calls)
        return first.union(*others) if others else first

    blocked = {number: standing.blocked_in for number, standing in every.items() if standing.blocked_in}
    awaited = {number: awaited_in(calls) for number, calls in blocked.items()}
    lasting = {number: them for number, them in awaited.items() if _has_lasted(every[number])}
    return Waits({number: calls[0] for number, calls in blocked.items()}, awaited, _in_cycles(lasting))


def _has_lasted(standing: Standing) -> bool:
    """Ranks that are about to release each other can look deadlocked for a moment."""
    return standing.still_ns >= thresholds.HANG_LEAST_NS


def _in_cycles(awaited: dict[int, frozenset[int]]) -> set[int]:
    left = set(awaited)
    while True:
        waited_for = set().union(*{awaited[number] for number in left})
        kept = {number for number in left & waited_for if not awaited[number].isdisjoint(left)}
        if kept == left:
            return left
        left = kept
