"""Findings about ranks that keep the others waiting."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from graphtrace._text import count, duration, ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks.stages import are_stages
from graphtrace.analyze.checks.stragglers.lateness import Floats, Race
from graphtrace.analyze.finding import Finding, spot_at
from graphtrace.analyze.graphs.identity import letter_codes
from graphtrace.analyze.ranks.programs import Family
from graphtrace.analyze.wording import functions_of, graph_phrase, sentence, slot_phrase
from graphtrace.model import Graph, Rank

_FEWEST_LATE_STEPS = 3
_ON_TIME_PENALTY = 0.2  # so a rank that is late in every fifth step still counts
_MOST_FINDINGS = 8


@dataclass
class _Straggler:
    rank: Rank
    rows: NDArray[np.int64]  # the late ones of the race's steps
    delay_ns: float
    slot: int = 0  # where it loses the time, the first time that it does


def races(analysis: Analysis) -> list[Race]:
    """One for each family that has enough timed ranks and ordinary steps. Stages wait for each other by design."""
    found = (_race(analysis, family) for family in analysis.families if not are_stages(analysis, family))
    return [race for race in found if race and np.count_nonzero(race.ordinary) >= _FEWEST_LATE_STEPS]


def _race(analysis: Analysis, family: Family) -> Race | None:
    typical = np.median([member.ref_reach for member in family.members])
    members = [member for member in family.members if member.ref_reach >= typical / 2]
    timed = [rank for member in members for rank in member.order.ranks if rank.order_source == "graphtrace"]
    return Race(analysis, family, sorted(timed, key=lambda rank: rank.number)) if len(timed) > 1 else None


def find_stragglers(race: Race) -> Iterator[Finding]:
    alike = defaultdict(list)
    letters = letter_codes(race.analysis.order_of[race.reference.number].text)[race.positions]
    for straggler in _stragglers(race, letters):
        alike[letters[straggler.slot // 2], straggler.slot % 2].append(straggler)
    for group in sorted(alike.values(), key=lambda group: -group[0].delay_ns * len(group[0].rows))[:_MOST_FINDINGS]:
        yield _finding(race, group)


def _stragglers(race: Race, letters: NDArray[np.uint32]) -> list[_Straggler]:
    """By the most trustworthy measure that names someone. If it names everyone, it mistook waiting for lateness."""
    for measure in race.measures():
        late = [found for rank in race.ranks if (found := _sustained(race, rank, measure(rank)))]
        for straggler in late:
            straggler.slot = _worst_slot(race, straggler, letters)
        late = [straggler for straggler in late if not race.waiting[straggler.slot]]
        if 0 < len(late) < len(race.ranks):
            return late
        if len(late) > 1 and (worst := _far_worse(late)):
            return [worst]
    return []


def _far_worse(late: list[_Straggler]) -> _Straggler | None:
    second, worst = sorted(late, key=lambda found: found.delay_ns * len(found.rows))[-2:]
    return worst if worst.delay_ns * len(worst.rows) > 4 * second.delay_ns * len(second.rows) else None


def _sustained(race: Race, rank: Rank, delays: Floats) -> _Straggler | None:
    """The stretch of steps in which the rank is most often late, if chance cannot explain it."""
    rows = np.flatnonzero(race.ordinary)
    late = delays[rows] > race.threshold_ns
    if np.count_nonzero(late) < _FEWEST_LATE_STEPS:
        return None
    # Noise is smaller than a real delay, and must not move its start.
    late &= delays[rows] > np.quantile(delays[rows][late], 0.75) / 3
    score = np.append(0, np.cumsum(np.where(late, 1, -_ON_TIME_PENALTY)))
    gain = score - np.minimum.accumulate(score)
    end = int(gain.argmax())
    if gain[end] < _FEWEST_LATE_STEPS + max(0, 3 * math.log(len(rows) / 20)) - 1e-9:
        return None
    start = int(score[:end].argmin())
    found = rows[start:end][late[start:end]]
    return _Straggler(rank, found, float(np.median(delays[found])))


def _worst_slot(race: Race, straggler: _Straggler, letters: NDArray[np.uint32]) -> int:
    """Where it takes longer than the others or, if they wait in that very slot, than it used to."""
    slots = race.slots(straggler.rank)
    rows = np.searchsorted(race.edges, np.arange(len(slots)), "right") - 1
    late = np.isin(rows, straggler.rows)
    kinds = 2 * np.repeat(letters, 2).astype(np.int64) + np.arange(len(slots)) % 2

    def per_step(values: Floats, chosen: NDArray[np.bool_]) -> Floats:
        return np.bincount(kinds[chosen], values[chosen], kinds.max() + 1) / len(np.unique(rows[chosen]))

    excess = per_step(slots - race.typical_slots, late)
    if excess.max() < straggler.delay_ns / 2:
        excess = np.maximum(excess, per_step(slots, late) - per_step(slots, race.quick_events))
    candidates = np.flatnonzero(late & (kinds == excess.argmax()))
    candidates = candidates[rows[candidates] == rows[candidates[0]]] if len(candidates) else np.flatnonzero(late)
    return int(candidates[slots[candidates].argmax()])


def _slow_place(race: Race, straggler: _Straggler) -> tuple[int, bool]:
    """An execution, and whether the time goes inside it. Between two that all ranks run, it can run its own."""
    indexes, (position, inside) = race.indexes(straggler.rank), divmod(straggler.slot, 2)
    index = int(indexes[position])
    after = int(indexes[position - 1]) + 1 if position and not inside else index
    own = straggler.rank.executions.duration_ns[after:index]
    if own.sum() > straggler.delay_ns / 2:
        return after + int(own.argmax()), True
    return index, bool(inside)


def _finding(race: Race, group: list[_Straggler]) -> Finding:
    first = min(group, key=lambda straggler: straggler.rows[0])
    rank, (index, inside) = first.rank, _slow_place(race, first)
    graph, before = rank.executions[index].graph, rank.executions[max(index - 1, 0)].graph
    where = slot_phrase(before, graph, inside)
    numbers = [straggler.rank.number for straggler in group]
    step, last = (int(race.steps[first.rows[end]]) for end in (0, -1))
    later = int(np.count_nonzero(race.ordinary[first.rows[0] :]))
    when = f"from step {step}" if len(first.rows) >= 0.8 * later else f"in {len(first.rows):,} of steps {step}-{last}"
    delay = duration(float(f"{np.median([straggler.delay_ns for straggler in group]):.2g}"))
    text = f"{when}, {ranks(numbers)} {'is' if len(numbers) == 1 else 'are'} about {delay} late, {where}"
    others = sorted({other.number for other in race.ranks} - set(numbers))
    if (waits_in := _next_collective(race, first.slot)) and others:
        text += f"; {ranks(others)} only wait{'s' if len(others) == 1 else ''}, in {graph_phrase(waits_in)}"
    details = [
        f"rank {found.rank.number}: late in {count(len(found.rows), 'step')} from step {race.steps[found.rows[0]]}, "
        f"{duration(found.delay_ns * len(found.rows))} in all"
        for found in group[:8]
    ]
    fix = (
        "Compare that rank's input sizes and hardware with the others'."
        if inside
        else "Look at what that rank does there: data loading, logging, saving or garbage collection."
    )
    functions = functions_of(filter(None, [graph, None if inside else before, waits_in]))
    return Finding(
        "straggler", "warning", sentence(text), numbers, step, index, functions, details, fix, spot_at(rank, index)
    )


def _next_collective(race: Race, slot: int) -> Graph | None:
    """The next graph with a collective, if the others really spend the time there."""
    for following in (slot + np.flatnonzero(race.waiting[slot:])[:1]).tolist():
        if max(race.slots(peer)[following] for peer in race.peers) > race.threshold_ns:
            return race.reference.executions[int(race.positions[following // 2])].graph
    return None
