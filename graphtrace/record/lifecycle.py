"""The worker's tasks. They start a recording when there is something to record, and end it at exit or on a fault."""

import multiprocessing.util
import os
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from graphtrace import schema
from graphtrace.record import compat, faults
from graphtrace.record.excerpt import Excerpt
from graphtrace.record.graphs import Graphs, KnownGraph
from graphtrace.record.identity import Identity
from graphtrace.record.journal import journal_path
from graphtrace.record.probe import Probe
from graphtrace.record.recording import Recording
from graphtrace.record.torch_log import TorchLog
from graphtrace.record.worker import Task, Worker

_POLLS_A_DRAIN = 10


class Lifecycle:
    def __init__(self, worker: Worker, graphs: Graphs, at_exit: Callable[[], None]) -> None:
        self.active = False
        self.recording: Recording | None = None
        self.has_missed_entries = False
        self.probes: list[Probe] = []
        self._polls = 0
        self._worker = worker
        self._graphs = graphs
        self._at_exit = at_exit

    def turn_on(self, torch_log: TorchLog, probes: list[Probe], *, for_a_block: bool) -> None:
        self.probes, self.has_missed_entries = probes, False
        self.is_late = for_a_block or bool(compat.interned_names())
        # By graph: what Dynamo still knew of it when the recorder came.
        self.earlier: dict[KnownGraph, dict[str, Any]] = {}
        self._torch_log, self._for_a_block, self._on_since_ns = torch_log, for_a_block, time.monotonic_ns()
        self._identity = Identity()
        if for_a_block:
            self._identity.id = _new_id()
        self.active = True

    def turn_off(self) -> None:
        recording, self.recording, self.active = self.recording, None, False
        self._worker.each_tick = None
        self._graphs.routes.clear()
        self.earlier.clear()
        if recording:
            recording.closed = True
            recording.log.end()
            recording.leave_journal()

    def start(self) -> Recording | None:
        """None if tracing is off, or the recorder has stepped aside."""
        if self.active and self.recording is None and self._torch_log.folder:
            self.take_new_identity()
            self._identity.group = compat.rank_and_world_size() or self._identity.group
            is_a_block = self._for_a_block and self._identity.forked_from is None
            recording = Recording(self._torch_log, self._process_record(is_a_block), is_late=self.is_late)
            if self._identity.group:
                recording.set_group(*self._identity.group)
            self.recording = recording
            self._worker.each_tick = Task(self._tick, self.step_aside)
            if self._identity.is_child and not is_a_block:
                # multiprocessing leaves by os._exit, and clears its exit handlers once the main module is imported.
                self._exit_with_multiprocessing()
                multiprocessing.util.register_after_fork(self, Lifecycle._exit_with_multiprocessing)
        return self.recording if self.active else None

    def prepare_for(self, envelope: Mapping[str, Any]) -> None:
        """Readies the log for one of PyTorch's records."""
        self._torch_log.observe(envelope)
        self._graphs.observe(envelope)
        self.open_log()

    def open_log(self) -> None:
        if recording := self.start():
            recording.flush()

    def describe(self, known: KnownGraph, graph: Any, tracer: Any) -> None:
        recording = self.start()
        if recording and known.number not in recording.graphs:
            record = self._graphs.record_of(known, graph, self._identity.id, tracer)
            if known in self.earlier or known.time_ns < self._on_since_ns:
                record = {**record, "earlier": record["compile_id"], **self.earlier.get(known, {})}
            recording.add_graph(known, record)

    def begin_excerpt(self, torch_log: TorchLog) -> Excerpt | None:
        if recording := self.start():
            self._hear_probes(recording)
            excerpt = Excerpt(torch_log, {**self._process_record(True), "process": _new_id()})
            if self._identity.group:
                excerpt.log.set_group(*self._identity.group)
            recording.begin_excerpt(excerpt)
            return excerpt
        return None

    def end_block(self, excerpt: Excerpt | None, error: BaseException | None) -> None:
        """Without an excerpt, the block is the one whose log is the recording's own."""
        if (recording := self.recording) is None or (excerpt and excerpt not in recording.excerpts):
            return
        if self.active:
            self._hear_probes(recording)
        if excerpt:
            recording.end_excerpt(excerpt, error)
        else:
            (recording.end_log if self.active else recording.write_end)(error)
            recording.log.end()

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
            self._hear_probes(recording)
            for excerpt in list(recording.excerpts):
                recording.end_excerpt(excerpt, error)
            recording.close(error)
        else:
            # Without an end, a job that outlived its recorder would read as killed.
            recording.closed = True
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

    def _process_record(self, is_a_block: bool) -> schema.ProcessRecord:
        record = self._identity.record([probe.name for probe in self.probes])
        # Each block is a run of its own. With a parent, a lone process's blocks would be read as one.
        return {**record, "parent": None, "forked": False} if is_a_block and record["rank"] is None else record

    def _hear_probes(self, recording: Recording) -> None:
        for probe in self.probes:
            probe.attempt(partial(probe.poll, recording))
            probe.attempt(partial(probe.finish, recording))
        self._own_up(recording)

    def _tick(self) -> None:
        if recording := self.recording:
            for probe in self.probes:
                probe.attempt(partial(probe.poll, recording))
            self._polls += 1
            if self._polls % _POLLS_A_DRAIN == 0:
                self.look_around()
                self._own_up(recording)
                recording.tick()
            recording.ring.tick_ns = self._worker.next_tick_ns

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


def _new_id() -> str:
    return os.urandom(8).hex()
