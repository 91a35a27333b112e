"""The pictures of a report. Graphviz starts, and lays them out, while the rest of the report is being made."""

from __future__ import annotations

import time
from concurrent.futures import Future
from typing import NamedTuple

from graphtrace.draw.graphviz import Graphviz, GraphvizMissing, LayoutError
from graphtrace.draw.layout import Layout, lay_out
from graphtrace.draw.picture import Picture
from graphtrace.draw.svg import to_svg
from graphtrace.draw.views import VIEWS, build_view
from graphtrace.ir.syntax import ParseError
from graphtrace.report.html.blobs import Blobs
from graphtrace.report.html.kernel_table import KernelTable
from graphtrace.report.html.payload.graphs import PictureData, PicturesData

_NO_PICTURE = "There is no picture of this graph: {}."


class _Drawing(NamedTuple):
    picture: Picture
    layout: Future[Layout]


class PictureViews:
    def __init__(self, graphviz: Graphviz, seconds_to_start: float, deadline: float) -> None:
        self._graphviz, self._deadline = graphviz, deadline
        self._started = graphviz.in_background(graphviz.start, seconds_to_start)
        self._begun: list[tuple[KernelTable, PicturesData, str, _Drawing | ParseError]] = []

    def begin(self, table: KernelTable, data: PicturesData) -> None:
        """`data` gets the views once they are finished."""
        for view in VIEWS:
            if time.monotonic() >= self._deadline or (self._started.done() and self._started.exception()):
                return
            try:
                picture = build_view(table.kernels, view, figures=table.figures)
                drawing = _Drawing(picture, self._graphviz.in_background(self._lay_out, picture))
                self._begun.append((table, data, view, drawing))
            except ParseError as error:
                self._begun.append((table, data, view, error))

    def finish(self, blobs: Blobs) -> str | None:
        """Returns why nothing can be drawn on this machine, if that is so."""
        try:
            self._started.result()
        except GraphvizMissing as error:
            return str(error)
        for table, data, view, drawing in self._begun:
            if finished := _finished(drawing, table, blobs):
                data.setdefault("views", {})[view] = finished
        return None

    def _lay_out(self, picture: Picture) -> Layout:
        self._started.result()
        return lay_out(picture, self._deadline - time.monotonic(), self._graphviz)


def _finished(drawing: _Drawing | ParseError, table: KernelTable, blobs: Blobs) -> PictureData | None:
    """None if the time ran out."""
    if isinstance(drawing, ParseError):
        return {"message": _NO_PICTURE.format(drawing)}
    try:
        svg = to_svg(drawing.picture, drawing.layout.result(), nodes=table.numbers)
    except LayoutError as error:
        return {"message": _NO_PICTURE.format(error)}
    except TimeoutError:
        return None
    return {"svg": blobs.add(svg.encode()), "folded": drawing.picture.folded}
