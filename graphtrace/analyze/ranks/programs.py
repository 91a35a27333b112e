"""Ranks that run the same program, each lined up with one reference order.

On its own, a rank's order can be read in two ways: a call too many looks like a step with a call too few. So the steps
are found in the most regular order and carried over to the others.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze import thresholds
from graphtrace.analyze.ranks.align import Aligner, Edit
from graphtrace.analyze.ranks.order import Order
from graphtrace.analyze.steps.alphabet import letter_codes, without
from graphtrace.analyze.steps.table import Column, StepLayout

_MOST_CANDIDATES = 8
_EDIT_BUDGET = 8000  # for all orders together
_FEWEST_EDITS = 8
_LONGEST_OWN_LOOP = 16


@dataclass(eq=False)
class Alignment:
    """One order, lined up with its program's reference."""

    reference: Order
    order: Order
    edits: list[Edit]
    own_letters: set[str]  # run time and again here, and never by the reference
    missing_letters: set[str]  # the other way round
    matched: NDArray[np.int32]  # for each execution, the reference's that it stands for, or -1
    ref_reach: int  # how much of the reference was compared
    reach: int
    complete: bool  # False if it differs too often to follow
    stepwise: bool  # whether the steps that it suggests by itself are the reference's, one for one
    layout: StepLayout = field(init=False)

    @cached_property
    def furthest_match(self) -> NDArray[np.int32]:
        """Like `matched`, but an execution without a match has that of the one before it. So it is sorted."""
        return np.maximum.accumulate(self.matched)

    def index_of(self, position: int) -> int | None:
        """The execution that stands for this one of the reference."""
        index = int(np.searchsorted(self.furthest_match, np.int32(position)))
        return index if index < len(self.matched) and self.matched[index] == position else None


@dataclass(eq=False)
class Program:
    """The ranks that run one program: replicas, or one stage of a pipeline."""

    reference: Order
    layout: StepLayout  # of the reference
    members: list[Alignment]  # the reference first

    @cached_property
    def numbers(self) -> list[int]:
        return sorted(number for member in self.members for number in member.order.numbers)

    @cached_property
    def one_sided_letters(self) -> set[str]:
        """Graphs that some ranks run time and again and others never, such as logging on rank 0."""
        return {letter for member in self.members for letter in member.own_letters | member.missing_letters}


def find_programs(orders: list[Order]) -> list[Program]:
    """`orders` come most ranks first."""
    programs = []
    most_edits = max(_FEWEST_EDITS, _EDIT_BUDGET // max(len(orders) - 1, 1))
    unplaced = {order: position for position, order in enumerate(orders)}
    running: dict[str, list[Order]] = defaultdict(list)
    for order in orders:
        for letter in order.counts:
            running[letter].append(order)

    def related_to(order: Order) -> list[Order]:
        sharing = {other for letter in order.counts for other in running[letter] if other in unplaced}
        return [other for other in sorted(sharing, key=unplaced.__getitem__) if are_related(order, other)]

    for first in orders:
        while first in unplaced:
            reference = _choose_reference(related_to(first))
            alike = [order for order in related_to(reference) if order is not reference]
            own = [reference, *(order for order in alike if _same_program(reference, order))]
            programs.append(_program([_align(reference, order, most_edits) for order in own]))
            for order in own:
                del unplaced[order]
    return programs


def _program(members: list[Alignment]) -> Program:
    reference = members[0].order
    layout = reference.layout if reference.marked else _without_warm_up(reference, members)
    for member in members:
        member.layout = layout if member.order is reference else _carry_over(layout, member)
    return Program(reference, layout, members)


def are_related(a: Order, b: Order) -> bool:
    shared = a.counts.keys() & b.counts.keys()
    shares = (sum(order.counts[letter] for letter in shared) / len(order.text) for order in (a, b))
    return max(shares) >= thresholds.SAME_PROGRAM_SHARE


def _choose_reference(orders: list[Order]) -> Order:
    votes: Counter[Order] = Counter()
    # In sorted order, an order comes just before those that go on from it. It votes for the last of them.
    longer = None
    for order in sorted(orders, key=lambda order: order.text, reverse=True):
        longer = longer if longer and longer.text.startswith(order.text) and not order.marked else order
        votes[longer] += len(order.ranks)
    candidates = sorted(votes, key=lambda order: (-votes[order], order.numbers[0]))[:_MOST_CANDIDATES]
    if len(candidates) == 1:
        return candidates[0]
    letters = [set(order.counts) for order in candidates]
    unshared = set.union(*letters) - set.intersection(*letters)
    typical = np.median([len(order.text) for order in orders for _ in order.ranks])

    def drawbacks(order: Order) -> tuple[object, ...]:
        short = len(order.text) < typical * thresholds.SHORT_RECORD_SHARE
        return short, order.ends_at_a_gap, not order.marked, order.irregularity(unshared)

    return min(candidates, key=drawbacks)


def _same_program(reference: Order, order: Order) -> bool:
    """Pipeline stages run other functions, or the same ones to another schedule from their first step on."""
    layout = reference.layout
    if len(layout) < 2 or reference.text.startswith(order.text[: layout.end[0]]) or len(order.layout) < 2:
        return True
    unshared = reference.counts.keys() ^ order.counts.keys()
    theirs, ours = (without(each.usual_step, unshared) for each in (reference, order))
    if len(theirs) == len(ours) and ours in theirs * 2:
        return ours == theirs or not order.finished or any(order.irregularity(set()))
    habitual = all(
        not each.pattern[:2].any() and np.mean(each.pattern == 0) > thresholds.OWN_PROGRAM_SHARE
        for each in (layout, order.layout)
    )
    return not (theirs and ours and habitual)


def _align(reference: Order, order: Order, most_edits: int) -> Alignment:
    own, missing = _run_only_by(order, reference), _run_only_by(reference, order)
    (theirs, ref_places), (ours, places) = _shared_part(reference, missing), _shared_part(order, own)
    aligner = Aligner(theirs, ours, len(reference.usual_step), reference.finished and order.finished)

    def search(borders: Iterable[tuple[int, int]]) -> list[Edit]:
        return list(islice(aligner.edits(borders), most_edits + 1))

    found = search(zip(_marked_borders(reference, ref_places), _marked_borders(order, places), strict=False))
    stepwise = bool(own) and len(order.layout) == len(reference.layout) and not order.layout.pattern.any()
    if len(found) > 1 and aligner.finished and _both_irregular(reference, order):
        firsts = np.searchsorted(ref_places, reference.layout.first), np.searchsorted(places, order.layout.first)
        by_step = search(zip(firsts[0].tolist(), firsts[1].tolist(), strict=True))
        if len(by_step) <= len(found) and sum(edit.size for edit in by_step) <= sum(edit.size for edit in found):
            found, stepwise = by_step, True
    if found and not order.finished and _cut_short_between_steps(reference, ours, ref_places, found[-1]):
        found[-1] = found[-1]._replace(ref_end=found[-1].ref_start)
    complete = len(found) <= most_edits
    matched = np.full(len(order.text), -1, np.int32)
    ref_at = at = 0
    for edit in found:
        matched[places[at : edit.start]] = ref_places[ref_at : edit.ref_start]
        ref_at, at = edit.ref_end, edit.end
    rest = min(len(theirs) - ref_at, len(ours) - at) if complete else 0
    matched[places[at : at + rest]] = ref_places[ref_at : ref_at + rest]
    edits = [Edit(*_span(ref_places, *edit[:2]), *_span(places, *edit[2:])) for edit in found]
    reach = int(ref_places[ref_at + rest]), int(places[at + rest])
    return Alignment(reference, order, edits, own, missing, matched, *reach, complete, stepwise)


def _run_only_by(order: Order, other: Order) -> set[str]:
    """Time and again. An order that was cut short may just not have got that far."""
    reached = order.counts if other.finished else set(order.text[: len(other.text) - 1])
    return {letter for letter in reached if order.counts[letter] > 1 and letter not in other.counts}


def _both_irregular(reference: Order, order: Order) -> bool:
    """Then a search can pair the wrong steps, while equally many steps suggest that step belongs to step."""
    return not order.marked and bool(reference.layout.pattern.any()) and len(order.layout) == len(reference.layout)


def _marked_borders(order: Order, places: Column) -> list[int]:
    borders: list[int] = np.searchsorted(places, order.layout.first if order.marked else []).tolist()
    return borders


def _cut_short_between_steps(reference: Order, ours: str, ref_places: Column, edit: Edit) -> bool:
    """An order that ends on inference graphs where the other begins a training step added them to the step before."""
    alphabet, place = reference.alphabet, int(ref_places[edit.ref_start])
    if edit.end < len(ours) or edit.start == edit.end or any(alphabet.directions(ours[edit.start :])):
        return False
    opening = reference.text[place : place + 1]
    if opening not in alphabet.forward or place not in reference.layout.first[1:]:
        return False
    # The same function without gradients does stand in for the other's.
    return alphabet.roles[opening].definition != alphabet.roles[ours[edit.start]].definition


def _shared_part(order: Order, unshared: set[str]) -> tuple[str, Column]:
    """The order without these letters; and the position of each letter that is kept, then the order's length."""
    text = order.text
    if not unshared:
        return text, np.arange(len(text) + 1)
    codes = letter_codes(text)
    kept = ~np.isin(codes, list(map(ord, unshared)))
    for start, end in _own_loops(order, unshared):
        kept[start:end] = False
    return codes[kept].tobytes().decode("utf-32-le", "surrogatepass"), np.append(np.flatnonzero(kept), len(text))


def _own_loops(order: Order, unshared: set[str]) -> list[tuple[int, int]]:
    """An evaluation that only some ranks run can call functions of the training step too, such as a metric."""
    alphabet = order.alphabet
    letters = order.counts.keys() - alphabet.forward - alphabet.backward - alphabet.update - alphabet.communicating
    if not (order.counts.keys() & alphabet.backward and letters & unshared and letters - unshared):
        return []
    loops = re.finditer(rf"([{re.escape(''.join(letters))}]{{2,{_LONGEST_OWN_LOOP}}}?)\1+", order.text)
    return [loop.span() for loop in loops if not unshared.isdisjoint(loop[1])]


def _span(places: Column, start: int, end: int) -> tuple[int, int]:
    return int(places[start]), int(places[end - 1] + 1 if end > start else places[start])


def _without_warm_up(reference: Order, members: list[Alignment]) -> StepLayout:
    """First calls that ranks make in different orders are a warm-up, even where they look like a step."""
    layout = reference.layout
    trains = bool(set(reference.usual_step) & reference.alphabet.backward)
    warm_up = 0
    for member in members:
        if member.edits and len(layout) > 2:
            ref_start, ref_end, start, end = member.edits[0]
            reordered = sorted(reference.text[ref_start:ref_end]) == sorted(member.order.text[start:end])
            if reordered and ref_start < (layout.first[0] + 1 if trains else layout.end[0]):
                warm_up = max(warm_up, ref_end)
    return StepLayout(reference.text, layout.first[layout.first >= warm_up]) if warm_up else layout


def _carry_over(layout: StepLayout, member: Alignment) -> StepLayout:
    text = member.order.text
    if member.order.marked or not member.complete or not member.reach:
        return member.order.layout
    if member.stepwise:
        return StepLayout(text, member.order.layout.first[len(member.order.layout) - len(layout) :])
    # Each execution takes the place of its match, or of what it replaces, or of the one before it.
    places = member.matched[: member.reach].astype(np.int64)
    for ref_start, ref_end, start, end in member.edits:
        if ref_end > ref_start:
            places[start:end] = np.minimum(np.arange(ref_start, ref_start + end - start), ref_end - 1)
    starts = np.searchsorted(np.maximum.accumulate(places), layout.first[layout.first < member.ref_reach])
    starts = starts[starts < len(text)]
    if member.reach < len(text):
        last = int(starts[-1]) if len(starts) else 0
        later = last + np.array(member.order.cutter.starts(text[last:]), np.int64)
        starts = np.append(starts, later[later >= member.reach])
    return StepLayout(text, starts)
