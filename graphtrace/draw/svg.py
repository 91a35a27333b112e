"""A laid-out picture as SVG. It has no style sheet, so that any viewer shows it and a page can restyle it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape

from graphtrace._text import printable
from graphtrace.draw.dot import label_size
from graphtrace.draw.layout import Box, Layout, Route
from graphtrace.draw.palette import INK, KINDS, STYLES
from graphtrace.draw.picture import (
    FONT_SIZE,
    LINE_HEIGHT,
    PADDING_X,
    PADDING_Y,
    Card,
    Edge,
    Frame,
    Line,
    Picture,
    text_size,
)
from graphtrace.ir.fx import Node

_MARGIN = 20
_FONTS = "ui-monospace, 'SF Mono', Menlo, Consolas, 'DejaVu Sans Mono', 'Liberation Mono', monospace"
_HALO = 'stroke-linejoin="round" paint-order="stroke"'
_DASHES = ' stroke-dasharray="5 3"'


def to_svg(
    picture: Picture, layout: Layout, heading: Sequence[Line] = (), nodes: Mapping[Node, int] | None = None
) -> str:
    """With `nodes`, shapes carry the numbers of their calls and nodes, for a page to link them."""
    heading_width, heading_height = text_size(heading)
    top = _MARGIN + (heading_height + _MARGIN if heading else 0)
    width, height = math.ceil(max(layout.width, heading_width) + 2 * _MARGIN), math.ceil(layout.height + top + _MARGIN)
    cards = {card: number for number, card in enumerate(picture.cards)}
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
            f' font-family="{_FONTS}" font-size="{FONT_SIZE}">',
            f'<rect class="paper" width="{width}" height="{height}" fill="{INK["paper"]}"/>',
            _text(heading, _MARGIN, _MARGIN),
            f'<g transform="translate({(width - layout.width) / 2:.0f} {top})">',
            *(_edge(edge, layout.routes[edge], cards) for edge in picture.edges),
            *(_shape(frame, layout.boxes[frame], nodes) for frame in picture.frames),
            *(_shape(card, layout.boxes[card], nodes) for card in picture.cards),
            "</g>\n</svg>\n",
        ]
    )


def _shape(shape: Card | Frame, box: Box, nodes: Mapping[Node, int] | None) -> str:
    left, top, width, height = box
    fill, stroke = KINDS[shape.kind]
    is_card = isinstance(shape, Card)
    links = ""
    if nodes is not None:
        numbers = {"calls": shape.calls, "nodes": [nodes[node] for node in shape.nodes]}
        links = "".join(f' data-{name}="{" ".join(map(str, values))}"' for name, values in numbers.items() if values)
    folded = [f"also stands for {', '.join(shape.other_names)}"] if shape.other_names else []
    dash = _DASHES if shape.kind in ("recomputed", "fold", "subgraph") else ""
    if is_card:
        paint, text = f'fill="{fill}"', _text(shape.lines, left + PADDING_X, top + PADDING_Y)
    else:
        # Edges show through a frame, but not through its label.
        paint = f'fill="{stroke}" fill-opacity="{0.15 if shape.calls else 0.06}"'
        text = _text(shape.lines, left + PADDING_X, top + 5, f' stroke="{fill}" stroke-width="5" {_HALO}')
    return (
        f'<g class="{"node" if is_card else "cluster"} {shape.kind}"{links}>{_title(shape.tooltip + folded)}'
        f'<rect x="{left:.1f}" y="{top:.1f}" width="{width:.1f}" height="{height:.1f}" rx="{5 if is_card else 8}"'
        f' {paint} stroke="{stroke}"{dash}/>{text}</g>'
    )


def _edge(edge: Edge, route: Route, cards: Mapping[Card, int]) -> str:
    start, *rest = (f"{x:.1f} {y:.1f}" for x, y in route.points)
    label = ""
    if edge.lines and route.label:
        (x, y), (width, height) = route.label, label_size(edge)
        label = _text(edge.lines, x - width / 2 + 6, y - height / 2)
    dash = _DASHES if edge.kind == "control" else ""
    return (
        f'<g class="edge {edge.kind}" data-ends="{cards[edge.tail]} {cards[edge.head]}">{_title(edge.values)}'
        f'<path d="M{start}C{" ".join(rest)}" fill="none" stroke="{INK["edge"]}"{dash}/>'
        f'<polygon points="{" ".join(_arrow(route))}" fill="{INK["edge"]}"/>{label}</g>'
    )


def _arrow(route: Route) -> Iterator[str]:
    (x, y), (tip_x, tip_y) = route.points[-1], route.tip
    across_x, across_y = (y - tip_y) * 0.42, (tip_x - x) * 0.42
    for corner_x, corner_y in ((tip_x, tip_y), (x + across_x, y + across_y), (x - across_x, y - across_y)):
        yield f"{corner_x:.1f},{corner_y:.1f}"


def _title(lines: list[str]) -> str:
    text = "\n".join(escape(printable(text), quote=False) for text in lines)
    return f"<title>{text}</title>" if text else ""


def _text(lines: Sequence[Line], left: float, top: float, attributes: str = "") -> str:
    """One element, so that a name that is wrapped can still be found and copied whole."""
    spans = []
    for number, row in enumerate(lines):
        position = f' x="{left:.1f}" y="{top + number * LINE_HEIGHT + FONT_SIZE:.1f}"'
        for style, text in row:
            weight = ' font-weight="bold"' if style == "name" else ""
            spans.append(
                f'<tspan class="{style}" fill="{STYLES[style]}"{weight}{position}>{escape(text, False)}</tspan>'
            )
            position = ""
    return f'<text xml:space="preserve"{attributes}>{"".join(spans)}</text>' if spans else ""
