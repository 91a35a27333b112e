"""The execution order for the terminal."""

from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphtrace import _text
from graphtrace.analyze.analysis import Analysis
from graphtrace.model import Frame, Graph, Rank, Trace
from graphtrace.report.folding import folds
from graphtrace.report.terminal_table import table_lines
from graphtrace.schema import OPEN, OUTCOMES, RAISED

_MOST_LINES = 500
_SOURCE_NOTES = {
    "pytorch": "from PyTorch's own record, whose ids can be null or wrong after a cache hit",
    "single-records": "from PyTorch's first execution records",
}
_OUTCOME_NOTES = {OPEN: "never returned", RAISED: "raised"}


class _Line(NamedTuple):
    position: int
    cells: tuple[str, ...]


def order_lines(trace: Trace) -> Iterator[str]:
    """Ranks whose listings would read alike share one."""
    alike: dict[object, list[Rank]] = {}
    for rank in trace.ranks.values():
        executions = rank.executions
        names = tuple(map(_cells, executions.graphs))
        order = executions.graph_index.tobytes(), executions.outcome_index.tobytes()
        alike.setdefault((names, order, rank.order_source, tuple(rank.gaps)), []).append(rank)
    steps = Analysis(trace).steps
    for number, ranks in enumerate(alike.values()):
        if number:
            yield ""
        yield from map(_text.printable, _listing(ranks, steps[ranks[0].number].first))


def _listing(ranks: list[Rank], step_starts: NDArray[np.int64]) -> Iterator[str]:
    rank, who = ranks[0], _text.ranks(rank.number for rank in ranks)
    if rank.order_source is None:
        yield f"{who}: no order was recorded. Install graphtrace where the job runs, and run it again with TORCH_TRACE."
        for compile in rank.compiles:
            place = Frame(compile.filename, compile.line) if compile.filename else ""
            yield f"  compile {compile.compile_id}  {compile.function or 'unknown'}  {compile.status}  {place}".rstrip()
        return
    executions = rank.executions
    note = _SOURCE_NOTES.get(rank.order_source)
    yield f"{who}: {_text.count(len(executions), 'execution')}" + (f" ({note})" if note else "")
    lines = list(islice(_folded(rank, step_starts), _MOST_LINES + 1))
    shown = lines[:_MOST_LINES]
    yield from (f"  {row}" for row in _table(shown))
    if len(lines) > len(shown):
        yield f"  ... and {len(executions) - lines[-1].position:,} more executions; --json gives them all"


def _table(lines: list[_Line]) -> list[str]:
    """Without a header: the cells explain themselves."""
    columns = zip_longest(*((str(line.position), *line.cells) for line in lines), fillvalue="")
    numbered = {str(number): column for number, column in enumerate(columns)}
    return table_lines(numbered, left=list(numbered)[1:])[1:]


def _cells(graph: Graph) -> tuple[str, ...]:
    place = str(Frame(graph.filename, graph.line)) if graph.filename else ""
    return graph.label, graph.kind, graph.name, str(graph.compile_id or ""), place


def _folded(rank: Rank, step_starts: NDArray[np.int64]) -> Iterator[_Line]:
    executions = rank.executions
    symbols = executions.graph_index.astype(np.int64) * len(OUTCOMES) + executions.outcome_index

    def lines(start: int, end: int, indent: str) -> Iterator[_Line]:
        for fold in folds(symbols, start, end, step_starts):
            if fold.period > 1:
                yield _Line(fold.start, (f"{indent}{fold.count:,} times:",))
                yield from lines(fold.start, fold.start + fold.period, indent + "  ")
                continue
            graph, outcome = divmod(int(symbols[fold.start]), len(OUTCOMES))
            label, *rest = _cells(executions.graphs[graph])
            repeats = f" × {fold.count:,}" if fold.count > 1 else ""
            yield _Line(fold.start, (indent + label + repeats, *rest, _OUTCOME_NOTES.get(outcome, "")))

    start = 0
    for gap in rank.gaps:
        yield from lines(start, gap.index, "")
        yield _Line(gap.index, (f"({'some' if gap.count is None else f'{gap.count:,}'} not recorded)",))
        start = gap.index
    yield from lines(start, len(symbols), "")
