"""One order of executions, and the steps that it suggests by itself."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphtrace.analyze.graphs.identity import Alphabet, letter_codes, without
from graphtrace.analyze.steps.cut import Segmenter
from graphtrace.analyze.steps.table import Layout, marked_steps
from graphtrace.analyze.steps.usual_step import usual_step
from graphtrace.model import Rank


@dataclass(eq=False)
class Order:
    """One order of functions and directions, and the ranks that ran it."""

    text: str
    alphabet: Alphabet
    ranks: list[Rank]

    @property
    def numbers(self) -> list[int]:
        return [rank.number for rank in self.ranks]

    @property
    def marked(self) -> bool:
        return bool(self.ranks[0].step_marks)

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
        usual = self.layout.text(self.layout.usual) if self.marked and self.layout.usual is not None else ""
        return Segmenter(usual or usual_step(self.text, self.alphabet, self.finished), self.alphabet, fell_back)

    @cached_property
    def layout(self) -> Layout:
        """As this order alone suggests."""
        starts = marked_steps(self.ranks[0], self.text).first if self.marked else self.segmenter.starts(self.text)
        return Layout(self.text, starts)

    def oddity(self, unshared: set[str]) -> float:
        """How irregular it is. A warm-up and graphs that only some ranks run count for little."""
        layout, usual = self.layout, without(self.segmenter.usual, unshared)
        _, examples, counts = np.unique(layout.pattern, return_index=True, return_counts=True)
        odd = 0
        for step, count in zip(examples.tolist(), counts.tolist(), strict=True):
            text = without(layout.text(step), unshared)
            cut_short = step == len(layout) - 1 and not self.finished and usual.startswith(text)
            odd += count * (text != usual and not cut_short)
        return odd + 0.4 * (not len(layout) or bool(layout.first[0])) + 0.2 * (not unshared.isdisjoint(self.counts))


def ran_to_end(rank: Rank) -> bool:
    return rank.ended is not False and not (rank.processes and rank.processes[0].error)
