"""The worker's tasks. They start a recording when there is something to record, and end it at exit or on a fault."""

import multiprocessing.util
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from graphtrace.record import compat, faults
from graphtrace.record.graphs import Graphs, KnownGraph
from graphtrace.record.identity import Identity
from graphtrace.record.journal import journal_path
from graphtrace.record.probe import Probe
from graphtrace.record.recording import Recording
from graphtrace.record.torch_log import TorchLog
from graphtrace.record.worker import Task, Worker

_POLLS_A_DRAIN = 10


class Lifecycle:
    def __init__(self, worker: Worker, graphs: Graphs, torch_log: TorchLog, at_exit: Callable[[], None]) -> None:
        self.active = True
        self.recording: Recording | None = None
        self.has_missed_entries = False
        self.probes: list[Probe] = []
        self._polls = 0
        self._worker = worker
        self._graphs = graphs
        self._torch_log = torch_log
        self._at_exit = at_exit
        self._identity = Identity()

    def start(self) -> Recording | None:
        """None if tracing is off, or the recorder has stepped aside."""
        if self.active and self.recording is None and self._torch_log.folder:
            self.take_new_identity()
            self._identity.group = compat.rank_and_world_size() or self._identity.group
            recording = Recording(self._torch_log, self._identity.record([probe.name for probe in self.probes]))
            if self._identity.group:
                recording.set_group(*self._identity.group)
            self.recording = recording
            self._worker.each_tick = Task(self._tick, self.step_aside)
            if self._identity.is_child:
                # multiprocessing leaves by os._exit, and clears its exit handlers once the main module is imported.
                self._exit_with_multiprocessing()
                multiprocessing.util.register_after_fork(self, Lifecycle._exit_with_multiprocessing)
        return self.recording if self.active else None

    def prepare_for(self, envelope: Mapping[str, Any]) -> None:
        """Readies the log for one of PyTorch's records."""
        self._torch_log.observe(envelope)
        self._graphs.observe(envelope)
        if recording := self.start():
            recording.flush()

    def describe(self, known: KnownGraph, graph: Any, tracer: Any) -> None:
        recording = self.start()
        if recording and known.number not in recording.graphs:
            recording.add_graph(known, self._graphs.record_of(known, graph, self._identity.id, tracer))

    def add_site(self, recording: Recording, record: Mapping[str, Any]) -> None:
        if self.active and recording is self.recording:
            recording.add_site(record)

    def drain(self) -> None:
        if self.active and self.recording:
            self.recording.drain()

    def look_around(self) -> None:
        """Takes note of the rank. One that uses Dynamo is part of the run even if it never compiles."""
        if group := compat.rank_and_world_size():
            self._identity.group = group
            if self.recording:
                self.recording.set_group(*group)
            if compat.DYNAMO in sys.modules and (recording := self.start()):
                recording.flush()

    def close(self, error: BaseException | None) -> None:
        # A script that used Dynamo and compiled nothing is a run too.
        recording = self.recording or (None if self._is_helper() else self.start())
        self._worker.each_tick = None
        if recording is None or recording.closed:
            return
        if recording.was_cleared_away:
            # A job that ends by removing its own trace must not find the folder back.
            recording.ring.save_every_entry()
            recording.closed = True
        elif self.active:
            for probe in self.probes:
                probe.attempt(partial(probe.poll, recording))
                probe.attempt(partial(probe.finish, recording))
            self._own_up(recording)
            recording.close(error)
        else:
            # Without an end, a job that outlived its recorder would read as killed.
            recording.write_end(error)

    def step_aside(self, error: Exception) -> None:
        """Stops for good. Leaves the journal behind, for what it holds that the log does not."""
        message = faults.warn_once("recording has stopped", error)
        self.active = False
        self._graphs.routes.clear()
        self._worker.each_tick = None
        with suppress(Exception):
            if self.recording:
                self.recording.sites.known.clear()
                self.recording.notice("recorder-stopped", message)
                self.recording.log.flush()

    def take_new_identity(self) -> None:
        """A fork child does this at once, while its parent is still there to be asked, unless a signal interrupts."""
        if self._identity.pid != os.getpid():
            self.has_missed_entries = False
            self._identity = Identity(forked_from=self._identity)

    def _tick(self) -> None:
        if recording := self.recording:
            for probe in self.probes:
                probe.attempt(partial(probe.poll, recording))
            self._polls += 1
            if self._polls % _POLLS_A_DRAIN == 0:
                self.look_around()
                self._own_up(recording)
                recording.tick()

    def _own_up(self, recording: Recording) -> None:
        """To what the record lacks."""
        for probe in self.probes:
            if probe.failure:
                recording.notice("probe-stopped", probe.failure, probe=probe.name)
        if self.has_missed_entries:
            effect = "the trace folder was slow to take the journal, so the first executions or marks are missing"
            recording.notice("entries-lost", faults.warn_once(f"{effect}; trace to a local disk"))

    def _exit_with_multiprocessing(self) -> None:
        multiprocessing.util.Finalize(None, self._at_exit, exitpriority=-sys.maxsize)

    def _is_helper(self) -> bool:
        """Whether this process only serves a job: as its launcher, or as a child of one of its processes."""
        folder, starter = self._torch_log.folder, self._identity.started_by
        started_by_job = bool(folder and starter and os.path.exists(journal_path(folder, starter)))
        return started_by_job or self._identity.is_child or compat.is_launcher()
