"""The collectives that ranks issued on a process group differ in op, size, dtype, reduction, root or number."""

from __future__ import annotations

from collections import defaultdict

from graphtrace._text import count, ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import UnmatchedCollectives
from graphtrace.analyze.check_results import Checked, Linked, NotChecked, Results, Topic
from graphtrace.analyze.checks.collective_mismatch.as_recorded import FIX
from graphtrace.analyze.evidence.matched_collectives import all_record_collectives
from graphtrace.analyze.evidence.unmatched_collectives import (
    GroupComparison,
    UnequalCall,
    comparable_ranks,
    compare_groups,
)
from graphtrace.analyze.finding import Finding, odd_ones_out, spot_at
from graphtrace.analyze.graphs.collective_calls import POINT_TO_POINT
from graphtrace.analyze.ranks.difference_wording import what_happened
from graphtrace.analyze.ranks.differences import OrderDifference
from graphtrace.analyze.ranks.order import ran_to_end
from graphtrace.analyze.wording import at_step, collective_phrase, collective_place, functions_of, listing, sentence
from graphtrace.model import Graph, Rank

_DEFAULT_GROUP = "0"
_MAYBE_EAGER = "; a function fell back to eager, where its collectives are not seen"
_MOST_DETAILS = 8


def check(analysis: Analysis) -> Results:
    if all_record_collectives(analysis):
        return
    yield from _coverage(analysis)
    broken: dict[object, list[tuple[GroupComparison, Finding]]] = defaultdict(list)
    for comparison in compare_groups(analysis):
        if comparison.unequal_call:
            finding: Finding | None = _unequal_call(analysis, comparison, comparison.unequal_call)
        elif comparison.cause:
            finding = _unequal_numbers(analysis, comparison, comparison.cause)
        else:
            finding = _ended_early(analysis, comparison) or _absent_ranks(analysis, comparison)
        if finding:
            broken[comparison.cause or comparison.group].append((comparison, finding))
    # One difference in the order can break several groups.
    for alike in broken.values():
        comparison, finding = alike[0]
        groups = [UnmatchedCollectives(each.group) for each, _ in alike]
        yield Linked(finding, explains=groups, follows_from=[comparison.cause])


def _coverage(analysis: Analysis) -> Results:
    shared = [c.group for c in compare_groups(analysis) if sum(len(each.ranks) for each in c.issued) > 1]
    if shared:
        groups = f"process group{'s' * (len(shared) > 1)} {listing(shared)}"
        yield Checked(Topic.COLLECTIVES, f"the collectives that compiled graphs issued on {groups}")
    if len(analysis.ranks) == 1:
        return
    collectives = [c for rank in analysis.ranks.values() for graph in rank.graphs for c in graph.collectives]
    if any(c.group is None or c.op in POINT_TO_POINT for c in collectives):
        text = "sends, receives and collectives whose process group the graph does not name"
        yield NotChecked(Topic.COLLECTIVES, text)
    if any(not all(isinstance(size, int) for size in c.shape or ()) for c in collectives):
        text = "the sizes of collectives with dynamic shapes: they are known only when the graph runs"
        yield NotChecked(Topic.COLLECTIVES, text)


def _cannot_match(comparison: GroupComparison) -> str:
    return "may not match" if comparison.eager_code_may_match else "cannot match"


def _unequal_call(analysis: Analysis, comparison: GroupComparison, call: UnequalCall) -> Finding:
    numbers = [sorted(number for each in side for number in each.numbers) for side in call.sides]
    located = [side[0].locate(call.position) for side in call.sides]
    blamed = (comparison.cause and comparison.cause.blamed_ranks) or odd_ones_out(numbers)
    odd = next((i for i, side in enumerate(numbers) if not set(side).isdisjoint(blamed)), 1)
    parts = [
        f"{ranks(side)} issued {collective_phrase(collective)} in {collective_place(graph, collective)}"
        for side, (_, graph, collective) in zip(numbers, located, strict=True)
    ]
    rank, index = call.sides[odd][0].ranks[0], located[odd][0]
    text = (
        f"collective {call.position} of process group {comparison.group} {_cannot_match(comparison)}"
        f"{at_step(analysis.step_at(rank.number, index))}: {listing(parts, 'but')}"
    )
    return _finding(analysis, comparison, text, blamed, rank, index, [graph for _, graph, _ in located])


def _unequal_numbers(analysis: Analysis, comparison: GroupComparison, cause: OrderDifference) -> Finding:
    graphs = [graph for side in cause.sides[:2] for graph in side.graphs() if graph.collectives]
    why = f"because{at_step(cause.step)} {what_happened(cause)}"
    text = f"the collectives of process group {comparison.group} {_cannot_match(comparison)}, {why}"
    return _finding(analysis, comparison, text, cause.blamed_ranks, cause.odd.rank, cause.odd.start, graphs)


def _ended_early(analysis: Analysis, comparison: GroupComparison) -> Finding | None:
    """A rank that was merely stopped sooner has fewer calls too, so this needs a clean end."""
    longest = max(comparison.issued, key=len)
    shorter = (each for each in comparison.issued if len(each) < len(longest))
    short = {rank.number: len(each) for each in shorter for rank in each.ranks if ran_to_end(rank)}
    if not short:
        return None
    calls = min(short.values())
    others = [number for each in comparison.issued for number in each.numbers if number not in short]
    index, graph, collective = longest.locate(calls)
    text = (
        f"{ranks(short)} ended after {count(calls, 'collective')} on process group {comparison.group}, so the "
        f"{collective.op} that {ranks(longest.numbers)} issued in {collective_place(graph, collective)}"
        f"{at_step(analysis.step_at(longest.numbers[0], index))} {_cannot_match(comparison)}"
    )
    return _finding(analysis, comparison, text, odd_ones_out([list(short), others]), longest.ranks[0], index, [graph])


def _finding(
    analysis: Analysis,
    comparison: GroupComparison,
    text: str,
    blamed: list[int],
    rank: Rank,
    index: int,
    graphs: list[Graph],
) -> Finding:
    unsure, step = comparison.eager_code_may_match, analysis.step_at(rank.number, index)
    if cause := comparison.cause:
        rank, index, step = cause.odd.rank, cause.odd.start, cause.step
    details = [
        f"{ranks(each.numbers)}: {count(len(each), 'collective')} on process group {each.group}"
        for each in comparison.issued[:_MOST_DETAILS]
    ]
    return Finding(
        "collective-mismatch",
        "warning" if unsure else "error",
        sentence(text + _MAYBE_EAGER * unsure),
        blamed,
        step,
        index,
        functions_of(graphs),
        details,
        FIX,
        spot_at(rank, index),
    )


def _absent_ranks(analysis: Analysis, comparison: GroupComparison) -> Finding | None:
    """Only the default group's members are known. Those that ended well must have taken part in eager code."""
    if comparison.group != _DEFAULT_GROUP:
        return None
    members = {number for each in comparison.issued for number in each.numbers}
    absent = [rank.number for rank in comparable_ranks(analysis) if rank.number not in members and ran_to_end(rank)]
    if not absent:
        return None
    issued = comparison.issued[0]
    index, graph, collective = issued.locate(0)
    rank = issued.ranks[0]
    step = analysis.step_at(rank.number, index)
    text = (
        f"{ranks(issued.numbers)} issued {collective_phrase(collective)} on the default process group in "
        f"{collective_place(graph, collective)}{at_step(step)}, but no graph of "
        f"{ranks(absent)} has a collective on it, so only eager code can have matched it"
    )
    severity = "warning" if all(ran_to_end(analysis.trace.ranks[number]) for number in issued.numbers) else "error"
    blamed = odd_ones_out([issued.numbers, absent])
    functions, spot = functions_of([graph]), spot_at(rank, index)
    return Finding("collective-mismatch", severity, sentence(text), blamed, step, index, functions, [], FIX, spot)
