"""The places where the ranks of one family part ways, and who is to blame at each."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from graphtrace.analyze.ranks.align import Edit
from graphtrace.analyze.ranks.programs import Alignment, Family
from graphtrace.model import Graph, Rank

StepAt = Callable[[int, int | None], int | None]
_MOST_GRAPHS = 2000


@dataclass(eq=False)
class Side:
    """Ranks that did the same at a parting. The positions are those of its first member."""

    members: list[Alignment]
    start: int
    end: int

    @cached_property
    def numbers(self) -> list[int]:
        return sorted(number for member in self.members for number in member.order.numbers)

    @property
    def size(self) -> int:
        return sum(len(member.order.ranks) for member in self.members)

    @property
    def rank(self) -> Rank:
        return self.members[0].order.ranks[0]

    @property
    def text(self) -> str:
        return self.members[0].order.text[self.start : self.end]

    def graphs(self, letters: Counter[str] | None = None) -> list[Graph]:
        """What it ran there, or only these letters of it."""
        executions, left = self.rank.executions, Counter(self.text) if letters is None else letters.copy()
        found = []
        for index, letter in enumerate(self.text[:_MOST_GRAPHS], self.start):
            if left[letter] > 0:
                left[letter] -= 1
                found.append(executions.graphs[executions.graph_index[index]])
        return found


@dataclass(eq=False)
class Parting:
    family: Family
    sides: list[Side]  # the one that the others are held against comes first
    blamed: list[Side] = field(default_factory=list)
    step: int | None = None
    ref_start: int = 0
    throughout: bool = False  # the first of a graph's many runs, where the other side never runs it

    @property
    def odd(self) -> Side:
        return self.sides[1]

    @property
    def blamed_ranks(self) -> list[int]:
        return sorted(number for side in self.blamed for number in side.numbers)

    @property
    def rejoined(self) -> bool:
        """Whether the odd side went on to run what the reference ran."""
        return all(side.members[0].reach > side.end for side in self.sides[:2])

    def changes(self, side: Side) -> tuple[list[Graph], list[Graph]]:
        """The graphs that this side left out, and those that it added."""
        theirs, ours = Counter(self.sides[0].text), Counter(side.text)
        return self.sides[0].graphs(theirs - ours), side.graphs(ours - theirs)


def find_partings(family: Family, step_at: StepAt) -> list[Parting]:
    places: dict[int, dict[Alignment, Edit]] = defaultdict(dict)
    for member in family.members:
        for edit in _by_step(family, [*member.edits, *_tail(family, member)]):
            places[edit.ref_start].setdefault(member, edit)
    partings = [_parting(family, start, edits, step_at) for start, edits in places.items()]
    partings += _unshared_graphs(family, step_at)
    return sorted(partings, key=lambda parting: parting.ref_start)


def _by_step(family: Family, edits: list[Edit]) -> list[Edit]:
    """What one step leaves out is one difference: a function that is skipped takes its backward graph with it."""
    layout, period = family.layout, len(family.reference.segmenter.usual)
    pieces = []
    for edit in edits:
        step = layout.step_of(edit.ref_end - 1)
        border = 0 if step is None else int(layout.first[step])
        if edit.start == edit.end and edit.ref_start < border and edit.ref_end - edit.ref_start < period:
            pieces += [edit._replace(ref_end=border), edit._replace(ref_start=border)]
        else:
            pieces.append(edit)
    merged = pieces[:1]
    for previous, edit in pairwise(pieces):
        both_skip = previous.start == previous.end and edit.start == edit.end
        if both_skip and layout.step_of(previous.ref_start) == layout.step_of(edit.ref_end - 1):
            merged[-1] = merged[-1]._replace(ref_end=edit.ref_end, end=edit.end)
        else:
            merged.append(edit)
    return merged


def _tail(family: Family, member: Alignment) -> Iterator[Edit]:
    """One order going on for longer is a difference only if the other came to its end."""
    reference, order = family.reference, member.order
    if member.complete and not (reference.ranks[0].gaps or order.ranks[0].gaps):
        if order.finished and member.ref_reach < len(reference.text):
            yield Edit(member.ref_reach, len(reference.text), member.reach, member.reach)
        elif reference.finished and member.reach < len(order.text):
            yield Edit(member.ref_reach, member.ref_reach, member.reach, len(order.text))


def _parting(family: Family, ref_start: int, edits: dict[Alignment, Edit], step_at: StepAt) -> Parting:
    ref_end = max(edit.ref_end for edit in edits.values())
    sides: dict[str, Side] = {}
    for member, edit in edits.items():
        end = min(edit.end + ref_end - edit.ref_end, len(member.order.text))
        sides.setdefault(member.order.text[edit.start : end], Side([], edit.start, end)).members.append(member)
    agreeing = [m for m in family.members if m not in edits and (m.ref_reach > ref_start or m.order.finished)]
    usual = Side([family.members[0], *(m for m in agreeing if m is not family.members[0])], ref_start, ref_end)
    others = sorted(sides.values(), key=lambda side: -side.size)
    # An execution that is left out or replaced has its step in the reference; one that is added, in its own rank.
    witness = usual if ref_end > ref_start else others[0]
    step = step_at(witness.rank.number, witness.start)
    norm = _norm(usual, others, step)
    rest = [side for side in (usual, *others) if side is not (norm or usual)]
    return Parting(family, [norm or usual, *rest], rest if norm else [], step, ref_start)


def _norm(reference: Side, others: list[Side], step: int | None) -> Side | None:
    """The side that is in the right: the majority, or else the one that kept to its habit."""
    sides = [reference, *others]
    largest = max(sides, key=lambda side: side.size)
    if 2 * largest.size > sum(side.size for side in sides):
        return largest
    if step is None:
        return reference if not reference.text and len(others) == 1 else None
    if len(others) == 1 and _on_schedule(others[0], reference, step):
        return others[0]
    second, first = sorted(sides, key=lambda side: _habit(side, step))[-2:]
    if _habit(first, step) > _habit(second, step):
        return first
    idle = [side for side in sides if not side.text]
    return idle[0] if len(idle) == 1 else None


def _habit(side: Side, step: int) -> tuple[int, bool]:
    """How often this side has run a step like this one (or that begins like it, if it was cut short); is it usual?"""
    member = side.members[0]
    layout = member.layout
    if step >= len(layout):
        return 0, False
    text, usual = layout.text(step), member.reference.segmenter.usual
    if step < len(layout) - 1 or member.order.finished:
        count = int(layout.frequency[layout.pattern[step]])
    else:
        count = sum(member.order.text.startswith(text, first) for first in layout.first.tolist())
    return count, count > 1 and usual.startswith(text)


def _on_schedule(side: Side, other: Side, step: int) -> bool:
    """Whether this side ran, at a fixed interval, an odd step that the other side has also run."""
    layout = side.members[0].layout
    if step >= len(layout) or not layout.pattern[step]:
        return False
    steps = np.flatnonzero(layout.pattern == layout.pattern[step])
    regular = len(steps) >= 3 and len(set(np.diff(steps).tolist())) == 1 and steps[1] - steps[0] > 1
    return bool(regular) and layout.text(step) in other.members[0].order.text


def _unshared_graphs(family: Family, step_at: StepAt) -> Iterator[Parting]:
    """Graphs that some ranks run time and again and others never, such as logging on rank 0."""
    letters = {letter for member in family.members for letter in member.own_letters | member.missing_letters}
    for letter in sorted(letters):
        running = [member for member in family.members if letter in member.order.counts]
        others = [member for member in family.members if letter not in member.order.counts]
        start = running[0].order.text.index(letter)
        ref_start = int(running[0].matched[: start + 1].max()) + 1
        other_start = int(np.searchsorted(np.maximum.accumulate(others[0].matched), ref_start))
        sides = [Side(others, other_start, other_start), Side(running, start, start + 1)]
        step = step_at(sides[1].rank.number, start)
        if sides[1].size > sides[0].size:
            sides.reverse()
        yield Parting(family, sides, sides[1:], step, ref_start, throughout=True)
