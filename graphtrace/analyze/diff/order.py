"""How the order and the times of one rank differ between two runs."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from graphtrace._text import count
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.diff.changes import Call, Change, Timing
from graphtrace.analyze.diff.functions import Pair
from graphtrace.analyze.graphs.compiles import compile_time_ns
from graphtrace.analyze.graphs.identity import role
from graphtrace.analyze.graphs.runs import runs_by
from graphtrace.analyze.ranks.order import ran_to_end
from graphtrace.analyze.steps.table import LOST, Source
from graphtrace.analyze.wording import chain, graph_name, steps_phrase

_MOST_PATTERNS = 1000
_MOST_LINES = 8


def has_usable_order(analysis: Analysis, number: int) -> bool:
    """Before a gap it takes two whole steps to know the usual one."""
    return number in analysis.alignments and (number not in analysis.incomplete or len(analysis.steps[number]) > 2)


def _calls(analysis: Analysis, number: int, pairs: list[Pair], side: int) -> list[Call]:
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
    calls, indexes = _calls(analysis, number, pairs, side), rank.executions.graph_index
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
        own = np.array([codes.setdefault(call, len(codes)) for call in _calls(analysis, number, pairs, side)])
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


def compare_times(
    old: Analysis, old_number: int, new: Analysis, new_number: int, pairs: list[Pair]
) -> Iterator[Timing]:
    before, after = _times(old, old_number, pairs, 0), _times(new, new_number, pairs, 1)
    for key in sorted(before.keys() | after.keys()):
        yield Timing(key[1], before.get(key), after.get(key))


def _times(analysis: Analysis, number: int, pairs: list[Pair], side: int) -> dict[tuple[int, str], int]:
    """Medians over the steps without a compile. The number in a key gives the rows their order."""
    rank, steps = analysis.steps[number].rank, analysis.steps[number]
    times = {(0, "compiling, in all"): sum(map(compile_time_ns, rank.compiles))}
    ordinary = ~analysis.compiling_steps[: len(steps)]
    if number in analysis.incomplete or steps.source is not Source.ORDER:
        ordinary &= steps.whole
    if rank.order_source != "graphtrace" or not steps.timed or not ordinary.any():
        return times
    columns = {"step": steps.duration_ns, "step: between graphs": steps.between_ns, "step: in graphs": steps.graph_ns}
    times |= {(1, name): int(np.median(column[ordinary])) for name, column in columns.items()}
    calls = dict(zip(rank.executions.graphs, _calls(analysis, number, pairs, side), strict=True))
    counted = np.append(ordinary, False)  # the last entry is for step -1
    for position, indexes in runs_by(rank.executions, lambda graph: calls[graph].function).items():
        in_steps = analysis.step_column(number)[indexes]
        kept = counted[in_steps]
        _, rows = np.unique(in_steps[kept], return_inverse=True)
        spent = np.bincount(rows, np.maximum(rank.executions.duration_ns[indexes[kept]], 0))
        if position >= 0 and spent.any():
            times[2 + position, f"step: in {pairs[position].name}"] = int(np.median(spent[spent > 0]))
    return times
