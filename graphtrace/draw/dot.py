"""A picture in Graphviz's language: with its text for the user, or as bare boxes for the layout."""

from __future__ import annotations

import math
from collections.abc import Iterator
from html import escape

from graphtrace._text import printable
from graphtrace.draw.palette import INK, KINDS, STYLES
from graphtrace.draw.picture import FONT_SIZE, PADDING_X, PADDING_Y, Card, Edge, Frame, Line, Picture, Shape, text_size

_LABEL_GAP = 5
_RANKING = "newrank=true, compound=true"


def card_size(card: Card) -> tuple[float, float]:
    width, height = text_size(card.lines)
    return math.ceil(width) + 2 * PADDING_X, height + 2 * PADDING_Y


def label_size(edge: Edge) -> tuple[float, float]:
    width, height = text_size(edge.lines)
    return math.ceil(width) + 2 * _LABEL_GAP, height


class _BoxesOnly:
    """Gives Graphviz no text from the trace, and so needs no fonts. Cards, frames and edges go by their positions."""

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.numbers = {card: number for number, card in enumerate(picture.cards)}
        self.frames = {frame: number for number, frame in enumerate(picture.frames)}

    def text(self) -> str:
        labelled = any(edge.lines for edge in self.picture.edges)
        head = ["digraph {", f"graph [ranksep={0.3 if labelled else 0.27}, nodesep=0.25, labeljust=l, {_RANKING}]"]
        edges = (
            f"n{self.numbers[edge.tail]} -> n{self.numbers[edge.head]} [id=e{number}, {self.edge(edge)}]"
            for number, edge in enumerate(self.picture.edges)
        )
        return "\n".join([*head, *self.defaults(), *self.block(self.picture.cards, 0), *edges, *self.stacking(), "}\n"])

    def stacking(self) -> Iterator[str]:
        """Unseen edges that start a kernel's box below the box that feeds it. Without them boxes sprawl."""
        depth = dict.fromkeys(self.picture.cards, 0)
        feeder: dict[Frame, Card] = {}
        for edge in sorted(self.picture.edges, key=lambda edge: self.numbers[edge.head]):
            box = _box(edge.head)
            if box and self.numbers[edge.tail] < self.numbers[edge.head]:
                if _box(edge.tail) is box:
                    depth[edge.head] = max(depth[edge.head], depth[edge.tail] + 1)
                else:
                    feeder[box] = max(edge.tail, feeder.get(box, edge.tail), key=self.numbers.__getitem__)
        lowest = {_box(card) or card: card for card in sorted(depth, key=depth.__getitem__)}
        for card in self.picture.cards:
            if (box := _box(card)) in feeder and depth[card] == 0:
                above = lowest[_box(feeder[box]) or feeder[box]]
                yield f"n{self.numbers[above]} -> n{self.numbers[card]} [style=invis]"

    def block(self, cards: list[Card], depth: int) -> Iterator[str]:
        inside: dict[Frame, list[Card]] = {}
        for card in cards:
            if len(card.frames) > depth:
                inside.setdefault(card.frames[depth], []).append(card)
            else:
                yield f"n{self.numbers[card]} [{self.card(card)}]"
        for frame, members in inside.items():
            yield f"subgraph cluster_{self.frames[frame]} {{"
            yield f"graph [margin={14 if frame.kind in ('fold', 'subgraph') else 8}, {self.frame(frame)}]"
            yield from self.block(members, depth + 1)
            yield "}"

    def defaults(self) -> list[str]:
        # The limits trade a little tidiness for a bound on the time that a huge graph takes.
        effort = ["graph [nslimit=2, mclimit=0.3]"] if len(self.picture.cards) > 400 else []
        return [*effort, 'node [shape=box, fixedsize=true, label=""]', "edge [arrowsize=0.6]"]

    def card(self, card: Card) -> str:
        width, height = card_size(card)
        return f"width={width / 72:.3f}, height={height / 72:.3f}"

    def frame(self, frame: Frame) -> str:
        width, height = text_size(frame.lines)
        return f"label={self.space(width + 4, height - 2)}"

    def edge(self, edge: Edge) -> str:
        label = f", label={self.space(*label_size(edge))}" if edge.lines else ""
        return self.pull(edge) + label

    def pull(self, edge: Edge) -> str:
        tail, head = _box(edge.tail), _box(edge.head)
        if edge.kind == "control" and tail and head and tail is not head:
            # It is known only which kernels it joins, so it ends at their boxes.
            return f"ltail=cluster_{self.frames[tail]}, lhead=cluster_{self.frames[head]}"
        return f"weight={8 if tail and tail is head else 1}"

    @staticmethod
    def space(width: float, height: float) -> str:
        size = f'WIDTH="{min(math.ceil(width), 60000)}" HEIGHT="{min(math.ceil(height), 60000)}"'
        return f'<<TABLE BORDER="0" CELLPADDING="0" CELLSPACING="0"><TR><TD {size}></TD></TR></TABLE>>'


class _Labelled(_BoxesOnly):
    def __init__(self, picture: Picture, heading: list[Line]) -> None:
        super().__init__(picture)
        self.heading = heading

    def defaults(self) -> list[str]:
        font = f'fontname="monospace", fontsize={FONT_SIZE}'
        return [
            f"graph [{font}, labelloc=t, label={_label(self.heading)}]",
            f'node [{font}, shape=box, style="rounded,filled"]',
            f'edge [{font}, arrowsize=0.6, color="{INK["edge"]}"]',
        ]

    def card(self, card: Card) -> str:
        return _look(card) + (', style="rounded,filled,dashed"' if card.kind == "recomputed" else "")

    def frame(self, frame: Frame) -> str:
        return f'{_look(frame)}, style="rounded,filled"'

    def edge(self, edge: Edge) -> str:
        label = f", label={_label(edge.lines)}" if edge.lines else ""
        style = "solid" if edge.kind == "data" else "dashed"
        return f"{self.pull(edge)}, style={style}{label}"


def _box(card: Card) -> Frame | None:
    return next((frame for frame in card.frames if frame.calls), None)


def layout_dot(picture: Picture) -> str:
    return _BoxesOnly(picture).text()


def labelled_dot(picture: Picture, heading: list[Line]) -> str:
    return _Labelled(picture, heading).text()


def _look(shape: Shape) -> str:
    fill, stroke = KINDS[shape.kind]
    # Graphviz reads escapes and entities even inside quotes, and refuses very long strings.
    hint = printable(" | ".join([*shape.tooltip[:1], *shape.other_names, *shape.tooltip[1:]]))[:2000]
    hint = escape(hint).replace("\\", "&#92;")
    return f'label={_label(shape.lines)}, tooltip="{hint}", fillcolor="{fill}", color="{stroke}"'


def _label(lines: list[Line]) -> str:
    def span(style: str, text: str) -> str:
        text = escape(text).replace("\\", "\\\\")
        return f'<FONT COLOR="{STYLES[style]}">{f"<B>{text}</B>" if style == "name" else text}</FONT>'

    rows = ("".join(span(style, text) for style, text in spans if text) for spans in lines)
    return "<" + "".join(f'{row}<BR ALIGN="LEFT"/>' for row in rows) + ">"
