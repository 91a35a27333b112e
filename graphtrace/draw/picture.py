"""What a picture shows, before it is laid out."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from graphtrace._text import printable
from graphtrace.ir.fx import Node

# All text is monospaced, so that its size is known without a font.
FONT_SIZE, CHARACTER_WIDTH, LINE_HEIGHT = 11, 6.65, 15
PADDING_X, PADDING_Y = 10, 7

Span = tuple[str, str]  # a style ("name", "plain", "muted", "place", "mark", "figure") and text
Line = tuple[Span, ...]


@dataclass(eq=False)
class Shape:
    kind: str
    lines: list[Line]
    tooltip: list[str] = field(default_factory=list)  # its name first
    calls: list[int] = field(default_factory=list)  # what it stands for: several where layers are folded
    nodes: list[Node] = field(default_factory=list)
    other_names: dict[str, None] = field(default_factory=dict)  # of what is folded into it, in order

    def absorb(self, folded: Shape) -> None:
        self.calls += folded.calls
        self.nodes += folded.nodes
        self.other_names |= dict.fromkeys({folded.tooltip[0]} - {self.tooltip[0]}) | folded.other_names


class Frame(Shape):
    """A box round cards. Its kind is a call's kind, "subgraph" or "fold"."""


class Card(Shape):
    """Its kind is a call's kind, "op", or "recomputed"."""

    frames: tuple[Frame, ...] = ()  # outermost first


@dataclass(eq=False)
class Edge:
    tail: Card
    head: Card
    kind: str = "data"  # or "control"
    values: list[str] = field(default_factory=list)  # what it passes
    lines: list[Line] = field(default_factory=list)


@dataclass(eq=False)
class Picture:
    cards: list[Card]
    edges: list[Edge]

    @property
    def folded(self) -> bool:
        return any(frame.kind == "fold" for frame in self.frames)

    @property
    def frames(self) -> list[Frame]:
        """Each after those round it."""
        return list(dict.fromkeys(frame for card in self.cards for frame in card.frames))


def line(*spans: Span, most: int = 64) -> Line:
    """Cut to `most` characters, and made safe to show."""
    kept = []
    for style, text in spans:
        text = printable(text[: most + 1])
        if text and most > 0:
            kept.append((style, text if len(text) <= most else text[: most - 1] + "…"))
        most -= len(text)
    return tuple(kept)


def wrapped(style: str, text: str, width: int, indent: str = "") -> list[Line]:
    """Breaks after underscores, dots and spaces, and drops nothing."""
    rows = [""]
    for word in re.findall(rf"[^_. ]{{1,{width - 1}}}[_. ]?|[_. ]", printable(text)):
        if len(rows[-1]) + len(word) > width:
            rows.append("")
        rows[-1] += word
    return [((style, indent + row),) for row in rows]


def first_few(lines: Sequence[Line], most: int, noun: str = "") -> list[Line]:
    if len(lines) <= most:
        return list(lines)
    return [*lines[: most - 1], line(("muted", f"and {len(lines) - most + 1} more {noun}".rstrip()))]


def text_size(lines: Iterable[Line]) -> tuple[float, float]:
    widths = [sum(_columns(text) for _, text in spans) for spans in lines]
    return max(widths, default=0) * CHARACTER_WIDTH, len(widths) * LINE_HEIGHT


def _columns(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(sign) in "WF") for sign in text)
