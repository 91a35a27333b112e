"""Keeps a big picture readable: repeated layers are drawn once, and values with many users have no edges."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from graphtrace.draw.parallel_chains import fold_parallel_chains
from graphtrace.draw.picture import Card, Edge, Frame, Line, Picture, first_few, line
from graphtrace.draw.repeats import Repeat, find_repeats

_MOST_USERS = 8
_FEW_EDGES = 3


@dataclass(eq=False)
class Unit:
    """What is folded as a whole: a kernel call, or an op without one."""

    signature: Hashable
    cards: list[Card]
    subgraph: Frame | None = None
    frame: Frame | None = None
    feeders: set[int] = field(default_factory=set)  # the units that it takes values from


def assemble(units: list[Unit], edges: list[Edge], fold: bool) -> Picture:
    """Puts the cards in their frames. With `fold`, the first layer of each run stands for all of it."""
    if fold:
        edges = _fold_parallel_chains(units, edges)
    position = {card: number for number, unit in enumerate(units) for card in unit.cards}
    for edge in edges:
        units[position[edge.head]].feeders.add(position[edge.tail])
    signatures = [(unit.signature, len(unit.cards)) for unit in units]
    repeats = find_repeats(signatures, [unit.feeders for unit in units]) if fold else []
    outer: dict[Unit, tuple[Frame | None, ...]] = {unit: (unit.subgraph,) for unit in units}
    shown = {card: card for card in position}
    layer: dict[Card, tuple[Repeat, int]] = {}
    for repeat in repeats:
        _fold(units[repeat.start : repeat.end], repeat, shown, layer)
        outer |= _frames_round(units[repeat.start : repeat.end], repeat)
    for unit in units:
        for card in unit.cards:
            card.frames = (*filter(None, (*outer[unit], unit.frame)), *card.frames)
    cards = [card for card in position if shown[card] is card]
    users = Counter(tail for tail, _ in {(edge.tail, edge.head) for edge in edges})
    drawn, carried = _merged(edges, shown, layer)
    _name_in_users(carried, "↺ next repeat uses")
    return Picture(cards, _cut_fan_out(drawn, users))


def _fold_parallel_chains(units: list[Unit], edges: list[Edge]) -> list[Edge]:
    unit_of = {card: unit for unit in units for card in unit.cards}
    inside = defaultdict(list)
    for edge in edges:
        if unit_of[edge.tail] is unit_of[edge.head]:
            inside[unit_of[edge.tail]].append(edge)
    hidden: dict[Card, Card] = {}
    for unit in units:
        hidden |= fold_parallel_chains(unit.cards, inside[unit])
        unit.cards = [card for card in unit.cards if card not in hidden]
    return [replace(e, tail=hidden.get(e.tail, e.tail), head=hidden.get(e.head, e.head)) for e in edges]


def _frames_round(units: list[Unit], repeat: Repeat) -> dict[Unit, tuple[Frame | None, ...]]:
    label = line(("name", f"× {repeat.count}"), ("muted", " repeated; the first is drawn"))
    frame = Frame("fold", [label], [f"{repeat.count} repeats with the same ops, shapes and wiring"])
    subgraphs = {unit.subgraph for unit in units}
    if len(subgraphs) == 1:
        return {unit: (unit.subgraph, frame) for unit in units}
    # A subgraph can go on outside the fold, and a frame has one parent.
    copies = {subgraph: subgraph and replace(subgraph) for subgraph in subgraphs}
    return {unit: (frame, copies[unit.subgraph]) for unit in units}


def _fold(units: list[Unit], repeat: Repeat, shown: dict[Card, Card], layer: dict[Card, tuple[Repeat, int]]) -> None:
    for number, unit in enumerate(units):
        first = units[number % repeat.period]
        if unit is not first and unit.frame and first.frame:
            first.frame.absorb(unit.frame)
        for card, stand_in in zip(unit.cards, first.cards, strict=True):
            shown[card], layer[card] = stand_in, (repeat, number // repeat.period)
            if card is not stand_in:
                stand_in.absorb(card)


def _merged(
    edges: list[Edge], shown: dict[Card, Card], layer: dict[Card, tuple[Repeat, int]]
) -> tuple[list[Edge], list[Edge]]:
    """One edge for each pair of drawn cards, with the first layer's values; apart, those from one layer to the next."""
    plain: dict[tuple[Card, Card], Edge] = {}
    carried: dict[tuple[Card, Card], Edge] = {}
    for edge in edges:
        (run, number), (other_run, other_number) = layer.get(edge.tail, (None, 0)), layer.get(edge.head, (None, 0))
        ends = shown[edge.tail], shown[edge.head]
        merged = carried if run is other_run and number != other_number else plain
        merged.setdefault(ends, Edge(*ends, edge.kind, edge.values, edge.lines))
    return list(plain.values()), list(carried.values())


def _cut_fan_out(edges: list[Edge], users: Counter[Card]) -> list[Edge]:
    """A mask that every layer uses would stretch the picture. It keeps the edge to its first user."""
    leaving = defaultdict(list)
    for edge in edges:
        if edge.kind == "data" and users[edge.tail] > _MOST_USERS:
            leaving[edge.tail].append(edge)
    cut: dict[Edge, None] = {}
    for card, many in leaving.items():
        if len(many) > _FEW_EDGES:
            cut |= dict.fromkeys(many[1:])
            card.lines.append(line(("word", "↳ "), ("muted", f"{len(many) - 1} more users name it, with no arrow")))
    _name_in_users(list(cut), "↳ uses")
    return [edge for edge in edges if edge not in cut]


def _name_in_users(edges: list[Edge], words: str) -> None:
    lines: dict[Card, list[Line]] = defaultdict(list)
    for edge in edges:
        lines[edge.head] += [line(("word", f"{words} "), ("plain", value), most=60) for value in edge.values]
        edge.head.tooltip += [f"{words} {value} from {edge.tail.tooltip[0]}" for value in edge.values]
    for card, named in lines.items():
        card.lines += first_few(named, 3)
