"""What one order ran in each step. Equal steps get equal numbers, so that whole runs are compared as arrays."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphtrace.analyze.ranks.order import Order
from graphtrace.analyze.steps.alphabet import without
from graphtrace.analyze.steps.table import LOST, Column


class StepText(NamedTuple):
    own: str
    aside: str  # what ran between this step and the next, such as an evaluation
    is_cut: bool  # the record stops here, so it may have gone on

    @property
    def whole(self) -> str:
        return self.own + self.aside

    def lacking(self, letters: set[str]) -> StepText:
        return self._replace(own=without(self.own, letters), aside=without(self.aside, letters))


class StepTexts:
    """Row 0 is the warm-up, and row k + 1 is step k."""

    def __init__(self, order: Order, with_warm_up: bool) -> None:
        """`with_warm_up`: the warm-up counts as part of step 0, since it takes a second step to tell them apart."""
        assert order.recorded is not None
        self.order, self.text = order, order.whole_text
        borders, layout = order.recorded.borders, order.recorded.layout
        self.first: Column = np.append(0, layout.first)
        self.first[1] *= not with_warm_up or borders.is_lost[0]
        self.end: Column = np.append(self.first[1], layout.end)
        self._aside: Column = np.append(self.first[1], borders.first_aside)
        self._is_lost = np.append(borders.is_lost[0], borders.is_lost)
        self._is_cut = np.append(False, borders.may_go_on)
        self.has_ended = not self._is_cut[-1]

    def __len__(self) -> int:
        return len(self.first)

    @property
    def kinds(self) -> list[StepText]:
        """Its distinct rows."""
        return self._numbered[0]

    @property
    def kind_of_row(self) -> Column:
        """LOST where a gap hides it."""
        return self._numbered[1]

    def numbered(self, numbers: dict[StepText, int], ignored: set[str]) -> Column:
        """Each row's number in `numbers`, which grows as needed."""
        own = [numbers.setdefault(kind.lacking(ignored), len(numbers)) for kind in self.kinds]
        return np.array([*own, LOST], np.int64)[self.kind_of_row]

    def row(self, row: int) -> StepText:
        return self.kinds[int(self.kind_of_row[row])]

    def has_all_of(self, row: int) -> bool:
        return row < len(self) and not (self._is_lost[row] or self._is_cut[row])

    def reaches(self, row: int, offset: int) -> bool:
        """Whether the record shows what ran at this place in a row, if anything did."""
        is_there = row < len(self) and not self._is_lost[row] and offset < self.end[row] - self.first[row]
        return bool(is_there) or self.has_all_of(row)

    @cached_property
    def _numbered(self) -> tuple[list[StepText], Column]:
        text, kept = self.text, ~self._is_lost
        columns = (column[kept].tolist() for column in (self.first, self._aside, self.end, self._is_cut))
        rows = [
            (text[first:aside], text[aside:end], is_cut) for first, aside, end, is_cut in zip(*columns, strict=True)
        ]
        numbers = {row: number for number, row in enumerate(dict.fromkeys(rows))}
        kinds = np.full(len(self), LOST, np.int64)
        kinds[kept] = np.fromiter(map(numbers.__getitem__, rows), np.int64, len(rows))
        return [StepText(*row) for row in numbers], kinds
