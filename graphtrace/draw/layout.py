"""Where Graphviz puts each card, frame and edge."""

from __future__ import annotations

import json
import subprocess
import sys
import threading
from dataclasses import dataclass
from typing import Any

from graphtrace._machine import usable_cores
from graphtrace.draw.dot import card_size, layout_dot
from graphtrace.draw.picture import Card, Edge, Frame, Picture

Point = tuple[float, float]
Box = tuple[float, float, float, float]  # left, top, width, height

# Up to this many cards and edges take less time than starting a process does.
_SMALL = 80
# A plain program, not multiprocessing, which would import the caller's script again.
_PROGRAM = """
import sys
sys.path[:] = sys.argv[1:]
import pygraphviz
sys.stdout.buffer.write(pygraphviz.AGraph(string=sys.stdin.read()).draw(format="json0", prog="dot"))
"""
_graphviz_lock = threading.Lock()


class LayoutError(Exception):
    """The message says why, in words for the user."""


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


def layouts_at_once() -> int:
    return min(usable_cores(), 8)


def _is_small(picture: Picture) -> bool:
    return len(picture.cards) + len(picture.edges) <= _SMALL


def lay_out(picture: Picture, seconds: float | None = None) -> Layout:
    """Graphviz cannot be interrupted, so a big picture gets a process that is ended after `seconds`.

    Raises TimeoutError then, and LayoutError if Graphviz fails.
    """
    dot = layout_dot(picture)
    try:
        return _read(picture, json.loads(_here(dot) if _is_small(picture) else _in_child(dot, seconds)))
    except subprocess.TimeoutExpired as error:
        raise TimeoutError from error
    except (ImportError, OSError, ValueError, LookupError, TypeError) as error:
        raise LayoutError(f"Graphviz failed: {error}") from error


def _here(dot: str) -> bytes:
    with _graphviz_lock:
        import pygraphviz

        result: bytes = pygraphviz.AGraph(string=dot).draw(format="json0", prog="dot")
        return result


def _in_child(dot: str, seconds: float | None) -> bytes:
    command = [sys.executable, "-I", "-c", _PROGRAM, *map(str, sys.path)]
    child = subprocess.run(command, input=dot.encode(), capture_output=True, timeout=seconds)
    if child.returncode:
        said = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise LayoutError(f"Graphviz failed: {said or f'exit status {child.returncode}'}")
    return child.stdout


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
