"""Which orders run one program, and which execution of each stands for which of the program's reference."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.ranks.differences import OrderDifference
from graphtrace.analyze.ranks.order import Order
from graphtrace.analyze.ranks.programs import Alignment, Program, are_related
from graphtrace.analyze.ranks.stepwise.edit_script import edit_script
from graphtrace.analyze.ranks.stepwise.step_texts import StepText, StepTexts
from graphtrace.analyze.steps.alphabet import common_prefix
from graphtrace.analyze.steps.table import LOST, Source


@dataclass(eq=False)
class StepwiseProgram(Program):
    texts: list[StepTexts]  # for each member
    differences: list[OrderDifference] = field(default_factory=list)


def with_comparable_steps(orders: list[Order]) -> list[Order]:
    """Those with recorded steps; but none where replicas differ in source, as when rank 0 alone calls step()."""
    sources: dict[frozenset[str], set[Source]] = defaultdict(set)
    for order in orders:
        sources[frozenset(order.counts)].add(order.source)
    if any(len(found) > 1 for found in sources.values()):
        return []
    trained = [letters for letters, found in sources.items() if Source.OPTIMIZER in found or Source.MARKS in found]
    for order in orders:
        stopped_early = not order.finished and order.source in (Source.LOADER, Source.ORDER)
        may_train = order.ends_at_a_gap or not order.alphabet.forward.isdisjoint(order.counts)
        if stopped_early and may_train and any(letters.issuperset(order.counts) for letters in trained):
            return []
    return [order for order in orders if order.marked]


def find_stepwise_programs(orders: list[Order]) -> list[StepwiseProgram]:
    """`orders` come most ranks first."""
    with_warm_up = any(order.recorded is not None and order.recorded.borders.is_over.sum() < 2 for order in orders)
    groups: list[list[StepTexts]] = []
    running: dict[str, list[int]] = defaultdict(list)  # the groups whose first order has a letter
    for order in sorted(orders, key=lambda order: (order.ends_at_a_gap, -len(order.layout))):
        texts = StepTexts(order, with_warm_up)
        candidates = sorted({number for letter in order.counts for number in running[letter]})
        number = next((each for each in candidates if _same_program(groups[each][0], texts)), len(groups))
        if number == len(groups):
            groups.append([])
            for letter in order.counts:
                running[letter].append(number)
        groups[number].append(texts)
    return [_program(group) for group in groups]


def _same_program(theirs: StepTexts, ours: StepTexts) -> bool:
    """Pipeline stages run other functions, or the same ones to another schedule in every step."""
    if theirs.order.source is not ours.order.source or not are_related(theirs.order, ours.order):
        return False
    unshared = theirs.order.counts.keys() ^ ours.order.counts.keys()
    rows = (row for row in range(1, min(len(theirs), len(ours))) if theirs.has_all_of(row) and ours.has_all_of(row))
    compared = []
    for row in rows:
        a, b = (texts.row(row).lacking(unshared) for texts in (theirs, ours))
        if a.own == b.own or a.whole == b.whole:
            return True
        compared.append(sorted(a.own) == sorted(b.own))
    if theirs.order.sends_or_receives and ours.order.sends_or_receives:
        return theirs.text.startswith(ours.text) or ours.text.startswith(theirs.text)
    # One step, or none, cannot show a habit; unless it runs the same graphs in another order.
    return compared in ([], [False])


def _program(group: list[StepTexts]) -> StepwiseProgram:
    reference = group[0].order
    members = [_alignment(group[0], texts) for texts in group]
    return StepwiseProgram(reference, reference.layout, members, group)


def _alignment(theirs: StepTexts, ours: StepTexts) -> Alignment:
    """Only up to the first gap of either, like all that counts executions."""
    reference, order = theirs.order, ours.order
    matched = np.full(len(ours.text), -1, np.int32)
    if ours is theirs:
        matched[:] = np.arange(len(matched))
    for rows in () if ours is theirs else _rows_alike(theirs, ours):
        ref_offsets, offsets = _unedited(theirs.row(rows[0]), ours.row(rows[0]))
        matched[ours.first[rows, None] + offsets] = theirs.first[rows, None] + ref_offsets
    matched = matched[: len(order.text)]
    matched[matched >= len(reference.text)] = -1
    at = int(np.flatnonzero(matched >= 0).max(initial=-1)) + 1
    ref_at = int(matched.max(initial=-1)) + 1
    # The step in which a gap opens is not compared, but its beginning lines the ranks up in time.
    same = common_prefix(reference.text, order.text, ref_at, at)
    matched[at : at + same] = np.arange(ref_at, ref_at + same)
    rest = min(len(reference.text) - ref_at, len(order.text) - at)
    member = Alignment(reference, order, [], set(), set(), matched, ref_at + rest, at + rest, True, True)
    member.layout = order.layout
    return member


def _rows_alike(theirs: StepTexts, ours: StepTexts) -> Iterator[NDArray[np.intp]]:
    """The rows that both have, by what each ran in them."""
    size = min(len(theirs), len(ours))
    a, b = theirs.kind_of_row[:size], ours.kind_of_row[:size]
    rows = np.flatnonzero((a != LOST) & (b != LOST))
    pairs = (a * len(ours.kinds) + b)[rows]
    by_pair = np.argsort(pairs, kind="stable")
    return (each for each in np.split(rows[by_pair], np.flatnonzero(np.diff(pairs[by_pair])) + 1) if len(each))


def _unedited(theirs: StepText, ours: StepText) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The positions in each that the other has too."""
    ref_kept, kept = np.ones(len(theirs.whole), bool), np.ones(len(ours.whole), bool)
    for edit in edit_script(theirs.whole, ours.whole, theirs.is_cut, ours.is_cut):
        ref_kept[edit.ref_start : edit.ref_end] = kept[edit.start : edit.end] = False
    size = min(np.count_nonzero(ref_kept), np.count_nonzero(kept))
    return np.flatnonzero(ref_kept)[:size], np.flatnonzero(kept)[:size]
