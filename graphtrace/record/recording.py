"""One process's journal and log. Only the worker calls its methods."""

import json
import os
import time
from collections.abc import Mapping
from typing import Any

from graphtrace import schema
from graphtrace.record import compat, faults
from graphtrace.record.drain import Drain, counts_record, take
from graphtrace.record.endings import end_record
from graphtrace.record.excerpt import Excerpt
from graphtrace.record.graph_records import add_graph, repeat_graph
from graphtrace.record.graphs import KnownGraph
from graphtrace.record.journal import Journal, journal_path
from graphtrace.record.labels import Labels
from graphtrace.record.log import CANNOT_WRITE, Log
from graphtrace.record.ring import BYTES, Ring
from graphtrace.record.sites import Sites
from graphtrace.record.torch_log import TorchLog

_FIRST_ALIVE_NS = 2 * 10**9
_ALIVE_GROWTH = 1.25
# A file that appears while a folder is being removed makes that fail, and it may be the job that removes it.
_REMOVAL_S = 0.2


class Recording:
    def __init__(self, torch_log: TorchLog, process: schema.ProcessRecord, *, is_late: bool) -> None:
        self.log = Log(torch_log, process, is_late=is_late)
        self.excerpts: list[Excerpt] = []
        self.graphs: dict[int, tuple[KnownGraph, dict[str, Any]]] = {}  # by number, each with its record
        self.sites = Sites()
        self.closed = False
        self.logs_replaced = 0
        self._descriptions: list[tuple[str, Mapping[str, Any]]] = []  # of sites and groups, for a new log
        self._torch_log = torch_log
        self._groups: dict[str, schema.GroupRecord] = {}
        self._noticed: set[str] = set()
        self._ticks = self._quiet_since = self._last_alive = 0
        self._begin_journal()
        self.ring, self.labels = Ring(self._journal.slots), Labels(self._journal.label_cells)
        self._drain = Drain(self.log, self._compile_id_of)

    @property
    def drained_to(self) -> int:
        return self._drain.next_ticket

    @property
    def is_full(self) -> bool:
        return self._drain.full

    @property
    def was_cleared_away(self) -> bool:
        """Whether the log has been removed, and nothing has happened since."""
        return self.log.was_removed_after(self.ring.start_of(self.ring.newest()))

    def set_group(self, rank: int, world_size: int) -> None:
        self.log.set_group(rank, world_size)
        self._beat()

    def add_graph(self, known: KnownGraph, record: dict[str, Any]) -> None:
        self._replace_lost_files()
        for log in (self.log, *self.log.copies):
            (repeat_graph if "earlier" in record else add_graph)(log, known, record)
        for graphs in (self.graphs, *(excerpt.graphs for excerpt in self.excerpts)):
            graphs[known.number] = known, record
        if compat.trace_logger.disabled or not compat.trace_logger.handlers:
            self.notice(
                "trace-logger-disabled",
                "the job's logging setup or draft_export turned off PyTorch's trace logger, so some graphs have no "
                "function name and no dumps; leave the loggers torch and torch.__trace out of that setup",
            )
        self.flush()

    def add_site(self, record: Mapping[str, Any]) -> None:
        self._descriptions.append((schema.SITE, record))
        self.log.add(schema.SITE, record)
        if self.log.started or record["kind"] != "gc":
            self.flush()

    def add_group(self, record: schema.GroupRecord) -> None:
        if record != self._groups.get(record["group"]):
            self._groups[record["group"]] = record
            self._descriptions.append((schema.GROUP, record))
            self.log.add(schema.GROUP, record)

    def notice(self, cause: str, message: str, **facts: str) -> None:
        if message not in self._noticed:
            self._noticed.add(message)
            self.log.add(schema.NOTICE, {"cause": cause, "message": message, **facts})

    def flush(self) -> None:
        """Writes the records that wait. The first call begins the log."""
        self._replace_lost_files()
        if error := self._torch_log.failed_write:
            self._torch_log.failed_write = None
            faults.warn_once(CANNOT_WRITE, error)
            effect = "some of PyTorch's records could not be written, so compiles or dumps may be missing"
            self.notice("dumps-lost", f"{effect} ({error})")
        self.log.flush(after_failure=error is not None)

    def drain(self) -> None:
        self._take_entries()
        self.flush()

    def begin_excerpt(self, excerpt: Excerpt) -> None:
        self.drain()
        self.labels.forget()
        # The stacks that come next are described in full, as for any new log.
        self.logs_replaced += 1
        self.excerpts.append(excerpt)
        self.log.copies.append(excerpt.log)
        excerpt.begin(self.drained_to, self.ring.counts(), self._descriptions)

    def end_excerpt(self, excerpt: Excerpt, error: BaseException | None) -> None:
        self.drain()
        self.excerpts.remove(excerpt)
        self.log.copies.remove(excerpt.log)
        excerpt.close(self.ring.counts(), error)

    def tick(self) -> None:
        self._beat()
        # The log's first record fixes the file's name, which should hold the rank. Until then the journal serves.
        if self.log.started:
            self._ticks += 1
            # Every other second, since a record takes the room of 35 entries before it holds any.
            if self._ticks % 2 == 0:
                self._take_entries()
                self._show_life()
            self.flush()

    def close(self, error: BaseException | None) -> None:
        """Graphs that run after this, in other exit handlers or threads, are written as they end."""
        self.ring.save_every_entry()
        self.end_log(error)
        self.closed = True

    def end_log(self, error: BaseException | None) -> None:
        self._beat()
        self.flush()
        self._take_entries()
        self._drain.finish(self.ring.counts())
        self.write_end(error)
        if not (self._drain.full or self.log.is_failing):
            self._journal.remove()

    def write_end(self, error: BaseException | None) -> None:
        self.log.add_here(schema.END, end_record(self.drained_to - 1, error))
        self.flush()

    def leave_journal(self) -> None:
        """Calls that are in flight store their ends in memory from here on."""
        self.ring.move_to(memoryview(bytearray(BYTES)))
        self.labels.cells = memoryview(bytearray(len(self.labels.cells)))
        self._journal.let_go()

    def _take_entries(self) -> None:
        if counts := self.ring.counts():
            self.labels.keep_counts(json.dumps(counts_record(counts), separators=(",", ":")))
        if not self.log.is_backed_up:
            taken = take(self.ring, self.labels, counts)
            self._drain.write(taken)
            for excerpt in self.excerpts:
                excerpt.write(taken, self.graphs)

    def _begin_journal(self) -> None:
        self._journal = Journal(self.log.folder, self.log.process)
        self._beat()
        if cause := self._journal.unmapped_because:
            effect = "the journal is in memory, so a kill loses the last two seconds' events"
            self.notice("journal-in-memory", f"{effect} ({cause})")

    def _compile_id_of(self, number: int) -> str | None:
        return self.graphs[number][1]["compile_id"] if number in self.graphs else None

    def _replace_lost_files(self) -> None:
        if not self.log.has_lost_its_file():
            return
        time.sleep(_REMOVAL_S)
        unwritten = self.log.drop_file()
        self._noticed.clear()
        self.logs_replaced += 1
        effect = "the log was removed while the job ran, so this new one lacks the earlier compiles and executions"
        self.log.add_here(schema.NOTICE, {"cause": "log-removed", "message": faults.warn_once(effect)})
        if not self.closed and not os.path.exists(journal_path(self.log.folder, self.log.process["process"])):
            self._journal.remove()
            self._begin_journal()
            self.ring.move_to(self._journal.slots)
            self.labels.cells = self._journal.label_cells
        for known, record in self.graphs.values():
            repeat_graph(self.log, known, record)
        for key, description in self._descriptions:
            self.log.add_here(key, description)
        self._drain.repeat_recent(self.ring)
        self.log.add_again(unwritten)

    def _beat(self) -> None:
        self._journal.beat(self.log.process["rank"], self.log.process["world_size"])

    def _show_life(self) -> None:
        """Lets the log alone tell how long a job was stuck, in some 50 records a day."""
        if self.log.last_record_ns != self._last_alive:
            self._quiet_since = self.log.last_record_ns
        now = time.monotonic_ns()
        due = max(_FIRST_ALIVE_NS, (self._last_alive - self._quiet_since) * _ALIVE_GROWTH)
        if now - self._quiet_since >= due:
            self.log.add(schema.ALIVE, {"time_ns": now})
            self._last_alive = self.log.last_record_ns
