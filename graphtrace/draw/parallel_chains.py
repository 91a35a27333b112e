"""Folds what one kernel does side by side, as an optimizer's does the same for every parameter."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable

from graphtrace.draw.picture import Card, Edge, Frame, line

# Fewer are still narrow enough to read.
_LEAST_CHAINS = 5


def fold_parallel_chains(cards: list[Card], edges: list[Edge]) -> dict[Card, Card]:
    """Takes a kernel's ops and the edges among them. Returns the card that stands for each that is not to be drawn."""
    sources = defaultdict(list)
    for edge in edges:
        sources[edge.head].append(edge.tail)
    alike: dict[Hashable, list[list[Card]]] = defaultdict(list)
    for chain in _chains(cards, edges):
        place = {card: number for number, card in enumerate(chain)}
        ops = tuple((card.kind, *((node.target, node.source) for node in card.nodes)) for card in chain)
        alike[ops, tuple(tuple(place[source] for source in sources[card]) for card in chain)].append(chain)
    hidden = {}
    for first, *others in (chains for chains in alike.values() if len(chains) >= _LEAST_CHAINS):
        shapes = {tuple(str(node.tensor) for card in chain for node in card.nodes) for chain in (first, *others)}
        words = " side by side" + (", shapes differ" if len(shapes) > 1 else "")
        frame = Frame("fold", [line(("name", f"× {len(others) + 1}"), ("muted", words))], ["The first is drawn"])
        for card, *copies in zip(first, *others, strict=True):
            card.frames = (frame,)
            for copy in copies:
                card.absorb(copy)
                hidden[copy] = card
    return hidden


def _chains(cards: list[Card], edges: list[Edge]) -> list[list[Card]]:
    """The connected parts, each in the order of `cards`."""
    neighbours = defaultdict(list)
    for edge in edges:
        neighbours[edge.tail].append(edge.head)
        neighbours[edge.head].append(edge.tail)
    chain_of: dict[Card, Card] = {}
    chains = defaultdict(list)
    for card in cards:
        pending = [card]
        while pending:
            if (reached := pending.pop()) not in chain_of:
                chain_of[reached] = card
                pending += neighbours[reached]
        chains[chain_of[card]].append(card)
    return list(chains.values())
