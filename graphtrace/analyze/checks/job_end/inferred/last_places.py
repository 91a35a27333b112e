"""Where each rank was when its record ended, and for how long it had been there."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis, once_per_analysis
from graphtrace.analyze.checks.job_end.patience import FOREVER_NS, longest_healthy_pause_ns, trains, warm_up_ns
from graphtrace.analyze.evidence.last_state.errors import wait_error
from graphtrace.analyze.evidence.last_state.liveness import is_running
from graphtrace.analyze.graphs.identity import Role, role
from graphtrace.analyze.graphs.launches import longest_backlog_ns, own_capture, runs_on_device, warm_up_calls
from graphtrace.analyze.ranks.gaps import lost_end
from graphtrace.analyze.ranks.order import ran_to_end, uncaught_error
from graphtrace.analyze.wording import compile_phrase, graph_phrase
from graphtrace.model import Compile, Graph, Rank, Span
from graphtrace.schema import OPEN


@dataclass(eq=False)
class LastPlace:
    rank: Rank
    state: str  # "in" or "after" a graph, "compiling", "starting" (no graph yet), "exited" (in good order) or "lost"
    graph: Graph | None
    compile: Compile | None
    index: int | None
    step: int | None
    idle_ns: int = 0  # from when it got there to its last sign of life
    patience_ns: int = 0  # how long it could be there without being stuck
    raised: bool = False  # by the graph that it is in
    in_collective: bool = False  # so it may only be waiting
    before_step: bool = False  # its last graph belongs to the step before `step`
    on_device: bool = False
    device_patience_ns: int = 0  # how long its device could keep it there

    @property
    def is_launching(self) -> bool:
        """A launch that blocks keeps the GIL, so the rank may have lived on unseen."""
        return self.on_device and self.state == "in" and not self.error

    @property
    def may_serve(self) -> bool:
        return self.device_patience_ns == FOREVER_NS

    @property
    def error(self) -> str | None:
        return uncaught_error(self.rank)

    @property
    def stuck(self) -> bool:
        """After an exception, a long wait counts only if the exception can have been its end."""
        ended_a_wait = self.in_collective or self.error == "KeyboardInterrupt" or communication_error(self.error)
        return self.idle_ns >= self.patience_ns and (not self.error or ended_a_wait)

    @property
    def where(self) -> str:
        if self.compile:
            return f"in the compile of {compile_phrase(self.compile)}"
        if self.graph is None:
            return "after its record had stopped" if self.state == "lost" else "before any graph ran"
        relation = "in" if self.state == "in" else "after launching" if self.graph.on_accelerator else "after"
        whose = f"step {self.step - 1}'s " if self.before_step and self.step else ""
        return f"{relation} {whose}{graph_phrase(self.graph)}"


def communication_error(error: str | None) -> bool:
    return error is not None and error.startswith(("Dist", "Timeout"))


def by_place(places: list[LastPlace]) -> list[list[LastPlace]]:
    """Most ranks first."""
    groups = defaultdict(list)
    for place in places:
        what = place.compile.function if place.compile else place.graph and role(place.graph)
        groups[place.state, place.step, place.before_step, place.error, what].append(place)
    return sorted(groups.values(), key=len, reverse=True)


def ranks_with_a_known_end(analysis: Analysis) -> list[Rank]:
    every = analysis.trace.ranks.values()
    return [rank for rank in every if rank.ended is not None and (uncaught_error(rank) or not lost_end(rank))]


def last_places(analysis: Analysis) -> list[LastPlace]:
    patience = longest_healthy_pause_ns(analysis)
    patience = analysis.watching.in_place_of(patience) if analysis.watching else patience
    places = [_last_place(analysis, rank, patience) for rank in ranks_with_a_known_end(analysis)]
    reached = max(map(len, analysis.steps.values())) - 1
    for place in places:
        # Between two steps, a rank counts as in the later one only if something shows that it has begun.
        if place.state in ("after", "compiling") and (step := analysis.step_after(place.rank.number, place.compile)):
            place.before_step = not place.compile and place.step != step <= reached
            place.step = step if place.compile or place.before_step else place.step
    return places


def _last_place(analysis: Analysis, rank: Rank, patience: int) -> LastPlace:
    if lost_end(rank):
        return LastPlace(rank, "lost", None, None, None, None, patience_ns=patience)
    index = _last_active(rank)
    last = None if index is None else rank.executions[index]
    place = LastPlace(rank, "after", last.graph if last else None, None, index, analysis.step_at(rank.number, index))
    place.on_device = runs_on_device(rank)
    since, until = _last_event_ns(rank), rank.last_seen_ns or 0
    unfinished = [entry for entry in rank.compiles for span in entry.spans if _is_last(span, since)]
    if ran_to_end(rank):
        place.state = "exited"
    elif last and (last.outcome == "open" or (last.outcome == "raised" and place.error)):
        place.state, place.raised = "in", last.outcome == "raised"
        # On a device, a graph does not wait for its collectives, so what it raises is its own.
        is_own_error = place.on_device and place.raised and not wait_error(rank.processes[0])
        place.in_collective = not is_own_error and _may_hold_a_collective(analysis, rank, last.graph)
        since, until = (since - (last.duration_ns or 0), since) if place.raised else (since, until)
    elif unfinished and not place.error:
        place.state, place.compile = "compiling", unfinished[-1]
    elif last is None:
        place.state = "starting"
    place.idle_ns = max(until - since, 0)
    place.patience_ns = thresholds.HANG_IN_COMPILE_OR_START_NS if place.state in ("compiling", "starting") else patience
    place.device_patience_ns = _device_patience_ns(analysis, place) if place.on_device else 0
    return place


def _device_patience_ns(analysis: Analysis, place: LastPlace) -> int:
    rank = place.rank
    if place.state == "in" and place.index in warm_up_calls(rank):
        return warm_up_ns(is_running(rank, analysis))
    if place.state == "after" and (own_capture(rank) or not trains(rank)):
        return FOREVER_NS
    return longest_backlog_ns(len(rank.executions))


def _may_hold_a_collective(analysis: Analysis, rank: Rank, graph: Graph) -> bool:
    """Where a gap took the graph's dumps, another rank's copy tells. If there is none, it may."""
    if graph.summary or not rank.gaps or len(analysis.ranks) == 1:
        return bool(graph.collectives)
    return role(graph) not in _roles_without_collectives(analysis)


@once_per_analysis
def _roles_without_collectives(analysis: Analysis) -> set[Role]:
    graphs = (graph for rank in analysis.ranks.values() for graph in rank.graphs)
    return {role(graph) for graph in graphs if graph.summary and not graph.collectives}


def _is_last(span: Span, last_event_ns: int) -> bool:
    return span.duration_ns is None and span.start_ns >= last_event_ns - thresholds.OPEN_COMPILE_SLACK_NS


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
    # The end of one that began before a gap may be among what was lost.
    if len(still_open) and still_open[-1] >= max((gap.index for gap in rank.gaps), default=0):
        return int(still_open[-1])
    return len(rank.executions) - 1 if len(rank.executions) else None
