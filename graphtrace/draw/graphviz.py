"""Running Graphviz, which cannot be interrupted and can crash, in processes that never outlive this one."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from graphtrace._machine import usable_cores

_Result = TypeVar("_Result")

_HOW_TO_INSTALL = (
    "run `pip install 'pygraphviz>=2'`, or put the `dot` of Graphviz 2.40 or later on PATH"
    " (`conda install graphviz`, `apt install graphviz`)"
)
_TRIAL_GRAPH = "digraph { a -> b }"
_TRIAL_SECONDS = 20


class LayoutError(Exception):
    """The message says why, in words for the user."""


class GraphvizMissing(Exception):
    """None is installed, or none works. The message says how to get one."""


class Graphviz:
    """Lays out several graphs at once. Leaving its `with` block ends those that still run."""

    def __init__(self) -> None:
        self.at_once = min(usable_cores(), 8)
        self._engine: str | None = None
        self._workers: list[_Worker] = []
        self._idle: list[_Worker] = []
        self._closed = False
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(self.at_once)

    def __enter__(self) -> Graphviz:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
        for worker in self._workers:
            worker.interrupt()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.close()

    def start(self, seconds: float = _TRIAL_SECONDS) -> None:
        """Takes the first engine that can lay out a small graph. Raises GraphvizMissing."""
        faults = []
        for engine in _installed_engines():
            self._engine, self._idle = engine, []
            try:
                self.run(_TRIAL_GRAPH, seconds)["bb"]
                return
            except TimeoutError:
                faults.append(f"{engine} does not answer")
            except (LayoutError, LookupError, TypeError) as error:
                faults.append(f"{engine} fails: {error}")
        state = f"does not work here ({'; '.join(faults)})" if faults else "is not installed"
        raise GraphvizMissing(f"Graphviz {state}; to get pictures, {_HOW_TO_INSTALL}")

    def in_background(self, work: Callable[..., _Result], *args: Any) -> Future[_Result]:
        """For work that mostly waits in `run`."""
        return self._threads.submit(work, *args)

    def run(self, graph: str, seconds: float) -> Any:
        """Graphviz's JSON for a graph in its language. Raises TimeoutError or LayoutError."""
        if seconds <= 0:
            raise TimeoutError
        try:
            worker = self._free_worker()
            reply = worker.ask(graph, seconds)
            if not worker.interrupted:
                self._idle.append(worker)
            if "error" in reply:
                raise LayoutError(reply["error"])
            return json.loads(reply["layout"])
        except TimeoutError:
            raise
        except (OSError, ValueError) as error:
            raise LayoutError(str(error)) from error

    def _free_worker(self) -> _Worker:
        with self._lock:
            assert self._engine, "start() comes first"
            if self._closed:
                raise LayoutError("it was stopped")
            if self._idle:
                return self._idle.pop()
            self._workers.append(_Worker(self._engine))
            return self._workers[-1]


def _installed_engines() -> list[str]:
    library = "pygraphviz"
    with suppress(ImportError, ValueError):  # it is blocked, or half imported: the trial tells
        library = library if find_spec(library) else ""
    return [engine for engine in (library, shutil.which("dot")) if engine]


class _Worker:
    """A process of graphviz_worker.py, which serves one graph after another."""

    def __init__(self, engine: str) -> None:
        self.interrupted = False
        watched, lifeline = os.pipe()
        self._lifeline = open(lifeline, "wb", buffering=0)  # noqa: SIM115
        self._guarded = hasattr(os, "fork")
        # A plain program, not multiprocessing, which would import the caller's script again.
        program = [sys.executable, "-I", str(Path(__file__).with_name("graphviz_worker.py"))]
        try:
            self._process = subprocess.Popen(
                [*program, engine, str(watched) if self._guarded else "", *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                pass_fds=[watched] if self._guarded else [],
                start_new_session=True,  # a signal to our group must not end the guard before the worker
            )
        finally:
            os.close(watched)

    def ask(self, graph: str, seconds: float) -> dict[str, str]:
        assert self._process.stdin and self._process.stdout
        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), self.interrupt)
        timer.daemon = True
        timer.start()
        try:
            with suppress(OSError):  # if it has died, the missing reply says so
                self._process.stdin.write(json.dumps(graph).encode() + b"\n")
                self._process.stdin.flush()
            reply = self._process.stdout.readline()
        finally:
            timer.cancel()
        if reply.endswith(b"\n"):
            return dict(json.loads(reply))
        late = self.interrupted
        self.close()
        if late:
            raise TimeoutError
        raise LayoutError(f"it crashed with exit status {self._process.returncode}")

    def interrupt(self) -> None:
        """From any thread."""
        self.interrupted = True
        with suppress(OSError, ValueError):  # it has ended already
            if self._guarded:
                self._lifeline.write(b"x")
            else:
                self._process.kill()

    def close(self) -> None:
        self.interrupt()
        self._process.wait()
        for pipe in filter(None, (self._lifeline, self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()
