"""Folding repeats in a sequence: a b a b a b c becomes (a b) x 3, c."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_LONGEST_PERIOD = 20_000
_MOST_CANDIDATES = 512


@dataclass(frozen=True)
class Fold:
    start: int
    period: int
    count: int  # 1, with a period of 1, for an element that does not repeat

    @property
    def end(self) -> int:
        return self.start + self.period * self.count


def folds(symbols: NDArray[np.int64], start: int, end: int, good_starts: NDArray[np.int64]) -> Iterator[Fold]:
    """Covers symbols[start:end] from left to right. Fold a period again to find the repeats inside it.

    A repeat can be cut anywhere, so it is moved to the next of `good_starts` (sorted) if it still repeats from there.
    """
    symbols = symbols[:end]
    while start < end:
        fold = _best_fold(symbols, start)
        following = good_starts[np.searchsorted(good_starts, start) :][:1].tolist()
        if following and start < following[0] < start + fold.period:
            moved = _fold_of(symbols, following[0], fold.period)
            if moved.count > 1:
                yield from folds(symbols, start, moved.start, good_starts)
                fold = moved
        yield fold
        start = fold.end


def _fold_of(symbols: NDArray[np.int64], start: int, period: int) -> Fold:
    return Fold(start, period, 1 + _matching(symbols, start, period) // period)


def _best_fold(symbols: NDArray[np.int64], start: int) -> Fold:
    reach = min(_LONGEST_PERIOD, (len(symbols) - start) // 2)
    periods = np.flatnonzero(symbols[start + 1 : start + 1 + reach] == symbols[start]) + 1
    periods = periods[symbols[start + periods - 1] == symbols[start + 2 * periods - 1]]
    best = Fold(start, 1, 1)
    for period in periods[:_MOST_CANDIDATES].tolist():
        if start + 2 * period <= best.end and period % best.period == 0:
            continue
        fold = _fold_of(symbols, start, period)
        if fold.count > 1 and fold.end > best.end:
            best = fold
    return best


def _matching(symbols: NDArray[np.int64], start: int, period: int) -> int:
    """For how long each element equals the one a period later."""
    most, length, stride = len(symbols) - start - period, 0, 64
    while length < most:
        here, size = start + length, min(stride, most - length)
        differs = symbols[here : here + size] != symbols[here + period : here + period + size]
        if differs.any():
            return length + int(differs.argmax())
        length, stride = length + size, stride * 4
    return most
