"""Training runs the compiled model, and an evaluation works through its batches without a graph."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphtrace import schema
from graphtrace._cores import map_on_cores
from graphtrace._text import duration
from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.finding import Finding, Spot
from graphtrace.analyze.graphs.identity import role
from graphtrace.analyze.wording import functions_of, graph_phrase, on_ranks, steps_phrase
from graphtrace.model import Rank, Timeline

_FIX = "If that time matters, evaluate with the object that torch.compile returned; it costs one more compile."


class _Pass(NamedTuple):
    """Batches of one loader in a row, with work between them and no graph."""

    row: int  # of the first fetch
    batches: int
    duration_ns: int


def check(analysis: Analysis) -> Results:
    # Without the probe, the graphs of another backend would run unseen.
    every = analysis.trace.ranks.values()
    ranks = [rank for rank in every if "backends" in rank.probes and not rank.gaps and rank.timeline.has_any("loader")]
    found = {rank.number: own for rank, own in zip(ranks, map_on_cores(_eager_passes, ranks), strict=True) if own}
    if not found:
        return
    number, (model, passes) = max(found.items(), key=lambda item: sum(each.duration_ns for each in item[1][1]))
    rank, took_ns = analysis.trace.ranks[number], sum(each.duration_ns for each in passes)
    graph = rank.executions.graphs[model]
    steps = [
        step for step in analysis.step_of_rows(number, np.array([each.row for each in passes])).tolist() if step >= 0
    ]
    batches = sum(each.batches for each in passes)
    where = on_ranks(analysis.trace, found) + (f" after {steps_phrase(steps)}" if steps else "")
    functions = functions_of(each for each in rank.graphs if each.kind == "forward")
    is_one = len({role(each).definition for each in rank.graphs if each.kind == "forward"}) == 1
    name = graph_phrase(graph) if is_one and not (graph.resumed_at or graph.part) else "the compiled model"
    message = (
        f"The evaluation{where} went round {name}: its {batches:,} batches ran no compiled graph, "
        f"and took {duration(took_ns)}."
    )
    run_ns = (rank.last_seen_ns or 0) - (rank.start_ns or 0)
    is_costly = took_ns >= max(thresholds.EAGER_EVALUATION_LEAST_NS, thresholds.EAGER_EVALUATION_SHARE * run_ns)
    finding = Finding(
        "ran-eagerly",
        "warning" if is_costly else "info",
        message,
        sorted(found),
        steps[0] if steps else None,
        functions=functions,
        fix=_FIX,
        spot=Spot(number, row=passes[0].row),
    )
    yield Linked(finding, cost_ns=took_ns)


def _eager_passes(rank: Rank) -> tuple[int, list[_Pass]] | None:
    """With the position of the model's graph."""
    model = _model(rank)
    passes = list(_passes(rank.timeline, model[1])) if model else []
    return (model[0], passes) if model and passes else None


def _model(rank: Rank) -> tuple[int, int] | None:
    """The position of the forward graph in which training spends the most time, and how long its quickest call took."""
    executions = rank.executions
    if len(rank.timeline.rows_of("loader")) < 2 or not executions.timed:
        return None
    totals = np.bincount(executions.graph_index, np.maximum(executions.duration_ns, 0), len(executions.graphs))
    totals *= [graph.kind == "forward" for graph in executions.graphs]
    if not totals.any():
        return None
    index = int(totals.argmax())
    return index, int(executions.duration_ns[(executions.graph_index == index) & (executions.duration_ns > 0)].min())


def _passes(timeline: Timeline, call_ns: int) -> Iterator[_Pass]:
    rows = timeline.rows_of("loader", "graph", "optimizer")
    sites = timeline.site_index[rows]
    is_graph = np.array([site.kind == "graph" for site in timeline.sites])[sites]
    # A loader that another thread reads says nothing of what this one works on.
    threads = timeline.thread[rows]
    is_own = np.isin(threads, threads[is_graph]) if threads.min() < threads.max() else np.ones(len(rows), bool)
    start = int(is_graph[is_own].argmax())
    rows, sites, is_graph = rows[is_own][start:], sites[is_own][start:], is_graph[is_own][start:]
    is_fetch = np.array([site.kind == "loader" for site in timeline.sites])[sites]
    is_batch = is_fetch & (timeline.outcome_index[rows] == schema.RETURNED)
    goes_on = is_batch[:-1] & is_fetch[1:] & (sites[:-1] == sites[1:])
    edges = np.flatnonzero(np.diff(goes_on, prepend=False, append=False))
    feeds_graphs = set(sites[:-1][is_batch[:-1] & is_graph[1:]].tolist())
    for first, last in edges.reshape(-1, 2).tolist():
        # Batches that are fetched ahead, as for gradient accumulation, are followed by their graphs.
        is_ahead = last + 1 < len(rows) and is_graph[last + 1] and (is_batch[last] or sites[last] in feeds_graphs)
        batches = last - first + int(is_batch[last])
        if batches > 1 and not is_ahead and _has_work_between(timeline, rows[first : last + 1], call_ns):
            yield _Pass(int(rows[first]), batches, int(timeline.start_ns[rows[last]] - timeline.start_ns[rows[first]]))


def _has_work_between(timeline: Timeline, fetches: NDArray[np.intp], call_ns: int) -> bool:
    """Else the batches were only collected, counted or skipped."""
    starts = timeline.start_ns[fetches]
    between = starts[1:] - (starts + timeline.duration_ns[fetches])[:-1]
    return bool(np.median(between) >= thresholds.EVALUATION_WORK_SHARE * call_ns)
