"""Finds repeated layers in a sequence of kernels or ops."""

from __future__ import annotations

import heapq
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

# Three projections side by side are clearer as they are.
_LEAST_SAVED = 4
_LONGEST_PERIOD = 2000


@dataclass(frozen=True)
class Repeat:
    start: int
    period: int
    count: int

    @property
    def end(self) -> int:
        return self.start + self.period * self.count

    @property
    def saved(self) -> int:
        return self.period * (self.count - 1)


def find_repeats(signatures: Sequence[Hashable], feeders: Sequence[set[int]]) -> list[Repeat]:
    """Runs of equal stretches with equal wiring inside. They do not overlap; those that save most are taken first."""
    numbers: dict[Hashable, int] = {}
    codes = np.array([numbers.setdefault(signature, len(numbers)) for signature in signatures])
    candidates = [_ranked(*run) for run in _runs(codes)]
    heapq.heapify(candidates)
    free = np.ones(len(codes), bool)
    repeats = []
    while candidates:
        _, period, start, end = heapq.heappop(candidates)
        if free[start:end].all():
            repeat = Repeat(start, period, _equally_wired(start, period, (end - start) // period, feeders))
            if repeat.end + period > end and repeat.saved >= _LEAST_SAVED:
                free[start : repeat.end] = False
                repeats.append(repeat)
                continue
            pieces = [(start, repeat.end), (repeat.end, end)] if repeat.end + period <= end else []
        else:
            pieces = [(start + first, start + last) for first, last in _stretches(free[start:end])]
        for first, last in pieces:
            if last - first >= 2 * period:
                heapq.heappush(candidates, _ranked(period, first, last))
    return sorted(repeats, key=lambda repeat: repeat.start)


def _ranked(period: int, start: int, end: int) -> tuple[int, int, int, int]:
    return -((end - start) // period - 1) * period, period, start, end


def _runs(codes: np.ndarray) -> Iterator[tuple[int, int, int]]:
    for period in range(1, min(len(codes) // 2, _LONGEST_PERIOD) + 1):
        for first, last in _stretches(codes[period:] == codes[:-period], max(period, _LEAST_SAVED)):
            yield period, first, last + period


def _stretches(flags: np.ndarray, least: int = 1) -> list[list[int]]:
    bounds = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    stretches: list[list[int]] = bounds[bounds[:, 1] - bounds[:, 0] >= least].tolist()
    return stretches


def _equally_wired(start: int, period: int, count: int, feeders: Sequence[set[int]]) -> int:
    def wiring(first: int) -> list[set[int]]:
        inside = range(first, first + period)
        return [{feeder - first for feeder in feeders[unit] if feeder in inside} for unit in inside]

    pattern = wiring(start)
    return next((number for number in range(1, count) if wiring(start + number * period) != pattern), count)
