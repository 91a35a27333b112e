"""How the order of one rank differs between two runs."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from graphtrace._text import count
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.diff.changes import Call, Change
from graphtrace.analyze.diff.functions import Pair
from graphtrace.analyze.graphs.identity import role
from graphtrace.analyze.ranks.order import ran_to_end
from graphtrace.analyze.steps.table import LOST
from graphtrace.analyze.wording import chain, graph_name, steps_phrase

_MOST_PATTERNS = 1000
_MOST_LINES = 8


def has_usable_order(analysis: Analysis, number: int) -> bool:
    """Before a gap it takes two whole steps to know the usual one."""
    return number in analysis.alignments and (number not in analysis.incomplete or len(analysis.steps[number]) > 2)


def calls_of(analysis: Analysis, number: int, pairs: list[Pair], side: int) -> list[Call]:
    """One for each of the graphs that the rank's executions refer to."""
    functions = [(pair.before, pair.after)[side] for pair in pairs]
    positions = {(f.name, f.file, f.line): position for position, f in enumerate(functions)}
    calls = []
    for graph in analysis.steps[number].rank.executions.graphs:
        position = positions.get(role(graph).definition)
        piece = 0 if position is None else functions[position].piece(graph)
        calls.append(Call(-1 if position is None else position, piece, graph.kind, graph_name(graph)))
    return calls


def _patterns(analysis: Analysis, number: int, pairs: list[Pair], side: int) -> dict[tuple[Call, ...], str]:
    """Each distinct step, the usual one first, and where it occurs."""
    rank, steps = analysis.steps[number].rank, analysis.steps[number]
    calls, indexes = calls_of(analysis, number, pairs, side), rank.executions.graph_index
    whole = steps.pattern if ran_to_end(rank) or len(steps) == 1 else steps.pattern[:-1]
    found = {}
    for pattern in np.unique(whole[whole != LOST])[:_MOST_PATTERNS].tolist():
        numbers = np.flatnonzero(whole == pattern)
        ran = indexes[steps.first[numbers[0]] : steps.end[numbers[0]]].tolist()
        found[tuple(calls[index] for index in ran)] = steps_phrase(numbers[:1000].tolist())
    if steps.warm_up:
        found.setdefault(tuple(calls[index] for index in indexes[: steps.warm_up].tolist()), "warm-up")
    return found


def usual_calls(analysis: Analysis, number: int, pairs: list[Pair], side: int) -> list[Call]:
    return list(next(iter(_patterns(analysis, number, pairs, side)), ())) if number in analysis.alignments else []


def _same_order(old: Analysis, old_number: int, new: Analysis, new_number: int, pairs: list[Pair]) -> bool:
    """Then nothing differs, even if only one of the runs marks its steps."""
    codes: dict[Call, int] = {}
    orders = []
    for side, (analysis, number) in enumerate([(old, old_number), (new, new_number)]):
        own = np.array([codes.setdefault(call, len(codes)) for call in calls_of(analysis, number, pairs, side)])
        orders.append(own[analysis.steps[number].rank.executions.graph_index])
    return bool(np.array_equal(orders[0], orders[1]))


def compare_order(
    old: Analysis, old_number: int, new: Analysis, new_number: int, pairs: list[Pair]
) -> Iterator[Change]:
    if not (has_usable_order(old, old_number) and has_usable_order(new, new_number)):
        return
    if _same_order(old, old_number, new, new_number, pairs):
        return
    before, after = _patterns(old, old_number, pairs, 0), _patterns(new, new_number, pairs, 1)
    was, now = next(iter(before), ()), next(iter(after), ())
    lost, added = (
        [f"{where}: {chain(call.name for call in calls)}" for calls, where in own.items() if calls not in other]
        for own, other in ((before, after), (after, before))
    )
    # A kind of step that a run with a gap lacks may be among what it lost.
    if was == now:
        lost, added = [] if new_number in new.incomplete else lost, [] if old_number in old.incomplete else added
    if was != now and (lost or added):
        message = f"The usual step went from {count(len(was), 'execution')} to {len(now):,}."
        if len(was) == len(now):
            message = f"The usual step still has {count(len(was), 'execution')}, but other ones or in another order."
        yield Change("order", message, None, [chain(c.name for c in was)], [chain(c.name for c in now)])
    elif lost or added:
        yield Change(
            "order",
            "The usual step is the same, but other steps are not.",
            None,
            lost[:_MOST_LINES],
            added[:_MOST_LINES],
        )
    counted = old_number not in old.incomplete and new_number not in new.incomplete
    if counted and (steps := len(old.steps[old_number])) != len(new.steps[new_number]):
        yield Change("steps", f"The run went from {count(steps, 'step')} to {len(new.steps[new_number]):,}.")
