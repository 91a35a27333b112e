"""One process of a job that is being followed, and whether it is still there."""

import socket
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from graphtrace.read.events.journal import Journal
from graphtrace.read.live.journal_cursor import JournalCursor
from graphtrace.read.live.window import Window, last_moment_ns
from graphtrace.read.runs.liveness import Liveness, process_exists
from graphtrace.read.values import as_int

_SECOND = 10**9
# NFS can keep a mapped page for 30 s before it writes it, and its readers can cache a file's length for 60 s.
LATEST_NEWS_NS = 120 * _SECOND
# A process shows life every second, so this is enough to see one that runs, and to see that its files come late.
_FEW_HEARTBEATS_NS = 3 * _SECOND
# While a process stands still, its log says so each time that the silence has grown by this share.
_SILENCE_GROWTH = 0.25


@dataclass(eq=False)
class LiveProcess:
    """Times of its own are on its monotonic clock. `now_ns` is the reader's wall clock."""

    first_seen_ns: int
    windows: list[Window] = field(default_factory=list)
    cursor: JournalCursor | None = None
    progress_ns: int = 0
    alive_ns: int = 0
    exists: bool | None = None  # None where that cannot be told, or its files lag behind what could be
    heard_ns: int | None = None  # when the reader last had news of it
    is_remote: bool = False
    was_found: bool = False  # on this host, at some time

    @property
    def record(self) -> dict[str, Any]:
        logged = next((window.segment.process for window in self.windows if window.segment.process), None)
        return logged or (dict(self.cursor.journal.record) if self.cursor else {})

    @property
    def has_ended(self) -> bool:
        return any(window.end for window in self.windows)

    @property
    def has_ended_well(self) -> bool:
        return any(window.end and not window.end.body.get("error") for window in self.windows)

    @property
    def next_seq(self) -> int:
        return max((window.next_seq for window in self.windows), default=0)

    def look_for_it(self) -> None:
        """Before its log is read: if it is gone by then, an end that the log lacks will never come."""
        record = self.record
        is_here = not self.is_remote and record.get("host") == socket.gethostname()
        self.exists = process_exists(as_int(record.get("pid")) or 0) if is_here else None
        self.was_found |= bool(self.exists)

    def read_journal(self, first_seq: int) -> None:
        # A process removes its journal when it ends, and then its log has everything.
        with suppress(OSError, ValueError):
            if self.cursor:
                self.cursor.read(first_seq)

    def read_journal_again(self, first_seq: int) -> None:
        """Only up to where it was read before the log was, which may lack the sites of later entries."""
        with suppress(OSError, ValueError):
            if self.cursor:
                stop = int(self.cursor.journal.entries.seq.max(initial=self.next_seq - 1)) + 1
                self.cursor.read(first_seq, with_counts=True)
                entries = self.cursor.journal.entries
                self.cursor.journal.entries = entries[: int(entries.seq.searchsorted(stop))]

    def take_stock(self, now_ns: int) -> None:
        logged = max((window.alive_ns for window in self.windows), default=0)
        progress = max((window.progress_ns for window in self.windows), default=0)
        alive = logged
        if self.cursor:
            progress = max(progress, last_moment_ns(self.cursor.journal.entries))
            alive = max(logged, progress, min(self.cursor.heartbeat_ns, self._borne_out_until(logged, progress)))
        age = now_ns - alive - self._clock_offset_ns
        if self.heard_ns is None:
            self.heard_ns = now_ns - max(age, 0)
        elif alive > self.alive_ns:
            self.heard_ns = now_ns
            # Its pid is of another namespace, or its files come late.
            if (self.exists is False and not self.was_found) or abs(age) > 2 * _FEW_HEARTBEATS_NS:
                self.is_remote, self.exists = True, None
        self.progress_ns, self.alive_ns = progress or self.record.get("monotonic_ns", 0), alive

    def still_ns(self, now_ns: int) -> int:
        """How long it has done nothing. One that is frozen does not even show life."""
        return self.alive_ns - self.progress_ns + (self._silence_ns(now_ns) if self.exists else 0)

    def may_be_running(self, now_ns: int) -> bool:
        if self.has_ended or (self.exists is False and self.was_found):
            return False
        is_new_to_us = now_ns - self.first_seen_ns < _FEW_HEARTBEATS_NS
        if self.exists is False:
            return is_new_to_us and self._silence_ns(now_ns) < 2 * _FEW_HEARTBEATS_NS
        # The pid of a process that was silent before we came may be another's by now.
        is_known_here = bool(self.exists) and (self.heard_ns or 0) > self.first_seen_ns - LATEST_NEWS_NS
        return is_known_here or self._silence_ns(now_ns) < LATEST_NEWS_NS or is_new_to_us

    def liveness(self, is_running: bool) -> Liveness:
        return Liveness(self.exists if self.exists == is_running else None, writing=is_running)

    def journal(self) -> tuple[str, Journal] | None:
        return (self.cursor.path, replace(self.cursor.journal, alive_ns=self.alive_ns)) if self.cursor else None

    @property
    def _clock_offset_ns(self) -> int:
        return int(self.record.get("wall_ns", 0) - self.record.get("monotonic_ns", 0))

    def _silence_ns(self, now_ns: int) -> int:
        return now_ns - (self.heard_ns or now_ns)

    def _borne_out_until(self, logged_ns: int, progress_ns: int) -> int:
        """Another host may see the page with the heartbeat and not those with the entries, which looks like a stall.

        So the heartbeat counts only up to when the log must have spoken again, of new entries or of the silence.
        """
        if not self.windows:
            return progress_ns + _FEW_HEARTBEATS_NS
        if progress_ns and logged_ns - progress_ns < _SECOND:
            return progress_ns + _SECOND
        return logged_ns + _FEW_HEARTBEATS_NS + int(_SILENCE_GROWTH * (logged_ns - progress_ns))
