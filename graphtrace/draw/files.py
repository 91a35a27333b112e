"""Writes each view of each distinct graph to a file."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path

from graphtrace._output import open_output
from graphtrace._text import count
from graphtrace.analyze.graphs.distinct import DistinctGraph, model_name
from graphtrace.analyze.graphs.kernel_times import kernel_times
from graphtrace.draw.dot import labelled_dot
from graphtrace.draw.graphviz import Graphviz, GraphvizMissing, LayoutError
from graphtrace.draw.layout import Layout, lay_out
from graphtrace.draw.picture import Line, Picture, wrapped
from graphtrace.draw.svg import to_svg
from graphtrace.draw.views import build_view
from graphtrace.ir.kernels import KernelMap, kernel_dumps, map_kernels
from graphtrace.ir.syntax import ParseError
from graphtrace.masking import MASK, Secrets
from graphtrace.model import Graph, TraceError

LAYOUT_LIMIT_S = 60
_PATIENCE_S = 2
_HEADING_WIDTH = 90


@dataclass(frozen=True)
class Options:
    folder: str | os.PathLike[str]
    views: Sequence[str]
    format: str = "svg"
    fold: bool = True
    inputs: Sequence[str] = ()  # files that must not be written to
    timeout: float = LAYOUT_LIMIT_S  # for each layout


@dataclass(frozen=True)
class _Drawing:
    path: Path
    picture: Picture
    heading: list[Line]
    layout: Future[Layout] | None  # Graphviz source needs none
    remarks: str | None  # the source and coverage of the groups, with the first view of a graph


def write_pictures(
    graphs: Sequence[DistinctGraph], options: Options, secrets: Secrets, note: Callable[[str], None]
) -> Generator[Path]:
    """Yields each file as it is written, in the order given. Layouts run while the next graphs are read."""
    with Graphviz() as graphviz:
        if graphs and options.format == "svg":
            try:
                graphviz.start()
            except GraphvizMissing as error:
                raise TraceError(str(error)) from error
        pending: deque[_Drawing] = deque()
        for distinct in graphs:
            pending += _start(distinct, options, secrets, graphviz, note)
            while len(pending) > 2 * graphviz.at_once:
                yield from _finish(pending.popleft(), options, note)
        while pending:
            yield from _finish(pending.popleft(), options, note)


def _start(
    distinct: DistinctGraph, options: Options, secrets: Secrets, graphviz: Graphviz, note: Callable[[str], None]
) -> Iterator[_Drawing]:
    if distinct.graph.backend != "inductor":
        note(f"{distinct.stem}: not drawn: its backend, {distinct.graph.backend}, generates no code; Inductor does")
        return
    # Masked before they are cut for a picture, after which a secret could not be recognised.
    texts = {kind: secrets.mask_text(dump.text) for kind, dump in kernel_dumps(distinct.graph.dumps).items()}
    try:
        kernels = map_kernels(texts)
    except ParseError as error:
        note(f"{distinct.stem}: not drawn: {error}")
        return
    remarks: str | None = f"{distinct.stem}: {kernels.remarks}"
    profiled = kernel_times(distinct.copies, kernels.calls).by_call
    figures = {index: [f"{time} (profile)"] for index, time in profiled.items()}
    for view in options.views:
        try:
            picture = build_view(kernels, view, options.fold, figures)
        except ParseError as error:
            note(f"{distinct.stem}: no {view} view: {error}")
            continue
        path = Path(options.folder, f"{distinct.stem}_{view}.{options.format}")
        is_svg = options.format == "svg"
        layout = graphviz.in_background(lay_out, picture, options.timeout, graphviz) if is_svg else None
        yield _Drawing(path, picture, _heading(distinct.graph, view, kernels, picture), layout, remarks)
        remarks = None


def _finish(drawing: _Drawing, options: Options, note: Callable[[str], None]) -> Iterator[Path]:
    name, limit = drawing.path.name, f"{options.timeout:g} s"
    if drawing.layout is None:
        text = labelled_dot(drawing.picture, drawing.heading)
    else:
        if not wait([drawing.layout], _PATIENCE_S).done:
            note(f"{name}: laying out {count(len(drawing.picture.cards), 'card')}, with a time limit of {limit}")
        try:
            text = to_svg(drawing.picture, drawing.layout.result(), drawing.heading)
        except TimeoutError:
            note(f"{name} not drawn: its layout passed the time limit of {limit}; raise --timeout, or use --format dot")
            return
        except LayoutError as error:
            note(f"{name} not drawn: {error}")
            return
    with open_output(drawing.path, options.inputs) as stream:
        stream.write(text.encode())
    if drawing.remarks:
        note(drawing.remarks)
    yield drawing.path


def _heading(graph: Graph, view: str, kernels: KernelMap, picture: Picture) -> list[Line]:
    resumed = f" after line {graph.resumed_at}" if graph.resumed_at else ""
    facts = [
        model_name(graph) + resumed,
        graph.part,
        graph.kind,
        graph.compile_id,
        count(len(kernels.calls), "kernel call"),
    ]
    lines = wrapped("name", f"{view.title()}: " + " · ".join(str(fact) for fact in facts if fact), _HEADING_WIDTH)
    lines += wrapped("muted", kernels.remarks, _HEADING_WIDTH)
    if picture.folded:
        lines += wrapped("muted", "Repeated layers are folded; --unfold draws them all.", _HEADING_WIDTH)
    if any(MASK in text for shape in (*picture.cards, *picture.frames) for text in shape.tooltip):
        lines += wrapped("muted", f"Secrets are shown as {MASK}; --keep-secrets keeps them.", _HEADING_WIDTH)
    return lines
