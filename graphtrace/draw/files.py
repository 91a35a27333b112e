"""Writes each view of each distinct graph to a file."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from graphtrace._output import open_output
from graphtrace._text import count
from graphtrace.draw.dot import labelled_dot
from graphtrace.draw.layout import LayoutError, lay_out, layouts_at_once
from graphtrace.draw.picture import Line, Picture, wrapped
from graphtrace.draw.selection import DistinctGraph, model_name
from graphtrace.draw.svg import to_svg
from graphtrace.draw.views import build_view
from graphtrace.ir.kernels import KernelMap, kernel_dumps, map_kernels
from graphtrace.ir.syntax import ParseError
from graphtrace.model import Graph

_HEADING_WIDTH = 90


@dataclass(frozen=True)
class Options:
    folder: str | os.PathLike[str]
    views: Sequence[str]
    format: str = "svg"
    fold: bool = True
    inputs: Sequence[str] = ()  # files that must not be written to


@dataclass(frozen=True)
class Outcome:
    stem: str
    path: Path | None  # None if it could not be drawn
    message: str  # the source and coverage of its groups, or why it could not be drawn


def write_pictures(graphs: Sequence[DistinctGraph], options: Options) -> Iterator[Outcome]:
    """In the order given. Layouts run side by side while the next graphs are read."""
    with ThreadPoolExecutor(layouts_at_once()) as pool:
        pending: deque[Future[Outcome] | Outcome] = deque()
        try:
            for distinct in graphs:
                pending += _start(distinct, options, pool)
                while len(pending) > 2 * layouts_at_once():
                    yield _finish(pending.popleft())
            while pending:
                yield _finish(pending.popleft())
        finally:
            pool.shutdown(cancel_futures=True)


def _finish(work: Future[Outcome] | Outcome) -> Outcome:
    return work.result() if isinstance(work, Future) else work


def _start(distinct: DistinctGraph, options: Options, pool: ThreadPoolExecutor) -> Iterator[Future[Outcome] | Outcome]:
    try:
        kernels = map_kernels({kind: dump.text for kind, dump in kernel_dumps(distinct.graph.dumps).items()})
    except ParseError as error:
        yield Outcome(distinct.stem, None, f"not drawn: {error}")
        return
    for view in options.views:
        try:
            picture = build_view(kernels, view, options.fold)
        except ParseError as error:
            yield Outcome(distinct.stem, None, f"no {view} view: {error}")
        else:
            heading = _heading(distinct.graph, view, kernels, picture)
            path = Path(options.folder, f"{distinct.stem}_{view}.{options.format}")
            yield pool.submit(_write, picture, heading, Outcome(distinct.stem, path, kernels.remarks), path, options)


def _write(picture: Picture, heading: list[Line], outcome: Outcome, path: Path, options: Options) -> Outcome:
    try:
        text = labelled_dot(picture, heading) if options.format == "dot" else to_svg(picture, lay_out(picture), heading)
    except LayoutError as error:
        return Outcome(outcome.stem, None, f"{path.name} not drawn: {error}")
    with open_output(path, options.inputs) as stream:
        stream.write(text.encode())
    return outcome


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
    return lines
