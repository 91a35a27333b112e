"""Ranks that run the same program, each lined up with one reference order.

On its own, a rank's order can be read in two ways: a call too many looks like a step with a call too few. So the steps
are found in the most regular order and carried over to the others.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.align import Aligner, Edit
from graphtrace.analyze.identity import Alphabet, letter_codes, without
from graphtrace.analyze.period import usual_step
from graphtrace.analyze.segment import Segmenter
from graphtrace.analyze.steps import Column, Layout
from graphtrace.model import Rank

_MOST_CANDIDATES = 8
_EDIT_BUDGET = 8000  # for all orders together
_FEWEST_EDITS = 8


@dataclass(eq=False)
class Order:
    """One order of functions and directions, and the ranks that ran it."""

    text: str
    alphabet: Alphabet
    ranks: list[Rank]

    @property
    def numbers(self) -> list[int]:
        return [rank.number for rank in self.ranks]

    @cached_property
    def finished(self) -> bool:
        return any(ran_to_end(rank) for rank in self.ranks)

    @cached_property
    def comparable(self) -> str:
        """Past lost executions, positions no longer mean the same on all ranks."""
        gaps = self.ranks[0].gaps
        return self.text[: gaps[0].index] if gaps else self.text

    @cached_property
    def counts(self) -> dict[str, int]:
        return {chr(code): count for code, count in enumerate(np.bincount(letter_codes(self.text)).tolist()) if count}

    @cached_property
    def segmenter(self) -> Segmenter:
        fell_back = any(entry.status in ("limit", "failed") for rank in self.ranks for entry in rank.compiles)
        return Segmenter(usual_step(self.text, self.alphabet, self.finished), self.alphabet, fell_back)

    @cached_property
    def layout(self) -> Layout:
        """As this order alone suggests."""
        return Layout(self.text, self.segmenter.starts(self.text))

    @property
    def oddities(self) -> int:
        odd = self.layout.pattern != 0
        cut_short = not self.finished and len(odd) > 1 and self.segmenter.usual.startswith(self.layout.text(-1))
        return int(np.count_nonzero(odd[:-1] if cut_short else odd)) + int(not len(odd) or self.layout.first[0] > 0)


def ran_to_end(rank: Rank) -> bool:
    return rank.ended is not False and not (rank.processes and rank.processes[0].error)


@dataclass(eq=False)
class Alignment:
    reference: Order
    order: Order
    edits: list[Edit]
    own_letters: set[str]  # run time and again here, and never by the reference
    missing_letters: set[str]  # the other way round
    matched: NDArray[np.int32]  # for each execution, the reference's that it stands for, or -1
    ref_reach: int  # how much of the reference was compared
    reach: int
    complete: bool  # False if it differs too often to follow
    layout: Layout = field(init=False)


@dataclass(eq=False)
class Family:
    reference: Order
    layout: Layout  # of the reference
    members: list[Alignment]  # the reference too

    @cached_property
    def numbers(self) -> list[int]:
        return sorted(number for member in self.members for number in member.order.numbers)


def find_families(orders: list[Order]) -> list[Family]:
    """`orders` come most ranks first."""
    families = []
    most_edits = max(_FEWEST_EDITS, _EDIT_BUDGET // max(len(orders) - 1, 1))
    while orders:
        reference = _choose_reference([order for order in orders if _related(orders[0], order)])
        related = {order for order in orders if order is reference or _same_program(reference, order)}
        members = [_align(reference, order, most_edits) for order in orders if order in related]
        layout = _without_warm_up(reference, members)
        for member in members:
            member.layout = layout if member.order is reference else _carry_over(layout, member)
        families.append(Family(reference, layout, members))
        orders = [order for order in orders if order not in related]
    return families


def _related(a: Order, b: Order) -> bool:
    shared = a.counts.keys() & b.counts.keys()
    return any(2 * sum(order.counts[letter] for letter in shared) >= len(order.text) for order in (a, b))


def _choose_reference(orders: list[Order]) -> Order:
    votes: Counter[Order] = Counter()
    # In sorted order, an order comes just before those that go on from it. It votes for the last of them.
    longer = None
    for order in sorted(orders, key=lambda order: order.text, reverse=True):
        longer = longer if longer and longer.text.startswith(order.text) else order
        votes[longer] += len(order.ranks)
    candidates = sorted(votes, key=lambda order: (-votes[order], order.numbers[0]))[:_MOST_CANDIDATES]
    if len(candidates) == 1:
        return candidates[0]
    typical = np.median([len(order.comparable) for order in orders for _ in order.ranks])
    return min(candidates, key=lambda order: (len(order.comparable) < typical / 2, order.oddities))


def _same_program(reference: Order, order: Order) -> bool:
    """Pipeline stages run other functions, or the same ones to another schedule from their first step on."""
    if not _related(reference, order):
        return False
    layout = reference.layout
    if len(layout) < 2 or order.text.startswith(reference.text[: layout.end[0]]) or len(order.layout) < 2:
        return True
    unshared = reference.counts.keys() ^ order.counts.keys()
    theirs, ours = (without(each.segmenter.usual, unshared) for each in (reference, order))
    if len(theirs) == len(ours) and ours in theirs * 2:
        return ours == theirs or not order.finished or order.oddities > 0
    habitual = all(not each.pattern[:2].any() and np.mean(each.pattern == 0) > 0.6 for each in (layout, order.layout))
    return not (theirs and ours and habitual)


def _align(reference: Order, order: Order, most_edits: int) -> Alignment:
    own, missing = (
        {letter for letter, count in a.counts.items() if count > 1 and letter not in b.counts}
        for a, b in ((order, reference), (reference, order))
    )
    if not order.finished:
        missing = {letter for letter in missing if reference.text.find(letter, 0, len(order.text) - 1) >= 0}
    theirs, ours = without(reference.comparable, missing), without(order.comparable, own)
    ref_places, places = _kept_places(reference.comparable, missing), _kept_places(order.comparable, own)
    aligner = Aligner(theirs, ours, len(reference.segmenter.usual), reference.finished and order.finished)
    found = list(islice(aligner.edits(), most_edits + 1))
    complete = len(found) <= most_edits
    matched = np.full(len(order.text), -1, np.int32)
    ref_at = at = 0
    for edit in found:
        matched[places[at : edit.start]] = ref_places[ref_at : edit.ref_start]
        ref_at, at = edit.ref_end, edit.end
    rest = min(len(theirs) - ref_at, len(ours) - at) if complete else 0
    matched[places[at : at + rest]] = ref_places[ref_at : ref_at + rest]
    edits = [Edit(*_span(ref_places, *edit[:2]), *_span(places, *edit[2:])) for edit in found]
    return Alignment(
        reference, order, edits, own, missing, matched, int(ref_places[ref_at + rest]), int(places[at + rest]), complete
    )


def _kept_places(text: str, dropped: set[str]) -> Column:
    """The position of each letter that is not dropped, then the text's length."""
    if not dropped:
        return np.arange(len(text) + 1)
    return np.append(np.flatnonzero(~np.isin(letter_codes(text), list(map(ord, dropped)))), len(text))


def _span(places: Column, start: int, end: int) -> tuple[int, int]:
    return int(places[start]), int(places[end - 1] + 1 if end > start else places[start])


def _without_warm_up(reference: Order, members: list[Alignment]) -> Layout:
    """First calls that ranks make in different orders are a warm-up, even where they look like a step."""
    layout = reference.layout
    trains = bool(set(reference.segmenter.usual) & reference.alphabet.backward)
    warm_up = 0
    for member in members:
        if member.edits and len(layout) > 2:
            ref_start, ref_end, start, end = member.edits[0]
            reordered = sorted(reference.text[ref_start:ref_end]) == sorted(member.order.text[start:end])
            if reordered and ref_start < (layout.first[0] + 1 if trains else layout.end[0]):
                warm_up = max(warm_up, ref_end)
    return Layout(reference.text, layout.first[layout.first >= warm_up]) if warm_up else layout


def _carry_over(layout: Layout, member: Alignment) -> Layout:
    text = member.order.text
    if not member.complete or not member.reach:
        return member.order.layout
    # Each execution takes the place of its match, or of what it replaces, or of the one before it.
    places = member.matched[: member.reach].astype(np.int64)
    for ref_start, ref_end, start, end in member.edits:
        if ref_end > ref_start:
            places[start:end] = np.minimum(np.arange(ref_start, ref_start + end - start), ref_end - 1)
    starts = np.searchsorted(np.maximum.accumulate(places), layout.first[layout.first < member.ref_reach])
    starts = starts[starts < len(text)]
    if member.reach < len(text):
        last = int(starts[-1]) if len(starts) else 0
        later = last + np.array(member.order.segmenter.starts(text[last:]), np.int64)
        starts = np.append(starts, later[later >= member.reach])
    return Layout(text, starts)
