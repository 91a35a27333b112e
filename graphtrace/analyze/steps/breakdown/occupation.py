"""What a rank was doing at each moment: its time, cut into pieces that each have one owner."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.graphs.identity import role
from graphtrace.analyze.steps.breakdown.parts import Part
from graphtrace.analyze.steps.intervals import Intervals, Times
from graphtrace.analyze.steps.waiting import tells_only_launches, wait_starts
from graphtrace.analyze.wording import graph_name
from graphtrace.model import Rank

_PLAIN_PARTS = (
    Part("other", "other"),
    Part("optimizer", "optimizer"),
    Part("loader", "loading"),
    Part("wait", "waiting"),
    Part("collective", "launching collectives"),
    Part("compile", "compiling"),
    Part("gc", "garbage collection"),
)
_OWNER = {part.kind: number for number, part in enumerate(_PLAIN_PARTS)}
NO_EVENT = _OWNER["other"]

_Layer = tuple[Times, Times, NDArray[np.intp] | int]  # starts in order, ends, and owners


class Occupation:
    def __init__(self, rank: Rank) -> None:
        graphs = rank.executions.graphs
        self.owners = [*_PLAIN_PARTS, *(Part("graph", graph_name(g), key=role(g), graph=g) for g in graphs)]
        layers = list(_layers(rank))
        borders = np.concatenate([[0], *(times for starts, ends, _ in layers for times in (starts, ends))])
        self.starts: Times = np.sort(borders, kind="stable")
        self.ends: Times = np.append(self.starts[1:], np.iinfo(np.int64).max)
        self.owner = np.full(len(self.starts), NO_EVENT, np.intp)
        for starts, ends, owners in layers:
            if len(starts):
                holder = _holders(starts, ends, self.starts)
                self.owner[holder >= 0] = np.broadcast_to(owners, len(starts))[holder[holder >= 0]]

    def time_by_owner(self, during: Intervals) -> NDArray[np.float64]:
        return np.bincount(self.owner, during.within(self.starts, self.ends), len(self.owners)).astype(np.float64)

    def of_kind(self, kind: str) -> Intervals:
        owned = np.array([part.kind == kind for part in self.owners])[self.owner]
        return Intervals(self.starts[owned], self.ends[owned])

    def time_in(self, kind: str, during: Intervals) -> Intervals:
        return during - (during - self.of_kind(kind))


def _layers(rank: Rank) -> Iterator[_Layer]:
    """Each covers those before it: a graph can lie in an optimizer's step, and a wait or a pause in a graph."""
    timeline, executions = rank.timeline, rank.executions
    starts, ends = timeline.start_ns, timeline.start_ns + np.maximum(timeline.duration_ns, 0)
    # What other threads do meanwhile, such as fetching ahead, holds up no one. The collector stops them all.
    workers = np.unique(timeline.thread[timeline.rows_of("graph", "optimizer", "step")])

    def of_workers(kind: str) -> NDArray[np.intp]:
        rows = timeline.rows_of(kind)
        return rows[np.isin(timeline.thread[rows], workers)] if len(workers) else rows

    for kind in ("optimizer", "loader"):
        rows = of_workers(kind)
        yield starts[rows], ends[rows], _OWNER[kind]
    owners = executions.graph_index.astype(np.intp) + len(_PLAIN_PARTS)
    yield executions.start_ns, executions.start_ns + np.maximum(executions.duration_ns, 0), owners
    if len(calls := of_workers("collective")):
        waiting = Intervals(wait_starts(timeline, ends)[calls], ends[calls])
        yield waiting.starts, waiting.ends, _OWNER["collective" if tells_only_launches(rank) else "wait"]
    pauses = timeline.rows_of("gc")
    yield starts[pauses], ends[pauses], _OWNER["gc"]
    compiles = compiling(rank)
    yield compiles.starts, compiles.ends, _OWNER["compile"]


def compiling(rank: Rank) -> Intervals:
    spans = [span for entry in rank.compiles for span in entry.spans]
    return Intervals([span.start_ns for span in spans], [span.start_ns + (span.duration_ns or 0) for span in spans])


def _holders(starts: Times, ends: Times, times: Times) -> NDArray[np.intp]:
    """For each time, the interval that began last if it still lasts, else the one that lasts longest; else -1."""
    longest = np.maximum.accumulate(np.where(ends == np.maximum.accumulate(ends), np.arange(len(ends)), 0))
    last = np.searchsorted(starts, times, "right") - 1
    holder = np.where(ends[last] > times, last, longest[last])
    return np.where((last >= 0) & (ends[holder] > times), holder, -1)
