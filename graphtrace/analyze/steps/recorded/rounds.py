"""Which optimizer steps belong together, and the number of the step that they end."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from graphtrace import schema
from graphtrace.analyze.graphs.compiles import fell_back_to_eager
from graphtrace.analyze.steps.recorded.cut import commonest, positions_of
from graphtrace.analyze.steps.recorded.outline import UPDATES, Kind, Outline, Symbol

_Optimizer = tuple[Kind, object]


@dataclass
class Round:
    """Steps of optimizers, none of which is stepped twice."""

    first: int
    latest: int  # the position of its last optimizer's event
    end: int  # past what ran inside that
    positions: dict[_Optimizer, int] = field(default_factory=dict)  # of each one's latest event


class Rounds:
    def __init__(self, outline: Outline, finished: bool) -> None:
        self._outline, self._text, self._symbols = outline, outline.text, outline.legend.symbols
        self._letters = outline.used(*UPDATES, Kind.SCALER)
        self._new_batch = outline.used(Kind.FETCH, Kind.FORWARD)
        self._optimizer = {letter: _optimizer_of(self._symbols[letter]) for letter in self._letters}
        self._first: dict[_Optimizer, int] = {}
        self._last: dict[_Optimizer, int] = {}
        for letter, optimizer in self._optimizer.items():
            self._first[optimizer] = min(self._text.find(letter), self._first.get(optimizer, len(self._text)))
            self._last[optimizer] = max(self._text.rfind(letter), self._last.get(optimizer, 0))
        self._closing_scaler = max(outline.used(Kind.SCALER), key=self._text.find, default=None)
        self.by_stretch = [self._group(stretch, number > 0) for number, stretch in enumerate(outline.stretches)]
        spelled = (self._spelled(each) for rounds in self.by_stretch for each in rounds)
        usual = commonest(sorted(spelled, key=len, reverse=True), "")
        for rounds in self.by_stretch[: len(self.by_stretch) - finished]:
            if rounds and self._is_under_way(rounds, usual):
                rounds.pop()
        if outline.used(Kind.COMPILED_UPDATE) and self.by_stretch[0] and fell_back_to_eager(outline.rank):
            self.by_stretch[0] = self._with_unseen(self.by_stretch[0], outline.stretches[0].stop)

    def first_steps(self) -> list[int | None]:
        """The step in which each stretch begins, where the numbers of the events tell it."""
        firsts: list[int | None] = [0]
        lag = self._lags(self.by_stretch[0], 0) if self.by_stretch[0] else self._lags_from_the_start()
        for rounds in self.by_stretch[1:]:
            if rounds:
                steps = {lag[series] - behind for series, behind in self._lags(rounds, 0).items() if series in lag}
            else:
                is_last = len(firsts) == len(self.by_stretch) - 1
                counts = {series: self._outline.final_count(series) for series in lag if is_last}
                steps = {lag[series] + count for series, count in counts.items() if count is not None}
            firsts.append(steps.pop() if len(steps) == 1 and self._nothing_replaced(lag) else None)
        return firsts

    def _group(self, stretch: range, follows_gap: bool) -> list[Round]:
        rounds: list[Round] = []
        for position in positions_of(self._letters, self._text, stretch):
            if rounds and position < rounds[-1].end:
                continue
            if not rounds or self._opens_round(position, rounds[-1], follows_gap and len(rounds) == 1):
                rounds.append(Round(position, position, position))
            rounds[-1].latest = position
            rounds[-1].end = min(self._outline.reach.get(position, position + 1), stretch.stop)
            rounds[-1].positions[self._optimizer[self._text[position]]] = position
        return rounds

    def _with_unseen(self, rounds: list[Round], stop: int) -> list[Round]:
        """A compiled optimizer that falls back to eager leaves no event. It ran after each repeat of a step's work."""
        starts, ends = [0, *(each.end for each in rounds)], [*(each.first for each in rounds), stop]
        before_each = [self._text[start:end] for start, end in zip(starts[:-1], ends, strict=False)]
        work = min(before_each[1:] + before_each[:1], key=len)
        unseen = [
            Round(found.end(), found.end(), found.end())
            for start, end in zip(starts[1:], ends[1:], strict=True)
            for found in list(re.compile(re.escape(work)).finditer(self._text, start, end))[
                : None if end == stop else -1
            ]
            if work
        ]
        return sorted(rounds + unseen, key=lambda each: each.end)

    def _opens_round(self, position: int, current: Round, may_be_partial: bool) -> bool:
        letter = self._text[position]
        symbol, optimizer = self._symbols[letter], self._optimizer[letter]
        if self._text[current.end - 1] == self._closing_scaler:
            return True
        if (earlier := current.positions.get(optimizer)) is not None:
            is_one_of_many = symbol.series == schema.SHARED_OPTIMIZER_SERIES and len(current.positions) > 1
            return symbol.part <= self._symbols[self._text[earlier]].part and not is_one_of_many
        if symbol.kind is Kind.SCALER:
            return False
        opening, latest = (self._symbols[self._text[each]] for each in (current.first, current.latest))
        if may_be_partial and _order_of_first_use(symbol) < _order_of_first_use(opening):
            return True
        has_new_batch = not self._new_batch.isdisjoint(self._text[current.end : position])
        falls_back = symbol.optimizer == latest.optimizer and symbol.kind is not latest.kind and has_new_batch
        return falls_back or (self._first[optimizer] == position and self._is_retired(current, has_new_batch))

    def _is_retired(self, current: Round, has_new_batch: bool) -> bool:
        """Whether its optimizers are never stepped again, so that a new one replaces them."""
        own = current.positions
        is_last_use = all(self._last[optimizer] == position for optimizer, position in own.items())
        return is_last_use and (has_new_batch or all(self._first[optimizer] < current.first for optimizer in own))

    def _spelled(self, each: Round) -> str:
        return "".join(self._text[position] for position in sorted(each.positions.values()))

    def _is_under_way(self, rounds: list[Round], usual: str) -> bool:
        """Whether the record stops in the last round, before the rest of its optimizers."""
        last, before = self._spelled(rounds[-1]), self._spelled(rounds[-2]) if len(rounds) > 1 else usual
        is_part = {self._optimizer[letter] for letter in last} <= {self._optimizer[letter] for letter in before}
        return is_part and last[-1] not in (usual[-1], before[-1])

    def _lags(self, rounds: list[Round], first_step: int) -> dict[str | None, int]:
        """For each series that counts these rounds, how far its numbers are behind the steps."""
        lags: dict[str | None, set[int]] = {}
        for step, each in enumerate(rounds, first_step):
            for position in each.positions.values():
                series, number = self._symbols[self._text[position]].series, self._outline.number(position)
                if number is not None and self._can_count(series):
                    lags.setdefault(series, set()).add(step - number)
        in_every = {self._symbols[letter].series for each in rounds[-2:] for letter in self._spelled(each)}
        for each in rounds[1:][-2:]:
            in_every &= {self._symbols[letter].series for letter in self._spelled(each)}
        return {series: found.pop() for series, found in lags.items() if len(found) == 1 and series in in_every}

    def _can_count(self, series: str | None) -> bool:
        """Under a gradient scaler, any number of the lost steps can have skipped the optimizer."""
        return schema.SCALER_SERIES not in self._outline.rank.counts or series == schema.SCALER_SERIES

    def _lags_from_the_start(self) -> dict[str | None, int]:
        """Where no step was seen before the gap: the series that has been there from the first."""
        return dict.fromkeys(filter(self._can_count, [f"{schema.OPTIMIZER_SERIES} 0", schema.SCALER_SERIES]), 0)

    def _nothing_replaced(self, lag: dict[str | None, int]) -> bool:
        """An optimizer that only lost events had, or a compiled one, may have stood in for those that are counted."""
        seen = {self._symbols[letter].series for letter in self._letters} | lag.keys()
        unseen = (series for series in self._outline.rank.counts if series not in seen)
        return schema.SCALER_SERIES in lag or not any(name.startswith(schema.OPTIMIZER_SERIES) for name in unseen)


def _optimizer_of(symbol: Symbol) -> _Optimizer:
    return symbol.kind, symbol.identity


def _order_of_first_use(symbol: Symbol) -> tuple[bool, int, str]:
    """The recorder numbers optimizers in that order."""
    return symbol.kind is not Kind.UPDATE, len(symbol.series or ""), symbol.series or ""
