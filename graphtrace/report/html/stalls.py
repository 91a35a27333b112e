"""Where a rank stood still: when its record ended, and wherever the recorder wrote its stacks before that."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from graphtrace.analyze.evidence.last_state.standing import Fate, Standing, standings
from graphtrace.analyze.steps.table import StepPlace
from graphtrace.model import Rank, Stack
from graphtrace.report.html.blobs import Blobs
from graphtrace.report.html.compile_data import place_of
from graphtrace.report.html.payload.events import StallData, ThreadStack
from graphtrace.report.html.payload.json_blob import store
from graphtrace.report.html.scope import Scope

MOST_STALLS = 50  # a rank


class UnfinishedStep(NamedTuple):
    place: StepPlace
    until_ns: int

    @property
    def row(self) -> int:
        """The time after a step counts as one more."""
        return self.place.step + self.place.after


@dataclass
class _Stall:
    start_ns: int
    end_ns: int
    place: StepPlace | None
    stacks: list[Stack]  # the working thread's first
    row: int | None  # of the event that it lay in
    is_final: bool = False
    in_compile: bool = False


def last_standing(scope: Scope, rank: Rank) -> Standing | None:
    """None if the rank ended well, or if its record does not show how."""
    standing = standings(scope.analysis).get(rank.number)
    if standing is None or standing.is_lost or (standing.fate is Fate.EXITED and not standing.calls):
        return None
    return standing


def unfinished_step(scope: Scope, rank: Rank) -> UnfinishedStep | None:
    """The step in or after which the record ends, if the report holds that."""
    standing, steps = last_standing(scope, rank), scope.analysis.steps[rank.number]
    if standing is None or standing.place is None or len(steps) - 1 not in scope.window(rank).steps:
        return None
    ending = UnfinishedStep(standing.place, standing.until_ns)
    return ending if len(steps) - 1 <= ending.row <= len(steps) else None


def stalls_data(scope: Scope, rank: Rank, blobs: Blobs, origin: int, code: bool) -> list[StallData]:
    """The latest first."""
    standing = last_standing(scope, rank)
    final = [_final(standing)] if standing and standing.until_ns else []
    earlier = list(_earlier(scope, rank, standing.since_ns if standing else None))
    rows = scope.window(rank).rows
    bounds = np.concatenate([[0], rank.timeline.start_ns, [np.iinfo(np.int64).max]]) if scope.steps else None
    held = [
        stall
        for stall in (*final, *reversed(earlier))
        if bounds is None or (rows and bounds[rows.start] <= stall.start_ns < bounds[rows.stop + 1])
    ]
    return [_data(stall, rank, blobs, origin, code) for stall in held[:MOST_STALLS]]


def _final(standing: Standing) -> _Stall:
    stack, compiling = standing.stack, standing.compiling
    others = [each for each in standing.rank.stacks if stack and each.time_ns == stack.time_ns and each is not stack]
    row = standing.blocked_in[0].row if standing.blocked_in else standing.inside_row
    start = min(standing.since_ns, standing.until_ns)
    in_compile = compiling is not None and compiling.entry is not None
    stacks = [stack, *others] if stack else []
    return _Stall(start, standing.until_ns, standing.place, stacks, row, is_final=True, in_compile=in_compile)


def _earlier(scope: Scope, rank: Rank, before_ns: int | None) -> Iterator[_Stall]:
    """One for each time between two events in which stacks were written. Imports and compiles are no stalls."""
    timeline = rank.timeline
    spans = [(span.start_ns, span.duration_ns or 0) for entry in rank.compiles for span in entry.spans]
    moments = [list(stacks) for _, stacks in groupby(rank.stacks, lambda stack: stack.time_ns)]
    first, last = timeline.start_ns[:1], (timeline.start_ns + timeline.duration_ns).max(initial=0)
    moments = [
        stacks
        for stacks in moments
        if len(first) and first[0] < (time := stacks[0].time_ns) < (before_ns or last)
        if not any(start <= time <= start + duration for start, duration in spans)
    ][-MOST_STALLS:]
    if not moments:
        return
    ends = np.where(timeline.duration_ns < 0, timeline.start_ns, timeline.start_ns + timeline.duration_ns)
    counted = np.delete(np.arange(len(timeline)), timeline.rows_of("gc"))
    compile_edges = np.array([(start, start + duration) for start, duration in spans], np.int64).ravel()
    edges = np.sort(np.concatenate([timeline.start_ns[counted], ends[counted], compile_edges]))
    holders = timeline.rows_of("graph", "loader", "optimizer", "collective", "gc")
    by_edge = {int(np.searchsorted(edges, stacks[0].time_ns)): stacks for stacks in moments}
    for edge, stacks in by_edge.items():
        if not 0 < edge < len(edges):
            continue
        time = stacks[0].time_ns
        around = holders[(timeline.start_ns[holders] <= time) & (time < ends[holders])].tolist()
        row = next((row for row in reversed(around) if _stands_in(rank, row, stacks[0])), None)
        near = max(int(np.searchsorted(timeline.start_ns, time)) - 1, 0) if row is None else row
        yield _Stall(int(edges[edge - 1]), int(edges[edge]), _place_at(scope, rank, near, time), stacks, row)


def _place_at(scope: Scope, rank: Rank, row: int, time_ns: int) -> StepPlace | None:
    place, steps = scope.analysis.place_of_row(rank.number, row), scope.analysis.steps[rank.number]
    return place and place._replace(after=bool(place.after or steps.end_ns[place.step] < time_ns))


def _stands_in(rank: Rank, row: int, stack: Stack) -> bool:
    """A rank can go on while an asynchronous collective, or another thread's fetch, is open."""
    event = rank.timeline[row]
    in_pytorch = bool(stack.frames) and stack.frames[-1].in_torch
    return event.thread == stack.thread and (not event.collective or in_pytorch or event.location == stack.location)


def _data(stall: _Stall, rank: Rank, blobs: Blobs, origin: int, code: bool) -> StallData:
    working = stall.stacks[0] if stall.stacks else None
    in_graph = stall.row is not None and rank.timeline[stall.row].graph is not None
    threads: list[ThreadStack] = [
        {"name": stack.thread_name, "frames": [place_of(frame, code) for frame in stack.frames]}
        for stack in stall.stacks
        if stack.frames and code
    ]
    return {
        "start": stall.start_ns - origin,
        "end": stall.end_ns - origin,
        "isFinal": stall.is_final,
        "step": stall.place and str(stall.place).removeprefix("at "),
        "place": place_of(working.location, code) if working and working.location else None,
        "called": working.called if working else None,
        "event": None if in_graph else stall.row,
        "execution": int(rank.timeline.executions_before(np.array([stall.row]))[0]) if in_graph else None,
        "inCompile": stall.in_compile,
        "threads": store(blobs, threads) if threads else None,
    }
