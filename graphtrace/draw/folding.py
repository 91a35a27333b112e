"""Finds repeated layers, and draws each run of them once."""

from __future__ import annotations

import heapq
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from graphtrace.draw.picture import Card, Edge, Frame, Picture, cut_fan_out, line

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


@dataclass(eq=False)
class Unit:
    """What is folded as a whole: a kernel call, or an op without one. Equal signatures mean as many cards."""

    signature: Hashable
    cards: list[Card]
    subgraph: Frame | None = None
    frame: Frame | None = None
    feeders: set[int] = field(default_factory=set)  # the units that it takes values from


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


def assemble(units: list[Unit], edges: list[Edge], fold: bool) -> Picture:
    """Puts the cards in their frames. With `fold`, the first layer of each run stands for all of it."""
    position = {card: number for number, unit in enumerate(units) for card in unit.cards}
    for edge in edges:
        units[position[edge.head]].feeders.add(position[edge.tail])
    repeats = find_repeats([unit.signature for unit in units], [unit.feeders for unit in units]) if fold else []
    for unit in units:
        _enclose(unit, unit.subgraph)
    shown = {card: card for card in position}
    layer: dict[Card, tuple[Repeat, int]] = {}
    for repeat in repeats:
        _fold(units[repeat.start : repeat.end], repeat, shown, layer)
    cards = [card for card in position if shown[card] is card]
    return Picture(cards, cut_fan_out(_merged(edges, shown, layer)), folded=bool(repeats))


def _enclose(unit: Unit, *outer: Frame | None) -> None:
    for card in unit.cards:
        card.frames = tuple(frame for frame in (*outer, unit.frame) if frame)


def _fold(units: list[Unit], repeat: Repeat, shown: dict[Card, Card], layer: dict[Card, tuple[Repeat, int]]) -> None:
    label = line(("name", f"× {repeat.count}"), ("muted", " repeated; the first is drawn"))
    frame = Frame("fold", [label], [f"{repeat.count} repeats with the same ops, shapes and wiring"])
    inside_subgraph = len({unit.subgraph for unit in units}) == 1
    copies: dict[Frame, Frame] = {}
    for number, unit in enumerate(units):
        first = units[number % repeat.period]
        if unit is first and inside_subgraph:
            _enclose(unit, unit.subgraph, frame)
        elif unit is first:
            # A subgraph can go on outside the fold, and a frame has one parent.
            outer = unit.subgraph
            _enclose(unit, frame, outer and copies.setdefault(outer, Frame(outer.kind, outer.lines, outer.tooltip)))
        elif unit.frame and first.frame:
            first.frame.absorb(unit.frame)
        for card, stand_in in zip(unit.cards, first.cards, strict=True):
            shown[card], layer[card] = stand_in, (repeat, number // repeat.period)
            if card is not stand_in:
                stand_in.absorb(card)


def _merged(edges: list[Edge], shown: dict[Card, Card], layer: dict[Card, tuple[Repeat, int]]) -> list[Edge]:
    """One edge for each pair of the cards that are drawn, with the values of the first layer that has it."""
    merged: dict[tuple[Card, Card, str], Edge] = {}
    for edge in edges:
        (run, number), (other_run, other_number) = layer.get(edge.tail, (None, 0)), layer.get(edge.head, (None, 0))
        kind = "carried" if run is other_run and number != other_number else edge.kind
        tail, head = shown[edge.tail], shown[edge.head]
        merged.setdefault((tail, head, kind), Edge(tail, head, kind, edge.values, edge.lines))
    return list(merged.values())
