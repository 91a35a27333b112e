"""Graphs that some ranks run time and again and others never, such as logging or an evaluation on rank 0."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np

from graphtrace.analyze.ranks.blame import Side
from graphtrace.analyze.ranks.differences import OrderDifference
from graphtrace.analyze.ranks.stepwise.programs import StepwiseProgram


def one_sided_differences(program: StepwiseProgram) -> Iterator[OrderDifference]:
    """One for each such graph, at its first run. Notes the graph on the members that run it."""
    members = list(zip(program.members, program.texts, strict=True))
    holders = Counter(letter for member in program.members for letter in member.order.counts)
    for letter in sorted(letter for letter, count in holders.items() if count < len(members)):
        running = [(member, texts) for member, texts in members if letter in texts.text]
        running.sort(key=lambda pair: pair[0].order.counts.get(letter, 0) < 2)
        witness, texts = running[0]
        start = texts.text.index(letter)
        row = int(np.searchsorted(texts.first, start, "right")) - 1
        offset = start - int(texts.first[row])
        # A record that lacks that place takes no side.
        others = [(member, own) for member, own in members if letter not in own.text and own.reaches(row, offset)]
        if witness.order.counts.get(letter, 0) < 2 or not others:
            continue
        for member, _ in running:
            member.own_letters.add(letter)
        other = others[0][1]
        other_start = int(min(other.first[row] + offset, other.end[row]))
        sides = [
            Side([m for m, _ in others], other_start, other_start),
            Side([m for m, _ in running], start, start + 1),
        ]
        # With no majority, the ranks that run it are the odd ones: the steps that all ranks share lack it.
        sides.sort(key=lambda side: -side.size)
        is_after = texts.reaches(row, offset) and offset >= len(texts.row(row).own)
        usual = witness.order.layout.text(witness.order.layout.usual or 0) if len(witness.order.layout) else ""
        is_evaluation = is_after or letter not in usual
        step = witness.order.step_of(start)
        yield OrderDifference(sides, sides[1:], step, start, True, is_evaluation, is_after)
