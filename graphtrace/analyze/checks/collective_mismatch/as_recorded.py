"""Ranks entered recorded collectives that cannot go together."""

from __future__ import annotations

from graphtrace._text import count, ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import UnmatchedCollectives
from graphtrace.analyze.check_results import Checked, Linked, NotChecked, Results, Topic
from graphtrace.analyze.collectives.agreement import POINT_TO_POINT
from graphtrace.analyze.collectives.call import RecordedCall
from graphtrace.analyze.collectives.table import NOT_ENTERED, CallTable, State
from graphtrace.analyze.evidence.conflicts import Conflict, Side, conflicts, numbers_of
from graphtrace.analyze.evidence.last_state.standing import Fate, standings
from graphtrace.analyze.evidence.matched_collectives import matched_collectives
from graphtrace.analyze.evidence.unmatched_collectives import difference_behind
from graphtrace.analyze.finding import Finding, odd_ones_out, spot_at
from graphtrace.analyze.wording import collective_phrase, functions_of, graph_name, listing, place, sentence, with_notes

FIX = "Every rank of a group must issue the same collectives in the same order, with the same sizes and dtypes."


def check(analysis: Analysis) -> Results:
    tables = [table for table in matched_collectives(analysis).tables if len(table.members) > 1]
    yield from _coverage(analysis, tables)
    every = standings(analysis)
    for conflict in conflicts(analysis) if tables else ():
        if not conflict.is_deadlock or _adds_to_the_hang(analysis, conflict):
            groups = [UnmatchedCollectives(group) for group in conflict.groups]
            reasons = [conflict, difference_behind(analysis, conflict)]
            yield Linked(
                _finding(conflict), explains=[*groups, conflict], follows_from=reasons, is_aftermath=conflict.hangs
            )
    ended_well = tables and all(each.fate is Fate.EXITED and not each.calls for each in every.values())
    for table in tables if ended_well and not conflicts(analysis) else ():
        for line in () if table.is_channel else table.lines_in(State.MISSING)[:1].tolist():
            yield _never_joined(analysis, table, line)


def _adds_to_the_hang(analysis: Analysis, deadlock: Conflict) -> bool:
    """Only where one of the job's own collectives stands in the place of another. The hang tells other cycles."""
    in_a_compile = any(standings(analysis)[number].compiling for number in numbers_of(deadlock.calls))
    is_paired = any(call.collective.op in POINT_TO_POINT for call in deadlock.calls)
    return len(deadlock.sides) == 2 and not (in_a_compile or is_paired)


def _coverage(analysis: Analysis, tables: list[CallTable]) -> Results:
    hidden = sum(len(table.lines_in(State.UNKNOWN)) for table in tables)
    if compared := sum(len(table.numbers) for table in tables) - hidden:
        groups = list(dict.fromkeys(table.group for table in tables))
        where = f"process group{'s' * (len(groups) > 1)} {listing(groups)}"
        yield Checked(Topic.COLLECTIVES, f"{count(compared, 'collective')}, eager or compiled, on {where}")
    if hidden:
        yield NotChecked(Topic.COLLECTIVES, f"{count(hidden, 'collective')}: a member's call is not in the trace")
    calls = (site.collective for rank in analysis.trace.ranks.values() for site in rank.timeline.sites)
    if any(call and call.op == "recv" and call.root is None for call in calls):
        yield NotChecked(Topic.COLLECTIVES, "receives from any rank: the record does not say whose send they took")


def _finding(conflict: Conflict) -> Finding:
    first = conflict.sides[0][0]
    what = "the ranks' collectives"
    if not conflict.is_deadlock:
        what = f"collective {first.event.number} of process group {first.collective.group}"
    parts = [_issued(side, conflict.is_deadlock) for side in conflict.sides]
    text = f"{what} cannot match{f' {conflict.place}' if conflict.place else ''}: {listing(parts, 'but')}"
    spot = spot_at(first.rank, max(first.next_index - 1, 0), first.row)
    return Finding(
        "collective-mismatch",
        "error",
        sentence(f"{text}; {conflict.unlike}" if conflict.unlike and not conflict.hangs else text),
        conflict.blamed,
        conflict.place.step if conflict.place else None,
        spot.index,
        functions_of(filter(None, (side[0].graph for side in conflict.sides))),
        fix=None if conflict.hangs else FIX,
        spot=spot,
    )


def _issued(side: Side, with_group: bool) -> str:
    call = side[0]
    group = f" on process group {call.collective.group}" if with_group else ""
    where = f" at {call.event.location}" if call.event.location else ""
    if graph := call.graph:
        where = f" in {with_notes(graph_name(graph), place(graph.filename, graph.line))}"
    return f"{ranks(numbers_of(side))} issued {collective_phrase(call.collective)}{group}{where}"


def _never_joined(analysis: Analysis, table: CallTable, line: int) -> Finding:
    """Nobody waited for it, or the job would not have ended well."""
    absent, calls = table.members_with(line, NOT_ENTERED), table.calls(line)
    number, (row, _) = next(iter(calls.items()))
    call, when = RecordedCall(analysis.trace.ranks[number], row), analysis.place_of_row(number, row)
    text = f"{ranks(calls)} issued {call.phrase}{f' {when}' if when else ''}, which {ranks(absent)} never entered"
    blamed, spot = odd_ones_out([absent, list(calls)]), spot_at(call.rank, max(call.next_index - 1, 0), row)
    step, functions = when.step if when else None, functions_of(filter(None, [call.graph]))
    return Finding("collective-mismatch", "error", sentence(text), blamed, step, spot.index, functions, [], FIX, spot)
