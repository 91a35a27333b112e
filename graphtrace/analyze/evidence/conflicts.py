"""Recorded collectives that can never go together, and which ranks are the odd ones."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

from graphtrace._text import ranks
from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis, once_per_analysis
from graphtrace.analyze.collectives.agreement import POINT_TO_POINT
from graphtrace.analyze.collectives.call import RecordedCall
from graphtrace.analyze.collectives.table import NOT_ENTERED, CallTable, State
from graphtrace.analyze.evidence.last_state.errors import WaitError
from graphtrace.analyze.evidence.last_state.standing import standings
from graphtrace.analyze.evidence.last_state.waits import waits
from graphtrace.analyze.evidence.matched_collectives import matched_collectives
from graphtrace.analyze.evidence.usual_calls import precedent
from graphtrace.analyze.finding import odd_ones_out
from graphtrace.analyze.graphs.identity import role
from graphtrace.analyze.steps.table import StepPlace
from graphtrace.analyze.wording import graph_name
from graphtrace.model import Graph

Side = list[RecordedCall]  # one for each of its ranks


class UnlikeGraph(NamedTuple):
    """Some ranks' version of a graph lacks a call that the others' version made."""

    graph: Graph
    numbers: list[int]
    call: RecordedCall

    def __str__(self) -> str:
        return f"on {ranks(self.numbers)}, {graph_name(self.graph)} was compiled without that {self.call.what}"


@dataclass(eq=False)
class Conflict:
    sides: list[Side]  # the odd ones first, then by size
    blamed: list[int]
    is_deadlock: bool  # each side waits where another has not come; else they entered unlike calls under one number
    place: StepPlace | None  # of the first side
    hangs: bool  # they have stood in these calls for a while, and were not aborted at once

    @property
    def unlike(self) -> UnlikeGraph | None:
        for side, other in permutations(self.sides[:2], 2):
            if graph := _graph_without(side[0], other[0]):
                return UnlikeGraph(graph, numbers_of(other), side[0])
        return None

    @property
    def calls(self) -> list[RecordedCall]:
        return [call for side in self.sides for call in side]

    @property
    def groups(self) -> set[str]:
        return {side[0].collective.group or "" for side in self.sides}


def numbers_of(side: Iterable[RecordedCall]) -> list[int]:
    return sorted(call.rank.number for call in side)


@once_per_analysis
def conflicts(analysis: Analysis) -> list[Conflict]:
    """Once a rank is out of step, its later calls are too, so each rank is in its first conflict only."""
    tables = matched_collectives(analysis).tables
    found = [_mismatch(analysis, table, line) for table in tables for line in table.lines_in(State.MISMATCHED)[:1]]
    first_row: dict[int, int] = {}
    for call in (call for conflict in found for call in conflict.calls):
        first_row[call.rank.number] = min(call.row, first_row.get(call.rank.number, call.row))
    found = [each for each in found if all(call.row == first_row[call.rank.number] for call in each.calls)] or found[:1]
    state = waits(analysis)
    if state.deadlocked and state.deadlocked.isdisjoint(first_row):
        found.append(_deadlock(analysis, [state.calls[number] for number in sorted(state.deadlocked)]))
    return found


def _graph_without(call: RecordedCall, other: RecordedCall) -> Graph | None:
    """The other rank's version of the graph that made this call, if it has run it and it makes fewer such calls."""
    index = min(call.next_index, other.next_index) - 1
    if call.graph is None or index != call.next_index - 1:
        return None
    ours, theirs = call.graph, other.rank.executions[index].graph
    if role(ours) != role(theirs) or theirs.summary is None:
        return None
    here, there = ([each.op for each in graph.collectives].count(call.collective.op) for graph in (ours, theirs))
    return theirs if there < here else None


def _mismatch(analysis: Analysis, table: CallTable, line: int) -> Conflict:
    cells = list(zip(table.ranks, table.rows[line].tolist(), strict=True))
    sides = _sides(RecordedCall(rank, row) for rank, row in cells if rank and row >= 0)
    all_are_known = all(row >= NOT_ENTERED for _, row in cells)
    return _conflict(analysis, sides, _minority(sides) or (_odd_side(analysis, sides) if all_are_known else []), False)


def _deadlock(analysis: Analysis, calls: list[RecordedCall]) -> Conflict:
    sides = _sides(calls)
    # Only ranks that were all due in one place can outvote each other. In a pipeline, most ranks wait elsewhere.
    everyone = set(numbers_of(calls))
    groups = [side[0].rank.groups.get(side[0].collective.group or "") for side in sides]
    are_peers = all(group and set(group.members or ()) >= everyone for group in groups)
    are_peers &= not any(call.collective.op in POINT_TO_POINT for call in calls)
    return _conflict(analysis, sides, (_minority(sides) if are_peers else []) or _odd_side(analysis, sides), True)


def _sides(calls: Iterable[RecordedCall]) -> list[Side]:
    alike: dict[Hashable, Side] = defaultdict(list)
    for call in calls:
        alike[call.terms].append(call)
    return sorted(alike.values(), key=len, reverse=True)


def _conflict(analysis: Analysis, sides: list[Side], blamed: list[int], is_deadlock: bool) -> Conflict:
    sides = sorted(sides, key=lambda side: side[0].rank.number not in blamed)
    first = sides[0][0]
    every = standings(analysis)
    rows = {call.rank.number: call.row for side in sides for call in side if call.rank.number in every}
    blocked = [every[n] for n, row in rows.items() if any(call.row == row for call in every[n].blocked_in)]
    has_lasted = bool(blocked) and min(each.still_ns for each in blocked) >= thresholds.HANG_LEAST_NS
    hangs = has_lasted or any(each.wait_error is WaitError.TIMEOUT for each in blocked)
    is_there = bool(blocked) and blocked[0].rank is first.rank
    place = blocked[0].place if is_there else analysis.place_of_row(first.rank.number, first.row)
    return Conflict(sides, blamed, is_deadlock, place, hangs)


def _minority(sides: list[Side]) -> list[int]:
    return odd_ones_out([numbers_of(side) for side in sides])


def _odd_side(analysis: Analysis, sides: list[Side]) -> list[int]:
    """The one that calls from a compile, or from a graph that differs; else the one further from its usual order."""
    every = standings(analysis)
    compiling = [side for side in sides if all(n in every and every[n].compiling for n in numbers_of(side))]
    unlike = [side for side in sides if any(_graph_without(side[0], other[0]) for other in sides[:8])]
    for odd in (compiling, unlike):
        if len(odd) == 1:
            return numbers_of(odd[0])
    known = [each for side in sides if (each := precedent(side[0]))]
    if len(known) < len(sides):
        return []
    new = [side for side, each in zip(sides, known, strict=True) if not each.exists]
    if new or len(sides) != 2:
        # Several ranks that do a new thing together may just have reached the end of the loop.
        return numbers_of(new[0]) if len(new) == 1 and 2 * len(new[0]) <= sum(map(len, sides)) else []
    worse, better = sorted(range(2), key=lambda index: known[index].length)
    in_one_group = sides[0][0].collective.group == sides[1][0].collective.group
    on_schedule = known[better].is_a_schedule and known[worse].length < known[better].distance
    return numbers_of(sides[worse]) if in_one_group and on_schedule else []
