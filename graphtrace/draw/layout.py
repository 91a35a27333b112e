"""Where Graphviz puts each card, frame and edge."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from graphtrace.draw.dot import card_size, layout_dot
from graphtrace.draw.graphviz import Graphviz, LayoutError
from graphtrace.draw.picture import Card, Edge, Frame, Picture

Point = tuple[float, float]
Box = tuple[float, float, float, float]  # left, top, width, height


@dataclass
class Route:
    points: list[Point]  # of a cubic Bézier spline
    tip: Point
    label: Point | None  # its centre


@dataclass
class Layout:
    width: float
    height: float
    boxes: dict[Card | Frame, Box]
    routes: dict[Edge, Route]


def lay_out(picture: Picture, seconds: float = math.inf, graphviz: Graphviz | None = None) -> Layout:
    """Raises TimeoutError after `seconds`, and LayoutError if Graphviz fails. Pictures can share a `graphviz`."""
    if graphviz is None:
        with Graphviz() as graphviz:
            graphviz.start()
            return lay_out(picture, seconds, graphviz)
    try:
        return _read(picture, graphviz.run(layout_dot(picture), seconds))
    except (LayoutError, ValueError, LookupError, TypeError) as error:
        raise LayoutError(f"Graphviz failed: {error}") from error


def _read(picture: Picture, result: dict[str, Any]) -> Layout:
    _, _, width, height = _numbers(result["bb"])

    def point(text: str) -> Point:
        x, y = _numbers(text)
        return x, height - y

    objects = {entry["name"]: entry for entry in result.get("objects", ())}
    layout = Layout(width, height, {}, {})
    for number, frame in enumerate(picture.frames):
        left, bottom, right, top = _numbers(objects[f"cluster_{number}"]["bb"])
        layout.boxes[frame] = left, height - top, right - left, top - bottom
    for number, card in enumerate(picture.cards):
        (x, y), (card_width, card_height) = point(objects[f"n{number}"]["pos"]), card_size(card)
        layout.boxes[card] = x - card_width / 2, y - card_height / 2, card_width, card_height
    routed = {entry.get("id"): entry for entry in result.get("edges", ())}
    for number, edge in enumerate(picture.edges):
        entry = routed.get(f"e{number}", {})
        if "pos" in entry:
            tip, *points = map(point, entry["pos"].removeprefix("e,").split())
            layout.routes[edge] = Route(points, tip, point(entry["lp"]) if "lp" in entry else None)
        else:
            layout.routes[edge] = _straight(layout.boxes[edge.tail], layout.boxes[edge.head])
    return layout


def _straight(tail: Box, head: Box) -> Route:
    """Among many frames Graphviz sometimes finds no route."""
    start, end = (tail[0] + tail[2] / 2, tail[1] + tail[3]), (head[0] + head[2] / 2, head[1] - 6)
    return Route([start, start, end, end], (end[0], head[1]), ((start[0] + end[0]) / 2, (start[1] + end[1]) / 2))


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]
