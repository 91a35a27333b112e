"""`compile-wait`: ranks waited in a collective while another one compiled. Neither side is slow."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from graphtrace._cores import map_on_cores
from graphtrace._text import duration, ranks
from graphtrace.analyze import thresholds
from graphtrace.analyze.causes import LateInStep
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.checks.straggler.arrivals import Arrivals, Member
from graphtrace.analyze.checks.straggler.meetings import Meetings
from graphtrace.analyze.checks.straggler.places import wait_phrase
from graphtrace.analyze.finding import Finding, Spot
from graphtrace.analyze.graphs.compiles import definition_of
from graphtrace.analyze.steps.intervals import Times
from graphtrace.analyze.wording import at_step, compile_phrase, functions_of, listing, sentence
from graphtrace.model import Compile, Span

_MOST_DETAILS = 8
_CACHE_STATES = {
    "miss": "missed the cache",
    "hit": "hit the cache",
    "bypass": "bypassed the cache",
    "mixed": "partly missed the cache",
}


@dataclass
class _Wait:
    """At the collectives that follow one meeting of a group: several, if they are async."""

    arrivals: Arrivals
    line: int  # the first of them
    compiling: list[int]  # columns, the latest first
    waiting: list[int]
    lost_ns: int

    @property
    def step(self) -> int | None:
        return step if (step := int(self.arrivals.steps[self.line])) >= 0 else None

    def numbers(self, columns: list[int]) -> list[int]:
        return sorted(self.arrivals.members[column].time.rank.number for column in columns)

    def compiles(self, column: int) -> list[Compile]:
        """Those of a member since they last met, the longest first."""
        member = self.arrivals.members[column]
        start, end = int(member.last_met[self.line]), int(member.entered[self.line])
        spent = {
            entry: sum(span.duration_ns or 0 for span in entry.spans if start <= _middle(span) <= end)
            for entry in member.time.rank.compiles
        }
        return sorted(filter(spent.get, spent), key=spent.__getitem__, reverse=True)


def check(meetings: Meetings) -> Results:
    """One finding, for the longest wait."""
    waits = [wait for arrivals in meetings.among_replicas for wait in _waits(arrivals)]
    # One compile holds up each group of its rank.
    distinct: dict[tuple[int | None, tuple[int, ...]], _Wait] = {}
    for wait in sorted(waits, key=lambda wait: -wait.lost_ns):
        distinct.setdefault((wait.step, tuple(wait.numbers(wait.compiling))), wait)
    if distinct:
        longest, *others = distinct.values()
        steps = {wait.step for wait in waits if wait.step is not None}
        held_up = [LateInStep(number, step) for number in meetings.times for step in steps]
        yield Linked(_finding(longest, others), explains=held_up)


def _waits(arrivals: Arrivals) -> Iterator[_Wait]:
    _, firsts = np.unique(arrivals.members[0].last_met, return_index=True)
    is_long = np.add.reduceat(arrivals.waits.longest_ns, firsts) >= thresholds.COMPILE_WAIT_LEAST_NS
    meetings = np.flatnonzero(is_long & arrivals.disturbed[firsts])

    def of_member(member: Member) -> Times:
        time, lines = member.time, firsts[meetings]
        compiling = (time.compiling - time.waiting).within(member.last_met[lines], member.entered[lines])
        return np.stack(
            [compiling, *(np.add.reduceat(ns, firsts)[meetings] for ns in (member.late_ns, member.waited_ns))]
        )

    if not len(meetings):
        return
    by_meeting = np.stack(list(map_on_cores(of_member, arrivals.members))).transpose(2, 1, 0)
    for line, (own, late, waited) in zip(firsts[meetings].tolist(), by_meeting, strict=True):
        earliest = own[waited.argmax()]
        lost = np.minimum(late, own - earliest) * (own >= earliest * thresholds.COMPILE_WAIT_RATIO)
        if (most := int(lost.max())) >= thresholds.COMPILE_WAIT_LEAST_NS:
            enough = most * thresholds.MAIN_PLACE_SHARE
            columns = [column for column in np.argsort(-lost).tolist() if lost[column] > enough]
            wait = _Wait(arrivals, line, columns, np.flatnonzero(waited > enough).tolist(), most)
            if wait.waiting and wait.compiles(columns[0]):
                yield wait


def _middle(span: Span) -> int:
    """The log can cut its start to the millisecond."""
    return span.start_ns + (span.duration_ns or 0) // 2


def _finding(wait: _Wait, others: list[_Wait]) -> Finding:
    rank, entry = wait.arrivals.members[wait.compiling[0]].time.rank, wait.compiles(wait.compiling[0])[0]
    waiter = wait.arrivals.members[wait.waiting[0]]
    place = wait_phrase(waiter.time, int(waiter.rows[wait.line]))
    text = f"{_compiled(wait)}{_cache_states(wait, entry)}; {ranks(wait.numbers(wait.waiting))} waited"
    text += f" {duration(wait.lost_ns)} for that, in {place}"
    details = [f"also {_compiled(other)}, for {duration(other.lost_ns)}" for other in others[:_MOST_DETAILS]]
    if others:
        details.append(f"{duration(sum(each.lost_ns for each in (wait, *others)))} in {len(others) + 1:,} such waits")
    fix = "Give all ranks inputs of the same shapes, or mark the sizes that differ as dynamic, and the same cache."
    spot = Spot(rank.number, compile=rank.compiles.index(entry))
    numbers, functions = wait.numbers(wait.compiling), functions_of([entry])
    return Finding("compile-wait", "info", sentence(text), numbers, wait.step, None, functions, details, fix, spot)


def _compiled(wait: _Wait) -> str:
    entry = wait.compiles(wait.compiling[0])[0]
    when = f"{at_step(wait.step).strip()}, " if wait.step is not None else ""
    return f"{when}{ranks(wait.numbers(wait.compiling))} compiled {compile_phrase(entry)}"


def _cache_states(wait: _Wait, entry: Compile) -> str:
    """Such as " and missed the cache, while rank 0 hit the cache"."""
    by_state: dict[str, list[int]] = {}
    for column in wait.waiting:
        same = next((other for other in wait.compiles(column) if definition_of(other) == definition_of(entry)), None)
        state = _CACHE_STATES.get(same.cache or "", "compiled it quicker") if same else "did not compile it then"
        by_state.setdefault(state, []).append(column)
    own = f" and {_CACHE_STATES[entry.cache]}" if entry.cache in _CACHE_STATES else ""
    return f"{own}, while {listing([f'{ranks(wait.numbers(who))} {state}' for state, who in by_state.items()])}"
