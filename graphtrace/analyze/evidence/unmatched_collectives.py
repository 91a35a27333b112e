"""Where the collectives that ranks issued on a process group do not match."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from graphtrace.analyze.analysis import Analysis, once_per_analysis
from graphtrace.analyze.evidence.conflicts import Conflict, conflicts
from graphtrace.analyze.evidence.matched_collectives import all_record_collectives
from graphtrace.analyze.graphs.collective_calls import calls_by_group
from graphtrace.analyze.graphs.compiles import fell_back_to_eager
from graphtrace.analyze.graphs.runs import executed_graphs
from graphtrace.analyze.ranks.differences import OrderDifference
from graphtrace.analyze.ranks.issued_collectives import IssuedCollectives, issued_by_group
from graphtrace.analyze.ranks.order import ran_to_end
from graphtrace.model import Rank


@dataclass
class UnequalCall:
    position: int  # among the group's collectives
    sides: list[list[IssuedCollectives]]  # by what they issued there, most ranks first


@dataclass
class GroupComparison:
    issued: list[IssuedCollectives]  # most ranks first
    unequal_call: UnequalCall | None
    cause: OrderDifference | None  # of the unequal call, or else of unequal numbers of calls

    @property
    def group(self) -> str:
        return self.issued[0].group

    @cached_property
    def eager_code_may_match(self) -> bool:
        """A function that fell back to eager issues its collectives unseen, and the job did end well."""
        members = [rank for each in self.issued for rank in each.ranks]
        return any(map(fell_back_to_eager, members)) and all(map(ran_to_end, members))


@once_per_analysis
def comparable_ranks(analysis: Analysis) -> list[Rank]:
    """Those whose order is known, and the content of every graph in it."""
    if len(analysis.ranks) == 1:
        return []
    found = (analysis.ranks[number] for number in sorted(analysis.alignments))
    return [rank for rank in found if all(graph.summary for graph in executed_graphs(rank.executions))]


@once_per_analysis
def compare_groups(analysis: Analysis) -> list[GroupComparison]:
    surpluses = _surplus_calls(analysis)
    comparisons = []
    for group, issued in issued_by_group(comparable_ranks(analysis)).items():
        members = {number for each in issued for number in each.numbers}
        among_members = {
            difference: surplus
            for difference, surplus in surpluses[group].items()
            if all(not members.isdisjoint(side.numbers) for side in difference.sides[:2])
        }
        if unequal := _first_unequal_call(issued):
            reached = max(side[0].locate(unequal.position)[0] for side in unequal.sides)
            cause = next((each for each in reversed(among_members) if each.odd.start <= reached), None)
        else:
            cause = _never_made_up_for(among_members)
        comparisons.append(GroupComparison(issued, unequal, cause))
    return comparisons


@once_per_analysis
def fatal_differences(analysis: Analysis) -> set[OrderDifference]:
    """Those after which collectives cannot match."""
    if all_record_collectives(analysis):
        return {cause for conflict in conflicts(analysis) if (cause := difference_behind(analysis, conflict))}
    return {each.cause for each in compare_groups(analysis) if each.cause and not each.eager_code_may_match}


def difference_behind(analysis: Analysis, conflict: Conflict) -> OrderDifference | None:
    """The last one before it that parts the same ranks, and changes their compiled collectives or is in its step."""
    odd = conflict.sides[0][0]
    step, ours, theirs = conflict.place and conflict.place.step, odd.rank.number, conflict.sides[-1][0].rank.number
    changes_calls = {each for group in conflict.groups for each in _surplus_calls(analysis)[group]}
    for difference in reversed(analysis.differences):
        side = next((side for side in difference.sides if ours in side.numbers), None)
        parts_them = side and theirs not in side.numbers and side.start <= odd.next_index
        if parts_them and (difference in changes_calls or (step is not None and difference.step == step)):
            return difference
    return None


@once_per_analysis
def _surplus_calls(analysis: Analysis) -> dict[str, dict[OrderDifference, int]]:
    """By group: the differences that change its calls, and how many more the odd side issued there."""
    surpluses: dict[str, dict[OrderDifference, int]] = defaultdict(dict)
    for difference in analysis.differences:
        if analysis.alphabet.communicating.intersection(difference.sides[0].text + difference.odd.text):
            theirs, ours = (calls_by_group(side.graphs()) for side in difference.sides[:2])
            for group in theirs.keys() | ours.keys():
                if theirs.get(group) != ours.get(group):
                    surpluses[group][difference] = len(ours.get(group, ())) - len(theirs.get(group, ()))
    return surpluses


def _first_unequal_call(issued: list[IssuedCollectives]) -> UnequalCall | None:
    longest = max(issued, key=len)
    positions = {each: longest.first_difference(each) for each in issued}
    position = min((found for found in positions.values() if found is not None), default=None)
    if position is None:
        return None
    sides = defaultdict(list)
    for each in issued:
        if len(each) > position:
            sides[each.call(position) if positions[each] == position else None].append(each)
    return UnequalCall(position, sorted(sides.values(), key=lambda side: -sum(len(each.ranks) for each in side)))


def _never_made_up_for(surpluses: dict[OrderDifference, int]) -> OrderDifference | None:
    """The first difference whose surplus or lack of calls no later one evens out."""
    balance: Counter[tuple[int, ...]] = Counter()
    since: dict[tuple[int, ...], OrderDifference] = {}
    for difference, surplus in surpluses.items():
        key = tuple(difference.odd.numbers)
        balance[key] += surplus
        since.setdefault(key, difference)
        if not balance[key]:
            del since[key]
    return next(iter(since.values()), None)
