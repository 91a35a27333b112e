"""One process's recording: its journal, its log, and the thread that drains one into the other."""

import itertools
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from graphtrace import schema
from graphtrace.record import compat
from graphtrace.record.drain import Drain
from graphtrace.record.log import Destination, Log
from graphtrace.record.ring import Ring, Slot

DRAIN_EVERY_S = 1.0
_FIRST_ALIVE_NS = 2 * 10**9
_ALIVE_GROWTH = 1.25
_REMEMBERED_LABELS = 10_000
_LABEL_LENGTH = 1000


class Recording:
    def __init__(self, destination: Destination, process: schema.ProcessRecord) -> None:
        self.log = Log(destination, process)
        self.ring = Ring(destination.find_handler().root_dir, process)
        self.lock = threading.RLock()
        self._drain = Drain(self.ring, self.log)
        self._draining = False
        self._drained_at = -DRAIN_EVERY_S
        self._stopped = threading.Event()
        self._labels: dict[str, int] = {}
        self._label_numbers = itertools.count()
        self._noticed: set[str] = set()
        # What a full disk refused, and what came before the log began: its first record fixes the file's name,
        # which should hold the rank.
        self._waiting: deque[tuple[str, dict[str, Any]]] = deque(maxlen=_REMEMBERED_LABELS)
        self._quiet_since = self._last_alive = 0
        self._beat()
        if self.ring.unmapped_because:
            effect = "the journal is in memory, so a kill loses the last second's executions"
            self.notice("journal-in-memory", f"{effect} ({self.ring.unmapped_because})")

    def start_thread(self, tick: Callable[[], None]) -> None:
        def keep_draining() -> None:
            while not self._stopped.wait(DRAIN_EVERY_S):
                tick()

        threading.Thread(target=keep_draining, name="graphtrace-drain", daemon=True).start()

    def stop_thread(self) -> None:
        self._stopped.set()

    def set_group(self, rank: int, world_size: int) -> None:
        self.log.set_group(rank, world_size)
        self._beat()

    def begin_log(self) -> None:
        """Brings the process record up to date, and writes what has been waiting."""
        self.log.announce()
        for _ in range(len(self._waiting) if self.log.started else 0):
            # Another thread may have taken the rest.
            with suppress(IndexError):
                record = self._waiting.popleft()
                if not self.log.write(*record):
                    self._waiting.appendleft(record)
                    break

    def add_graph(self, number: int, record: dict[str, Any], groups: list[dict[str, Any]] | None) -> None:
        self._drain.compile_ids[number] = record["compile_id"]
        self.begin_log()
        self._write_soon(schema.GRAPH, record)
        if groups is not None:
            self._write_soon(schema.FUSION, {"graph": record["graph"], "groups": groups})
        if compat.trace_logger.disabled or not compat.trace_logger.handlers:
            self.notice(
                "trace-logger-disabled",
                "the job's logging setup or draft_export turned off PyTorch's trace logger, so some graphs have no "
                "function name and no dumps; leave the loggers torch and torch.__trace out of that setup",
            )

    def add_mark(self, text: str | None) -> None:
        """A mark with this text, or a step boundary."""
        tag = schema.KIND_STEP if text is None else self._label(text) << schema.KIND_BITS | schema.KIND_MARK
        if self.ring.append_instant(tag) >= self.ring.high:
            self.drain()

    def end_execution(self, slot: Slot) -> None:
        """For an execution that raised, or that ended far ahead of the drain or far behind it."""
        end, ticket = slot[0], slot[-1]
        self.ring.store_end(ticket, end)
        if not self.ring.low <= ticket < self.ring.high:
            with self.lock:
                self._drain.take_end(slot)
                self.drain()

    def notice(self, cause: str, message: str) -> None:
        if cause not in self._noticed:
            self._noticed.add(cause)
            self._write_soon(schema.NOTICE, {"cause": cause, "message": message})

    def drain(self) -> None:
        with self.lock:
            # A signal handler can run a graph in the middle of a drain.
            if self._draining:
                return
            self._draining = True
            try:
                self.begin_log()
                self._drain.run()
            finally:
                self._draining = False
                self._drained_at = time.monotonic()
                if self._stopped.is_set():
                    self.ring.drain_every_entry()

    def tick(self) -> None:
        with self.lock:
            self._beat()
            # Busy callers drain by themselves, and this thread would only fight them for the GIL.
            callers_drain = time.monotonic() - self._drained_at < DRAIN_EVERY_S / 2
            if self.log.started and not self._stopped.is_set() and not callers_drain:
                self.drain()
                self._show_life()

    def close(self) -> None:
        """Graphs that run after this, in other exit handlers or threads, are written as they end."""
        with self.lock:
            if self._stopped.is_set():
                return
            self.stop_thread()
            self._beat()
            self.drain()
            self._drain.end_singles()
            self.write_end()
            if not (self._drain.full or self.log.has_failed):
                self.ring.remove()

    def write_end(self) -> None:
        self.log.write(schema.END, {"time_ns": time.monotonic_ns(), "error": _uncaught_exception()})

    def _label(self, text: str) -> int:
        number = self._labels.get(text)
        if number is None:
            if len(self._labels) >= _REMEMBERED_LABELS:
                self._labels.clear()
            number = next(self._label_numbers)
            if not self._drain.full:
                self._write_soon(schema.LABEL, {"label": number, "text": text[:_LABEL_LENGTH]})
            self._labels[text] = number
        return number

    def _write_soon(self, key: str, body: dict[str, Any]) -> None:
        if not (self.log.started and self.log.write(key, body)):
            self._waiting.append((key, body))

    def _beat(self) -> None:
        self.ring.beat(self.log.process["rank"], self.log.process["world_size"])

    def _show_life(self) -> None:
        """Lets the log alone tell how long a job was stuck, in some 50 records a day."""
        if self.log.last_write_ns != self._last_alive:
            self._quiet_since = self.log.last_write_ns
        now = time.monotonic_ns()
        due = max(_FIRST_ALIVE_NS, (self._last_alive - self._quiet_since) * _ALIVE_GROWTH)
        if now - self._quiet_since >= due:
            self.log.write(schema.ALIVE, {"time_ns": now})
            self._last_alive = self.log.last_write_ns


def _uncaught_exception() -> str | None:
    # A multiprocessing child ends while the exception is still on its way up. A prompt survives its exceptions.
    kind = sys.exc_info()[0] or (None if hasattr(sys, "ps1") else getattr(sys, "last_type", None))
    return None if kind is None or issubclass(kind, SystemExit) else kind.__name__
