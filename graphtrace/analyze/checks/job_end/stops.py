"""Where each rank was when its record ended, and for how long it had been there."""

from __future__ import annotations

import os
import socket
import time
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.graphs.identity import role
from graphtrace.analyze.ranks.order import ran_to_end
from graphtrace.analyze.wording import compile_phrase, graph_phrase
from graphtrace.model import Compile, Graph, Rank, Span
from graphtrace.schema import OPEN

_SECOND = 10**9
_FRESH_NS = 15 * _SECOND
_SAME_PID_NS = 120 * _SECOND
_LEAST_PATIENCE_NS = 3 * _SECOND // 2
_PATIENCE_WITHOUT_STEPS_NS = 2 * _SECOND
_PATIENCE_NS = {"compiling": 1800 * _SECOND, "starting": 1800 * _SECOND}


@dataclass(eq=False)
class Stop:
    rank: Rank
    state: str  # "in" or "after" a graph, "compiling", "starting" (no graph yet) or "exited" (in good order)
    graph: Graph | None
    compile: Compile | None
    index: int | None
    step: int | None
    idle_ns: int = 0  # from when it got there to its last sign of life
    patience_ns: int = 0  # how long it could be there without being stuck
    raised: bool = False  # by the graph that it is in
    before_step: bool = False  # its last graph belongs to the step before `step`

    @property
    def error(self) -> str | None:
        return self.rank.processes[0].error if self.rank.processes else None

    @property
    def in_collective(self) -> bool:
        return self.state == "in" and self.graph is not None and bool(self.graph.collectives)

    @property
    def stuck(self) -> bool:
        """After an exception, a long wait counts only if the exception can have been its end."""
        ended_a_wait = self.in_collective or self.error == "KeyboardInterrupt" or communication_error(self.error)
        return self.state != "exited" and self.idle_ns >= self.patience_ns and (not self.error or ended_a_wait)

    @property
    def where(self) -> str:
        if self.compile:
            return f"in the compile of {compile_phrase(self.compile)}"
        if self.graph is None:
            return "before any graph ran"
        launched = self.state == "after" and self.graph.on_accelerator
        relation = "in" if self.state == "in" else "after launching" if launched else "after"
        whose = f"step {self.step - 1}'s " if self.before_step and self.step else ""
        return f"{relation} {whose}{graph_phrase(self.graph)}"


def communication_error(error: str | None) -> bool:
    return error is not None and error.startswith(("Dist", "Timeout"))


def is_running(rank: Rank) -> bool:
    """Whether it showed life lately and, if it is on this host, still exists. Reading the logs takes a while."""
    if rank.ended is not False:
        return False
    process, age = rank.processes[0], abs(time.time_ns() - (rank.last_seen_ns or 0))
    if process.host != socket.gethostname() or not os.path.isdir("/proc/self"):
        return age < _FRESH_NS
    try:
        with open(f"/proc/{process.pid}/stat", "rb") as status:
            return age < _SAME_PID_NS and status.read().rpartition(b") ")[2][:1] not in b"ZX"
    except OSError:
        return False


def by_place(stops: list[Stop]) -> list[list[Stop]]:
    """Most ranks first."""
    groups = defaultdict(list)
    for stop in stops:
        what = stop.compile.function if stop.compile else stop.graph and role(stop.graph)
        groups[stop.state, stop.step, stop.before_step, stop.error, what].append(stop)
    return sorted(groups.values(), key=len, reverse=True)


def find_stops(analysis: Analysis) -> list[Stop]:
    patience = _patience_ns(analysis)
    stops = [_stop(analysis, rank, patience) for rank in analysis.trace.ranks.values() if rank.ended is not None]
    reached = max(map(len, analysis.steps.values())) - 1
    for stop in stops:
        # Between two steps, a rank counts as in the later one only if something shows that it has begun.
        if stop.state in ("after", "compiling") and (step := analysis.step_after(stop.rank.number, stop.compile)):
            stop.before_step = not stop.compile and stop.step != step <= reached
            stop.step = step if stop.compile or stop.before_step else stop.step
    return stops


def _patience_ns(analysis: Analysis) -> int | None:
    """Well beyond the ordinary steps of this run."""
    timed = [steps for steps in analysis.steps.values() if steps.timed and len(steps) > 1]
    if not timed:
        return None
    disturbed = analysis.disturbed_steps
    ordinary = np.concatenate([steps.duration_ns[:-1][~disturbed[: len(steps) - 1]] for steps in timed])
    if not len(ordinary):
        ordinary = np.array([min((steps.duration_ns - steps.compile_ns)[:-1].min() for steps in timed)])
    return max(_LEAST_PATIENCE_NS, 3 * int(np.median(ordinary)), 3 * int(ordinary.max()) // 2)


def _stop(analysis: Analysis, rank: Rank, patience: int | None) -> Stop:
    index = _last_active(rank)
    last = None if index is None else rank.executions[index]
    stop = Stop(rank, "after", last.graph if last else None, None, index, analysis.step_at(rank.number, index))
    since, until = _last_event_ns(rank), rank.last_seen_ns or 0
    unfinished = [entry for entry in rank.compiles for span in entry.spans if _is_last(span, since)]
    if ran_to_end(rank):
        stop.state = "exited"
    elif last and (last.outcome == "open" or (last.outcome == "raised" and stop.error)):
        stop.state, stop.raised = "in", last.outcome == "raised"
        since, until = (since - (last.duration_ns or 0), since) if stop.raised else (since, until)
    elif unfinished and not stop.error:
        stop.state, stop.compile = "compiling", unfinished[-1]
    elif last is None:
        stop.state = "starting"
    stop.idle_ns = max(until - since, 0)
    stop.patience_ns = _PATIENCE_NS.get(stop.state) or patience or _PATIENCE_WITHOUT_STEPS_NS
    return stop


def _is_last(span: Span, last_event_ns: int) -> bool:
    return span.duration_ns is None and span.start_ns >= last_event_ns - _SECOND


def _last_event_ns(rank: Rank) -> int:
    """When an execution or a compile last began or ended, or a mark was set."""
    executions = rank.executions
    return max(
        rank.start_ns or 0,
        int((executions.start_ns + np.maximum(executions.duration_ns, 0)).max(initial=0)),
        *(span.start_ns + (span.duration_ns or 0) for entry in rank.compiles for span in entry.spans),
        *(mark.time_ns for mark in (*rank.marks[-1:], *rank.step_marks[-1:])),
    )


def _last_active(rank: Rank) -> int | None:
    """The innermost execution that is still open, or else the last."""
    still_open = np.flatnonzero(rank.executions.outcome_index == OPEN)
    if len(still_open):
        return int(still_open[-1])
    return len(rank.executions) - 1 if len(rank.executions) else None
