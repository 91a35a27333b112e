"""The places where the ranks of one program ran different graphs."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from graphtrace.analyze.ranks.align import Edit
from graphtrace.analyze.ranks.blame import Blame, Side
from graphtrace.analyze.ranks.programs import Alignment, Program
from graphtrace.model import Graph

StepAt = Callable[[int, int | None], int | None]


@dataclass(eq=False)
class OrderDifference:
    sides: list[Side]  # the one that the others are held against comes first
    blamed: list[Side] = field(default_factory=list)
    step: int | None = None
    ref_start: int = 0
    one_sided: bool = False  # the first of a graph's many runs, where the other side never runs it
    is_evaluation: bool = False  # or other work that ranks may share out unevenly, while their collectives match
    is_after: bool = False  # between its step and the next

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


def find_differences(program: Program, step_at: StepAt) -> list[OrderDifference]:
    places: dict[int, dict[Alignment, Edit]] = defaultdict(dict)
    for member in program.members:
        for edit in _by_step(program, [*member.edits, *_tail(program, member)]):
            places[edit.ref_start].setdefault(member, edit)
    blame = Blame(program)
    differences = [_difference(program, start, edits, step_at, blame) for start, edits in places.items()]
    differences += _one_sided_graphs(program, step_at)
    return sorted(differences, key=lambda difference: difference.ref_start)


def _by_step(program: Program, edits: list[Edit]) -> list[Edit]:
    """What one step leaves out is one difference: a function that is skipped takes its backward graph with it."""
    layout, period = program.layout, len(program.reference.usual_step)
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


def _tail(program: Program, member: Alignment) -> Iterator[Edit]:
    """One order going on for longer is a difference only if the other came to its end."""
    reference, order = program.reference, member.order
    if member.complete:
        if order.finished and member.ref_reach < len(reference.text):
            yield Edit(member.ref_reach, len(reference.text), member.reach, member.reach)
        elif reference.finished and member.reach < len(order.text):
            yield Edit(member.ref_reach, member.ref_reach, member.reach, len(order.text))


def _difference(
    program: Program, ref_start: int, edits: dict[Alignment, Edit], step_at: StepAt, blame: Blame
) -> OrderDifference:
    ref_end = max(edit.ref_end for edit in edits.values())
    sides: dict[str, Side] = {}
    for member, edit in edits.items():
        end = min(edit.end + ref_end - edit.ref_end, len(member.order.text))
        sides.setdefault(member.order.text[edit.start : end], Side([], edit.start, end)).members.append(member)
    agreeing = [m for m in program.members if m not in edits and (m.ref_reach > ref_start or m.order.finished)]
    usual = Side([program.members[0], *(m for m in agreeing if m is not program.members[0])], ref_start, ref_end)
    others = sorted(sides.values(), key=lambda side: -side.size)
    # An execution that is left out or replaced has its step in the reference; one that is added, in its own rank.
    witness = usual if ref_end > ref_start else others[0]
    step = step_at(witness.rank.number, witness.start)
    right = blame.side_in_the_right([usual, *others], step)
    rest = [side for side in (usual, *others) if side is not (right or usual)]
    return OrderDifference([right or usual, *rest], rest if right else [], step, ref_start)


def _one_sided_graphs(program: Program, step_at: StepAt) -> Iterator[OrderDifference]:
    """With no majority, the ranks that run them are the odd ones: the steps that all ranks share lack them."""
    for letter in sorted(program.one_sided_letters):
        running = [member for member in program.members if letter in member.order.counts]
        start = running[0].order.text.index(letter)
        ref_start = int(running[0].furthest_match[start]) + 1
        others = [member for member in program.members if letter not in member.order.counts]
        # A record that is cut short before that place takes no side.
        others = [member for member in others if member.order.finished or member.ref_reach >= ref_start] or others
        other_start = int(np.searchsorted(others[0].furthest_match, np.int32(ref_start)))
        sides = [Side(others, other_start, other_start), Side(running, start, start + 1)]
        step = step_at(sides[1].rank.number, start)
        if sides[1].size > sides[0].size:
            sides.reverse()
        # One side running a single evaluation cannot be told from the other skipping it.
        is_single = step == step_at(running[0].order.numbers[0], running[0].order.text.rindex(letter))
        is_tie = is_single and sides[0].size == sides[1].size
        yield OrderDifference(sides, [] if is_tie else sides[1:], step, ref_start, one_sided=True)
