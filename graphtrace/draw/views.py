"""The views of a graph, from its dumps."""

from __future__ import annotations

from graphtrace.draw.fusion_view import fusion_view
from graphtrace.draw.kernel_view import Figures, kernel_view
from graphtrace.draw.picture import Picture
from graphtrace.ir.kernels import KernelMap
from graphtrace.ir.syntax import ParseError

VIEWS = {"kernels": kernel_view, "fusion": fusion_view}


def build_view(kernels: KernelMap, view: str, fold: bool = True, figures: Figures | None = None) -> Picture:
    """Raises ParseError if there is nothing to draw."""
    if view == "fusion" and not kernels.graphs:
        raise ParseError("the trace has no readable FX graph for it")
    picture = VIEWS[view](kernels, fold, figures or {})
    if not picture.cards:
        raise ParseError("it runs no kernels" if view == "kernels" else "it has no ops but views")
    return picture
