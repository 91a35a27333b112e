"""Where one rank stood when its record ended, since when, and what became of its process."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis, once_per_analysis
from graphtrace.analyze.collectives.rank_calls import records_collectives, whole_since
from graphtrace.analyze.evidence.last_state.errors import WaitError, wait_error
from graphtrace.analyze.evidence.last_state.liveness import is_running
from graphtrace.analyze.evidence.last_state.open_compile import OpenCompile, compile_at
from graphtrace.analyze.evidence.last_state.pending_calls import PendingCall, pending_calls
from graphtrace.analyze.evidence.matched_collectives import matched_collectives
from graphtrace.analyze.graphs.launches import runs_on_device
from graphtrace.analyze.steps.table import StepPlace
from graphtrace.model import Event, Frame, GroupStatus, Process, Rank, Stack
from graphtrace.schema import OPEN, RAISED, RETURNED

_WORK = ("graph", "loader", "optimizer")


class Fate(Enum):
    EXITED = auto()
    RAISED = auto()
    INTERRUPTED = auto()  # by Ctrl-C
    RUNNING = auto()
    SILENT = auto()  # no exit was recorded: it was killed, has died, or is frozen


@dataclass(eq=False)
class Standing:
    analysis: Analysis
    rank: Rank

    @property
    def number(self) -> int:
        return self.rank.number

    @property
    def process(self) -> Process:
        return self.rank.processes[0]

    @cached_property
    def fate(self) -> Fate:
        if error := self.process.error:
            return Fate.INTERRUPTED if error == "KeyboardInterrupt" else Fate.RAISED
        if self.process.ended:
            return Fate.EXITED
        return Fate.RUNNING if is_running(self.rank, self.analysis) else Fate.SILENT

    @property
    def wait_error(self) -> WaitError | None:
        return wait_error(self.process)

    @cached_property
    def is_lost(self) -> bool:
        """Its record stops before it did."""
        return whole_since(self.rank) is None

    @cached_property
    def since_ns(self) -> int:
        """When an event or a compile last began, or ended well. What follows a failed wait is only clearing up."""
        timeline = self.rank.timeline
        moments = timeline.start_ns + np.where(timeline.outcome_index == RETURNED, timeline.duration_ns, 0)
        moments[timeline.rows_of("gc")] = 0
        if self.has_failed_call:
            moments[timeline.start_ns + np.maximum(timeline.duration_ns, 0) >= self.until_ns] = 0
            moments[self.calls[0].row] = self.calls[0].event.start_ns or 0
        compiles = (
            span.start_ns + (0 if entry.status == "failed" and self.process.error else span.duration_ns or 0)
            for entry in self.rank.compiles
            for span in entry.spans
        )
        return max(self.process.start_ns or 0, int(moments.max(initial=0)), *compiles)

    @cached_property
    def until_ns(self) -> int:
        """When its wait failed, or else its last sign of life."""
        failures = [(call.event.start_ns or 0) + (call.event.duration_ns or 0) for call in self.calls if call.failed]
        return min(failures, default=self.process.last_seen_ns or 0)

    @property
    def still_ns(self) -> int:
        return max(self.until_ns - max(self.since_ns, self._device_moved_ns), 0)

    @cached_property
    def on_device(self) -> bool:
        return runs_on_device(self.rank)

    @property
    def is_launching(self) -> bool:
        """It is in a graph on a device. A launch there that blocks keeps the GIL, so the rank may live on unseen."""
        graph = self.inside.graph if self.inside else None
        return bool(graph and graph.on_accelerator and self.fate in (Fate.SILENT, Fate.RUNNING))

    @property
    def is_fetching(self) -> bool:
        return self.inside is not None and self.inside.kind == "loader"

    @cached_property
    def last_statuses(self) -> list[GroupStatus]:
        """Those that were written after its last progress, the newest first."""
        since = (status for status in self.rank.group_statuses if self.since_ns < status.time_ns <= self.until_ns)
        return list(since)[::-1]

    @cached_property
    def _device_moved_ns(self) -> int:
        """A host that stands still while its collectives complete only waits for its device to catch up."""
        later: dict[tuple[str, tuple[str, ...]], GroupStatus] = {}
        for status in self.last_statuses if self.on_device else ():
            newer = later.get(backend := (status.group, status.devices))
            if newer and newer.completed != status.completed:
                return newer.time_ns
            later[backend] = status
        return 0

    @cached_property
    def inside_row(self) -> int | None:
        """Of the innermost graph, fetch or optimizer step that it never left, or that its exception came out of."""
        timeline = self.rank.timeline
        rows = timeline.rows_of(*_WORK)
        rows = rows[rows >= (whole_since(self.rank) or 0)]
        outcomes, ends = timeline.outcome_index[rows], timeline.start_ns[rows] + timeline.duration_ns[rows]
        unwound = (outcomes == RAISED) & (ends >= self.since_ns) & bool(self.process.error)
        for row in rows[(outcomes == OPEN) | unwound][::-1].tolist():
            if not self.is_lost and not self._only_ran_dry(timeline[row]):
                return int(row)
        return None

    def _only_ran_dry(self, event: Event) -> bool:
        """A loader's last fetch raises too."""
        in_a_loader = any(frame.filename.endswith("dataloader.py") for frame in self.process.error_stack)
        return event.kind == "loader" and event.outcome == "raised" and not in_a_loader

    @cached_property
    def inside(self) -> Event | None:
        return None if self.inside_row is None else self.rank.timeline[self.inside_row]

    @cached_property
    def stalled_stack(self) -> Stack | None:
        """Of the working thread, if it was written after its last progress and before it had begun to exit."""
        working = {stack.time_ns: stack for stack in reversed(self.rank.stacks)}.values()
        since = (stack for stack in working if self.since_ns < stack.time_ns <= self.until_ns)
        if self.process.error_stack:
            return next((stack for stack in since if stack.location in self.process.error_stack), None)
        return next((stack for stack in since if stack.location or not self.process.ended), None)

    @cached_property
    def stack(self) -> Stack | None:
        """Where it stalled; else what its exception or its last sample tells."""
        process = self.process
        if self.stalled_stack:
            return self.stalled_stack
        if process.error_stack:
            return Stack(self.until_ns, 0, process.error_stack, None, process.error_location)
        for sample in self.rank.samples[-1:]:
            if sample.location and (sample.start_ns or 0) > self.since_ns:
                return Stack(sample.start_ns or 0, sample.thread or 0, (), None, sample.location, sample.site.called)
        return None

    @property
    def has_failed_call(self) -> bool:
        return bool(self.calls) and self.calls[0].failed

    @cached_property
    def place(self) -> StepPlace | None:
        if self.blocked_in and not self.compiling:
            return self.analysis.place_of_row(self.number, self.blocked_in[0].row)
        return self.host_place

    @cached_property
    def host_place(self) -> StepPlace | None:
        """A host goes on past a collective that it has only launched."""
        if self.compiling and self.compiling.entry:
            step = self.analysis.step_after(self.number, self.compiling.entry)
            return None if step is None else StepPlace(step, after=False)
        if self.inside_row is not None:
            return self.analysis.place_of_row(self.number, self.inside_row)
        return self.analysis.place_at_end(self.number)

    @property
    def location(self) -> Frame | None:
        return self.stack.location if self.stack else None

    @cached_property
    def calls(self) -> list[PendingCall]:
        """What it may be waiting in, the likeliest first. A rank can go on while an asynchronous call is open."""
        calls = pending_calls(self.rank, matched_collectives(self.analysis))
        if failed := [call for call in calls if call.failed]:
            return failed
        if self.fate is Fate.EXITED:
            return []
        if self.on_device and self.fate is Fate.RAISED and not self.wait_error:
            calls = [call for call in calls if not call.only_launched]
        timeline, last_fetch = self.rank.timeline, self.rank.timeline.rows_of("loader")[-1:].tolist()
        if last_fetch and timeline.outcome_index[last_fetch[0]] == OPEN:
            return [call for call in calls if call.row > last_fetch[0]]
        return sorted(calls, key=lambda call: not call.absent)

    @cached_property
    def blocked_in(self) -> list[PendingCall]:
        """Those of `calls` that it is known to wait in, as far as the stack can show it."""
        if not self.calls or self.has_failed_call:
            return self.calls
        if self.compiling:
            return [call for call in self.calls if (call.event.start_ns or 0) >= self.compiling.span.start_ns]
        stack = self.stack
        if stack is None or self.calls[0].only_launched:
            return self.calls
        if at_this_line := [call for call in self.calls if call.event.location == stack.location]:
            return at_this_line
        in_pytorch = stack.frames[-1].in_torch if stack.frames else bool(stack.called)
        return self.calls if in_pytorch or stack.called == "wait" or any(call.graph for call in self.calls) else []

    def work_out_now(self) -> None:
        """All that needs its timeline, which in a large run would otherwise be unpacked again for each question."""
        _ = self.inside, self.since_ns, self.place, self.compiling, [call.graph for call in self.calls[:1]]

    @cached_property
    def compiling(self) -> OpenCompile | None:
        if self.is_lost or (self.fate is Fate.EXITED and not self.calls):
            return None
        timeline = self.rank.timeline
        last_work_ns = int(timeline.start_ns[timeline.rows_of(*_WORK)].max(initial=0))
        # An exception has closed the spans on its way out, so look at a moment before it.
        moment = self.since_ns + self.still_ns // 2
        return compile_at(self.rank, moment, last_work_ns - thresholds.OPEN_COMPILE_SLACK_NS)


def has_facts(analysis: Analysis) -> bool:
    """Whether waits are recorded. A process that works alone has none to record."""
    trace = analysis.trace
    if len(trace.ranks) == 1 and not trace.missing_ranks:
        return any(rank.probes for rank in trace.ranks.values())
    return any(map(records_collectives, trace.ranks.values()))


@once_per_analysis
def standings(analysis: Analysis) -> dict[int, Standing]:
    """Of the ranks in which graphtrace was recording."""
    return {n: Standing(analysis, rank) for n, rank in analysis.trace.ranks.items() if rank.ended is not None}
