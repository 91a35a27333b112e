"""What the hooks call. It starts a recording when there is something to record, and anew after a fork."""

import atexit
import functools
import itertools
import logging
import multiprocessing.util
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec, TypeVar

from graphtrace import schema
from graphtrace.record import compat, faults
from graphtrace.record.identity import Identity
from graphtrace.record.log import Destination, outlast_logging_config
from graphtrace.record.recording import Recording
from graphtrace.record.ring import Ring, Slot, journal_path, source_of

# Where one thread's executions of a graph go, and their source there.
Route = tuple[Ring, int]
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_FORK_WAIT_S = 10


def _guarded(
    method: Callable[Concatenate["Recorder", _Arguments], _Result],
) -> Callable[Concatenate["Recorder", _Arguments], _Result | None]:
    """On any fault the recorder steps aside for good."""

    @functools.wraps(method)
    def guarded(self: "Recorder", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result | None:
        if self.active:
            try:
                return method(self, *args, **kwargs)
            except Exception as error:
                self.step_aside(error)
        return None

    return guarded


class Recorder:
    def __init__(self) -> None:
        self.active = True
        # By id(), as graphs are unhashable and their attributes would be pickled into PyTorch's caches.
        self.routes: dict[int, threading.local] = {}
        self.fusion_groups: Callable[[Any], list[dict[str, Any]] | None] = lambda graph: None
        self._graphs: dict[int, tuple[int, dict[str, Any]]] = {}
        self._numbers = itertools.count()
        self._identity = Identity()
        self._destination = Destination()
        self._recording: Recording | None = None
        self._starting = threading.RLock()
        self._locked_for_fork = threading.local()

    def attach(self) -> None:
        fork_hooks = (Recorder._before_fork, Recorder._after_fork, Recorder._restart_in_child)
        # `mark` stands for all guarded methods, which share one code object.
        for entry in (Recorder.mark, Recorder.filter, Recorder._forget, *fork_hooks):
            compat.hide_from_dynamo(entry, callees=True)
        outlast_logging_config(compat.trace_logger)
        compat.trace_logger.addFilter(self)
        atexit.register(self._exit)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._before_fork, after_in_parent=self._after_fork, after_in_child=self._restart_in_child
            )

    def filter(self, record: logging.LogRecord) -> bool:
        """Sees each of PyTorch's records. Drops it if no file can be opened, which PyTorch raises into the job."""
        return not self._has_nowhere_to_go(record)

    @_guarded
    def register(self, graph: Any) -> None:
        """Names a graph while it is being compiled."""
        if recording := self._start():
            self._introduce(graph, recording, compiling=True)

    @_guarded
    def route(self, graph: Any) -> Route | None:
        """For a graph's first call in a thread. An asynchronous compile or a fork leaves it unregistered."""
        recording = self._start()
        if recording is None:
            return None
        if id(graph) not in self.routes:
            self._introduce(graph, recording, compiling=False)
        number, _ = self._graphs[id(graph)]
        route = recording.ring, source_of(number << schema.KIND_BITS | schema.KIND_EXECUTION)
        self.routes[id(graph)].route = route
        return route

    @_guarded
    def end_execution(self, ring: Ring, slot: Slot) -> None:
        # A fork child can return from a call that its parent began.
        if self._recording is not None and self._recording.ring is ring:
            self._recording.end_execution(slot)

    @_guarded
    def mark(self, text: str | None) -> None:
        if recording := self._start():
            recording.add_mark(text)

    @_guarded
    def look_around(self) -> None:
        """Takes note of the rank. One that uses Dynamo is part of the run even if it never compiles."""
        if group := compat.rank_and_world_size():
            self._identity.group = group
            if self._recording is not None:
                self._recording.set_group(*group)
            if compat.DYNAMO in sys.modules and (recording := self._start()):
                recording.begin_log()

    def step_aside(self, error: Exception) -> None:
        """Leaves the journal behind, for what it holds that the log does not."""
        message = faults.report(error, "recording has stopped")
        self.routes.clear()
        self.active = False
        with suppress(Exception):
            if recording := self._recording:
                recording.stop_thread()
                recording.log.write(schema.NOTICE, {"cause": "recorder-stopped", "message": message})

    def _start(self) -> Recording | None:
        if self._recording is None:
            with self._starting:
                handler = self._destination.find_handler()
                if self._recording is None and handler is not None and handler.root_dir:
                    self._identity.group = compat.rank_and_world_size() or self._identity.group
                    recording = self._recording = Recording(self._destination, self._identity.record())
                    if self._identity.group:
                        recording.set_group(*self._identity.group)
                    self._keep_draining(recording)
        return self._recording

    def _keep_draining(self, recording: Recording) -> None:
        # No thread can start while Python shuts down, or past the system's limit. Callers still drain.
        with suppress(RuntimeError):
            recording.start_thread(self._tick)
        if self._identity.is_child:
            # multiprocessing leaves by os._exit, and clears its exit handlers once the main module is imported.
            self._exit_with_multiprocessing()
            multiprocessing.util.register_after_fork(self, Recorder._exit_with_multiprocessing)

    def _exit_with_multiprocessing(self) -> None:
        multiprocessing.util.Finalize(None, self._exit, exitpriority=-sys.maxsize)

    def _introduce(self, graph: Any, recording: Recording, *, compiling: bool) -> None:
        key = id(graph)
        with recording.lock:
            if key in self.routes:
                return
            if key not in self._graphs:
                weakref.finalize(graph, self._forget, key).atexit = False
                self._graphs[key] = self._describe(graph, compiling)
            number, record = self._graphs[key]
            if record["process"] != self._identity.id:
                record = {**record, "process": self._identity.id, "origin": [record["process"], record["graph"]]}
            recording.add_graph(number, record, self.fusion_groups(graph))
            self.routes[key] = threading.local()

    def _describe(self, graph: Any, compiling: bool) -> tuple[int, dict[str, Any]]:
        facts = compat.describe(graph, compiling=compiling)
        number = next(self._numbers)
        names = {"process": self._identity.id, "graph": f"graph_{number}"}
        return number, {**names, **facts, "time_ns": time.monotonic_ns(), "origin": None}

    def _forget(self, key: int) -> None:
        self.routes.pop(key, None)
        self._graphs.pop(key, None)

    @_guarded
    def _has_nowhere_to_go(self, record: logging.LogRecord) -> bool:
        self._destination.observe(getattr(record, "metadata", {}))
        recording = self._start()
        if recording is None:
            return False
        recording.begin_log()
        handler = self._destination.find_handler()
        is_attached = handler in compat.trace_logger.handlers
        return recording.log.has_failed and is_attached and not compat.has_open_file(handler)

    @_guarded
    def _tick(self) -> None:
        self.look_around()
        if self._recording is not None:
            self._recording.tick()

    def _exit(self) -> None:
        self._close()
        # Without an end, a job that outlived its recorder would read as killed.
        if not self.active and self._recording is not None:
            with suppress(Exception):
                self._recording.write_end()

    @_guarded
    def _close(self) -> None:
        # A script that used Dynamo and compiled nothing is a run too.
        if self._recording is None and compat.DYNAMO in sys.modules and not self._is_helper():
            self._start()
        if self._recording is not None:
            self._recording.close()

    def _is_helper(self) -> bool:
        """Whether this process only serves a job: as its launcher, or as a child of one of its processes."""
        folder = getattr(self._destination.find_handler(), "root_dir", None)
        starter = self._identity.started_by
        started_by_job = bool(folder and starter and os.path.exists(journal_path(folder, starter)))
        return started_by_job or self._identity.is_child or compat.is_launcher()

    def _before_fork(self) -> None:
        """A child must not inherit half a record in the file's buffer."""
        lock = self._recording and self._recording.lock
        self._locked_for_fork.lock = lock if lock and lock.acquire(timeout=_FORK_WAIT_S) else None

    def _after_fork(self) -> None:
        if lock := getattr(self._locked_for_fork, "lock", None):
            lock.release()

    def _restart_in_child(self) -> None:
        self.routes.clear()
        inherited, self._recording = self._recording, None
        if inherited is not None:
            # The mapping is shared with the parent, so calls in flight must not store their ends in it.
            inherited.ring.drain_every_entry()
        self._starting = threading.RLock()
        self._take_new_identity()

    @_guarded
    def _take_new_identity(self) -> None:
        self._identity = Identity(forked_from=self._identity)
