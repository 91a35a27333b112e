"""What the hooks call, on the job's threads. Nothing here locks, writes a file or catches an exception."""

import atexit
import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from graphtrace import schema
from graphtrace.record import compat, faults, patches
from graphtrace.record.earlier_graphs import CompiledFrame, compiled_frames
from graphtrace.record.graphs import BackendGraph, Graphs, KnownGraph
from graphtrace.record.lifecycle import Lifecycle
from graphtrace.record.optimizers import CompiledSteps
from graphtrace.record.probe import Probe
from graphtrace.record.recording import Recording
from graphtrace.record.ring import NEVER, SLOTS, STRIDE, Entry, Ring, source_of
from graphtrace.record.sites import Site
from graphtrace.record.torch_log import TorchLog, outlast_logging_config
from graphtrace.record.worker import PATIENCE_S, Task, Worker

# Where one thread's executions of a graph go, and their source there.
Route = tuple[Ring, int]

# A kill loses what the ring has overwritten and the log does not have. So a caller that is half a ring ahead of the
# log lets the worker catch up, but does not sit out a disk that hangs.
_FAR_AHEAD = 2 * STRIDE
_CATCH_UP_S = 1.0
# Read by a loop and not by a call, so that no signal handler comes between a time and its store.
_CLOCK = iter(time.monotonic_ns, None)


class Recorder:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._graphs = Graphs()
        self.lifecycle = Lifecycle(worker, self._graphs, self._exit)
        self.routes = self._graphs.routes
        self.name_after = self._graphs.name_after
        self.step_aside = self.lifecycle.step_aside
        # For a probe whose events end unseen: other probes call it where one is likely to have.
        self.notice_ends: Callable[[], None] = lambda: None
        # For the probe of other backends. Returns the graph of theirs whose place the new graph takes, if any.
        self.notice_compile: Callable[[], KnownGraph | None] = lambda: None
        # For the same probe, which adds to the frame the graphs that it has wrapped.
        self.notice_earlier: Callable[[CompiledFrame], None] = lambda frame: None
        # For the probe of names. Sees each of PyTorch's records, on the thread that logs it.
        self.notice_record: Callable[[dict[str, Any]], None] = lambda envelope: None
        entries = (Recorder.register, Recorder.route, Recorder.catch_up, Recorder.mark, Recorder.filter)
        for entry in (*entries, Recorder.end, Recorder.look_around, Recorder._restart_in_child):
            compat.hide_from_dynamo(entry, callees=True)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._restart_in_child)

    def attach(self, torch_log: TorchLog, probes: list[Probe], *, for_a_block: bool) -> None:
        self._torch_log = torch_log
        self.routes.clear()
        self.lifecycle.turn_on(torch_log, probes, for_a_block=for_a_block)
        outlast_logging_config(compat.trace_logger)
        compat.trace_logger.addFilter(self)
        patches.on_undo(partial(compat.trace_logger.removeFilter, self))
        atexit.register(self._exit)
        patches.on_undo(partial(atexit.unregister, self._exit))

    def begin(self) -> None:
        """Once the hooks are in. A process that is under way has graphs already, and its log begins at once."""
        if compat.DYNAMO in sys.modules:
            warn = partial(faults.warn_once, "not looking for the graphs that were compiled earlier")
            self._worker.call(Task(self._meet_earlier_graphs, warn))
        if self.lifecycle.is_late:
            self.wait_for(self.lifecycle.open_log)

    def filter(self, record: logging.LogRecord) -> bool:
        """Sees each of PyTorch's records. Drops it if no file can be opened, which PyTorch raises into the job."""
        envelope, recording = getattr(record, "metadata", None), self.lifecycle.recording
        if recording and self._worker.is_current_thread and (opening := recording.log.that_is_opening()):
            opening.add_opening_record(record)
            return False
        if not self._is_on() or not isinstance(envelope, dict):
            return True
        handler = self._torch_log.find_handler()
        is_ready = recording and recording.log.started and not recording.log.is_failing
        is_milestone = compat.COMPILE_START in envelope or compat.COMPILE_END in envelope
        if is_milestone or self._torch_log.is_news(envelope) or not (is_ready and compat.has_open_file(handler)):
            self.wait_for(partial(self.lifecycle.prepare_for, envelope))
        self.notice_record(envelope)
        recording = self.lifecycle.recording
        is_failing = recording and recording.log.is_failing and handler in compat.trace_logger.handlers
        return not is_failing or compat.has_open_file(handler)

    def register(self, graph: Any) -> KnownGraph:
        """Names a graph while it is being compiled."""
        replaced = self.notice_compile()
        trace_id = replaced.trace_id if replaced else compat.current_trace_id()
        return self._introduce(graph, trace_id, compat.current_tracer(), replaced)

    def route(self, graph: Any) -> Route | None:
        """For a graph's first call in a thread. An asynchronous compile or a fork leaves it unregistered."""
        recording = self.started_recording()
        if recording is None:
            return None
        route = recording.ring, source_of(self._introduce(graph).number << schema.KIND_BITS | schema.KIND_EXECUTION)
        self.routes.setdefault(id(graph), threading.local()).route = route
        return route

    def mark(self, text: str | None) -> None:
        """A mark with this text, or a step boundary."""
        recording = self.started_recording()
        if recording is None:
            return
        ring, labels = recording.ring, recording.labels
        if text is None:
            ticket = ring.append_instant(schema.KIND_STEP, schema.STEP_SERIES)
        else:
            ticket = ring.append_instant(labels.number_of(text) << schema.KIND_BITS | schema.KIND_MARK)
        if ticket >= ring.high:
            self.catch_up(ring, ticket)
        elif labels.are_piling_up and not (self._worker.is_stuck or recording.log.is_failing):
            self.wait_for(self.lifecycle.drain, _CATCH_UP_S)

    def add_site(self, recording: Recording, key: Hashable, description: dict[str, Any]) -> Site:
        """Waits until the log has the site, since its first event may kill the process."""
        site = recording.sites.new(description["kind"], description.get("series"))
        record = {"site": site.tag >> schema.KIND_BITS, **description}
        if self._worker.is_current_thread:
            self.lifecycle.add_site(recording, record)
        else:
            self.wait_for(partial(self.lifecycle.add_site, recording, record))
        return recording.sites.known.setdefault(key, site)

    def end(self, entry: Entry, has_raised: bool) -> None:
        ring, start, source, ticket = entry
        for end in _CLOCK:
            if has_raised:
                end = -end
            if ring.low <= ticket and ticket < ring.high and start < ring.tick_ns:
                ring.ends[ticket % SLOTS] = end
                return
            if ring.holders[ticket % SLOTS] == ticket:
                ring.ends[ticket % SLOTS] = end
            if ticket < ring.low:
                ring.late.append((end, start, source, ticket))
            break
        self.catch_up(ring, ticket)

    def catch_up(self, ring: Ring, ticket: int) -> None:
        """For an entry that has ended outside the ring's window, or while a tick is due."""
        recording = self.lifecycle.recording
        if recording is None or recording.ring is not ring:
            # This is a fork child, and its parent began the call.
            self.routes.clear()
            return
        is_due = ticket >= ring.high
        if is_due:
            ring.save(ticket)
        if self._worker.is_stuck:
            return
        is_far_ahead = is_due and ticket - recording.drained_to >= _FAR_AHEAD and not recording.log.is_failing
        if is_far_ahead or recording.closed or not ring.holds(ticket):
            self.wait_for(self.lifecycle.drain, _CATCH_UP_S)
        elif is_due:
            self._worker.make_way_for(Task(self.lifecycle.drain, self.step_aside))
        elif ring.start_of(ticket) >= ring.tick_ns:
            # Once for each tick, however long that takes. The worker runs a tick that is due before any task.
            ring.tick_ns = NEVER
            self._worker.make_way_for(Task(lambda: None, self.step_aside))

    def look_around(self) -> None:
        if self.lifecycle.active and compat.is_distributed():
            self.wait_for(self.lifecycle.look_around)

    def _is_on(self) -> bool:
        return self.lifecycle.active and bool(self._torch_log.folder)

    def wait_for(self, work: Callable[[], object], patience_s: float = PATIENCE_S) -> None:
        self._worker.call(Task(work, self.step_aside), patience_s)

    def started_recording(self, *, start: bool = True) -> Recording | None:
        lifecycle = self.lifecycle
        if lifecycle.recording is None and start and self._is_on():
            if not self._worker.is_stuck:
                self.wait_for(lifecycle.start)
            if lifecycle.recording is None and self._worker.is_stuck:
                lifecycle.has_missed_entries = True
        return lifecycle.recording if lifecycle.active else None

    def _introduce(
        self, graph: Any, trace_id: Any = None, tracer: Any = None, replaced: KnownGraph | None = None
    ) -> KnownGraph:
        """Waits until the log has the graph, since its first call may kill the process."""
        known, recording = self._graphs.add(graph, trace_id, replaced), self.lifecycle.recording
        if self._is_on() and (recording is None or known.number not in recording.graphs):
            self.wait_for(partial(self.lifecycle.describe, known, graph, tracer))
        return known

    def _meet_earlier_graphs(self) -> None:
        inductors = getattr(sys.modules.get(compat.OUTPUT_CODE), "CompiledFxGraph", BackendGraph)
        steps = CompiledSteps()
        for frame in compiled_frames((inductors, BackendGraph)):
            self.notice_earlier(frame)
            for graph in frame.graphs:
                known = self._graphs.add(graph, None, None)
                if known.trace_id is None:
                    self.lifecycle.earlier[known] = frame.facts | steps.facts_of_earlier(frame.code)

    def _exit(self) -> None:
        if self.lifecycle.recording or compat.DYNAMO in sys.modules:
            self.wait_for(partial(self.lifecycle.close, _uncaught_exception()))

    def _restart_in_child(self) -> None:
        self.routes.clear()
        inherited, self.lifecycle.recording = self.lifecycle.recording, None
        if inherited is not None:
            # The journal is shared with the parent, so calls in flight must not store anything more in it.
            inherited.leave_journal()
            inherited.ring.save_every_entry()
        if not self.lifecycle.active:
            return
        for probe in self.lifecycle.probes:
            if probe.is_on:
                probe.restart_in_child()
        self.lifecycle.take_new_identity()


def _uncaught_exception() -> BaseException | None:
    # A multiprocessing child ends while the exception is still on its way up. A prompt survives its exceptions.
    error = sys.exc_info()[1]
    if error is None and not hasattr(sys, "ps1"):
        error = getattr(sys, "last_value", None)
    return None if isinstance(error, SystemExit) else error
