"""Where each rank was when its record ended, and for how long it had been there."""

from __future__ import annotations

import os
import socket
import time
from dataclasses import dataclass

import numpy as np

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.orders import ran_to_end
from graphtrace.analyze.words import compile_phrase, graph_phrase
from graphtrace.model import Compile, Graph, Rank
from graphtrace.schema import OPEN, RAISED

_SECOND = 10**9
_FRESH_NS = 5 * _SECOND
_LEAST_PATIENCE_NS = 3 * _SECOND // 2
_PATIENCE_WITHOUT_STEPS_NS = 10 * _SECOND
_PATIENCE_FOR_COMPILES_NS = 1800 * _SECOND


@dataclass(eq=False)
class Stop:
    rank: Rank
    state: str  # "in" or "after" a graph, "compiling", "starting" (no graph yet) or "exited" (in good order)
    graph: Graph | None
    compile: Compile | None
    index: int | None
    step: int | None
    idle_ns: int  # from when it got there to its last sign of life
    patience_ns: int  # how long it could be there without being stuck
    raised: bool = False  # by the graph that it is in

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
        return (
            f"{'in' if self.state == 'in' else 'after launching' if launched else 'after'} {graph_phrase(self.graph)}"
        )


def communication_error(error: str | None) -> bool:
    return error is not None and error.startswith(("Dist", "Timeout"))


def is_running(rank: Rank) -> bool:
    """Whether it showed life a moment ago and, if it is on this host, still exists."""
    if rank.ended is not False or abs(time.time_ns() - (rank.last_seen_ns or 0)) > _FRESH_NS:
        return False
    process = rank.processes[0]
    if process.host != socket.gethostname() or not os.path.isdir("/proc/self"):
        return True
    try:
        with open(f"/proc/{process.pid}/stat", "rb") as status:
            return status.read().rpartition(b") ")[2][:1] not in b"ZX"
    except OSError:
        return False


def find_stops(analysis: Analysis) -> list[Stop]:
    patience = _patience_ns(analysis)
    return [_stop(analysis, rank, patience) for rank in analysis.trace.ranks.values() if rank.ended is not None]


def _patience_ns(analysis: Analysis) -> int | None:
    """Well beyond the ordinary steps of this run. One in which a rank compiled is not ordinary for any."""
    durations = [s.duration_ns[:-1] for s in analysis.steps.values() if s.timed]
    compiling = analysis.compiling_steps
    ordinary = np.concatenate([np.empty(0, np.int64), *(each[~compiling[: len(each)]] for each in durations)])
    if not len(ordinary):
        return None
    return max(_LEAST_PATIENCE_NS, 3 * int(np.median(ordinary)), 3 * int(ordinary.max()) // 2)


def _stop(analysis: Analysis, rank: Rank, patience: int | None) -> Stop:
    executions, seen = rank.executions, rank.last_seen_ns or 0
    index = _last_active(rank)
    graph = None if index is None else executions[index].graph
    step = analysis.step_at(rank.number, index)
    stop = Stop(
        rank, "after" if graph else "starting", graph, None, index, step, 0, patience or _PATIENCE_WITHOUT_STEPS_NS
    )
    if ran_to_end(rank):
        stop.state = "exited"
        return stop
    spans = [(span, entry) for entry in rank.compiles for span in entry.spans]
    since = max([rank.start_ns or seen, *(span.start_ns + (span.duration_ns or 0) for span, _ in spans)])
    since = max([since, *(mark.time_ns for mark in (*rank.marks[-1:], *rank.step_marks[-1:]))])
    if index is not None:
        outcome, start = executions.outcome_index[index], int(executions.start_ns[index])
        stop.raised = bool(outcome == RAISED and stop.error)
        if outcome == OPEN or stop.raised:
            stop.state = "in"
            since = max(since, int(executions.start_ns[-1]))
            seen = start + int(executions.duration_ns[index]) if stop.raised else seen
        else:
            since = max(since, start + max(int(executions.duration_ns[index]), 0))
    unfinished = [entry for span, entry in spans if span.duration_ns is None and span.start_ns >= since - _SECOND]
    if unfinished and stop.state != "in" and not stop.error:
        stop.state, stop.compile, stop.patience_ns = "compiling", unfinished[-1], _PATIENCE_FOR_COMPILES_NS
    if stop.state != "in":
        stop.step = analysis.step_after(rank.number, stop.compile)
    if stop.in_collective and patience is None:
        stop.patience_ns = _LEAST_PATIENCE_NS
    stop.idle_ns = max(seen - since, 0)
    return stop


def _last_active(rank: Rank) -> int | None:
    """The innermost execution that is still open, or else the last."""
    still_open = np.flatnonzero(rank.executions.outcome_index == OPEN)
    if len(still_open):
        return int(still_open[-1])
    return len(rank.executions) - 1 if len(rank.executions) else None
