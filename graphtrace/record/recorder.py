"""What the hooks call, on the job's threads. Nothing here locks, writes a file or catches an exception."""

import atexit
import logging
import os
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from graphtrace import schema
from graphtrace.record import compat
from graphtrace.record.graphs import Graphs
from graphtrace.record.lifecycle import Lifecycle
from graphtrace.record.recording import Recording
from graphtrace.record.ring import BYTES, STRIDE, Ring, source_of
from graphtrace.record.torch_log import TorchLog, outlast_logging_config
from graphtrace.record.worker import PATIENCE_S, Task, Worker

# Where one thread's executions of a graph go, and their source there.
Route = tuple[Ring, int]

# A kill loses what the ring has overwritten and the log does not have. So a caller that is half a ring ahead of the
# log lets the worker catch up, but does not sit out a disk that hangs.
_FAR_AHEAD = 2 * STRIDE
_CATCH_UP_S = 1.0


class Recorder:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._graphs = Graphs()
        self._torch_log = TorchLog()
        self._lifecycle = Lifecycle(worker, self._graphs, self._torch_log, self._exit)
        self.routes = self._graphs.routes
        self.step_aside = self._lifecycle.step_aside

    def attach(self) -> None:
        entries = (Recorder.register, Recorder.route, Recorder.catch_up, Recorder.mark, Recorder.filter)
        for entry in (*entries, Recorder.look_around, Recorder._restart_in_child):
            compat.hide_from_dynamo(entry, callees=True)
        outlast_logging_config(compat.trace_logger)
        compat.trace_logger.addFilter(self)
        atexit.register(self._exit)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._restart_in_child)

    def filter(self, record: logging.LogRecord) -> bool:
        """Sees each of PyTorch's records. Drops it if no file can be opened, which PyTorch raises into the job."""
        envelope, recording = getattr(record, "metadata", None), self._lifecycle.recording
        if recording and recording.log.is_opening and self._worker.is_current_thread:
            recording.log.add_opening_record(record)
            return False
        if not self._is_on() or not isinstance(envelope, dict):
            return True
        handler = self._torch_log.find_handler()
        is_ready = recording and recording.log.started and not recording.log.is_failing
        is_milestone = compat.COMPILE_START in envelope or compat.COMPILE_END in envelope
        if is_milestone or self._torch_log.is_news(envelope) or not (is_ready and compat.has_open_file(handler)):
            self._wait_for(partial(self._lifecycle.prepare_for, envelope))
        recording = self._lifecycle.recording
        is_failing = recording and recording.log.is_failing and handler in compat.trace_logger.handlers
        return not is_failing or compat.has_open_file(handler)

    def register(self, graph: Any) -> None:
        """Names a graph while it is being compiled."""
        self._introduce(graph, compat.current_trace_id())

    def route(self, graph: Any) -> Route | None:
        """For a graph's first call in a thread. An asynchronous compile or a fork leaves it unregistered."""
        recording = self._started_recording()
        if recording is None:
            return None
        route = recording.ring, source_of(self._introduce(graph, None) << schema.KIND_BITS | schema.KIND_EXECUTION)
        self.routes.setdefault(id(graph), threading.local()).route = route
        return route

    def mark(self, text: str | None) -> None:
        """A mark with this text, or a step boundary."""
        recording = self._started_recording()
        if recording is None:
            return
        ring, labels = recording.ring, recording.labels
        tag = schema.KIND_STEP if text is None else labels.number_of(text) << schema.KIND_BITS | schema.KIND_MARK
        ticket = ring.append_instant(tag)
        if ticket >= ring.high:
            self.catch_up(ring, ticket)
        elif labels.are_piling_up and not (self._worker.is_stuck or recording.log.is_failing):
            self._wait_for(self._lifecycle.drain, _CATCH_UP_S)

    def catch_up(self, ring: Ring, ticket: int) -> None:
        """For an entry that has ended outside the ring's window."""
        recording = self._lifecycle.recording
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
            self._wait_for(self._lifecycle.drain, _CATCH_UP_S)
        elif is_due:
            self._worker.post(Task(self._lifecycle.drain, self.step_aside))

    def look_around(self) -> None:
        if self._lifecycle.active and compat.is_distributed():
            self._wait_for(self._lifecycle.look_around)

    def _is_on(self) -> bool:
        return self._lifecycle.active and bool(self._torch_log.folder)

    def _wait_for(self, work: Callable[[], object], patience_s: float = PATIENCE_S) -> None:
        self._worker.call(Task(work, self.step_aside), patience_s)

    def _started_recording(self) -> Recording | None:
        lifecycle = self._lifecycle
        if lifecycle.recording is None and self._is_on():
            if not self._worker.is_stuck:
                self._wait_for(lifecycle.start)
            if lifecycle.recording is None and self._worker.is_stuck:
                lifecycle.has_missed_entries = True
        return lifecycle.recording if lifecycle.active else None

    def _introduce(self, graph: Any, trace_id: Any) -> int:
        """Waits until the log has the graph, since its first call may kill the process."""
        known, recording = self._graphs.add(graph, trace_id), self._lifecycle.recording
        if self._is_on() and (recording is None or known.number not in recording.graphs):
            self._wait_for(partial(self._lifecycle.describe, known, graph))
        return known.number

    def _exit(self) -> None:
        if self._lifecycle.recording or compat.DYNAMO in sys.modules:
            self._wait_for(partial(self._lifecycle.close, _uncaught_exception()))

    def _restart_in_child(self) -> None:
        self.routes.clear()
        inherited, self._lifecycle.recording = self._lifecycle.recording, None
        if inherited is not None:
            # The journal is shared with the parent, so calls in flight must not store anything more in it.
            inherited.ring.move_to(memoryview(bytearray(BYTES)))
            inherited.ring.save_every_entry()
            inherited.labels.cells = memoryview(bytearray(len(inherited.labels.cells)))
        self._lifecycle.take_new_identity()


def _uncaught_exception() -> str | None:
    # A multiprocessing child ends while the exception is still on its way up. A prompt survives its exceptions.
    kind = sys.exc_info()[0] or (None if hasattr(sys, "ps1") else getattr(sys, "last_type", None))
    return None if kind is None or issubclass(kind, SystemExit) else kind.__name__
