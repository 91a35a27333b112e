"""Whether a recorded process still runs. The answer goes into the trace, so that a verdict depends on that alone."""

import os
import socket
import time
from dataclasses import dataclass

from graphtrace.read.events.journal import Journal
from graphtrace.read.values import as_int, as_text

_SECOND = 10**9
# A process that has been silent for longer may have died and left its pid to another.
_SAME_PID_NS = 120 * _SECOND
# A journal's heartbeat comes once a second. The rest is for a slow file system, and for clocks that differ.
_FRESH_NS = 15 * _SECOND


@dataclass(frozen=True)
class Liveness:
    running: bool | None  # None on another host, without /proc, and where the pid may be another process's by now
    # It runs or, where that cannot be told, showed life a moment ago. Its files may be read in the middle of a write.
    writing: bool


def liveness_of(host: str | None, pid: int, last_seen_ns: int) -> Liveness:
    silence_ns = abs(time.time_ns() - last_seen_ns)
    exists = process_exists(pid) if host == socket.gethostname() else None
    running = None if exists and silence_ns >= _SAME_PID_NS else exists
    return Liveness(running, silence_ns < _FRESH_NS if running is None else running)


def liveness_of_writer(journal: Journal) -> Liveness:
    record = journal.record
    last_seen_ns = journal.alive_ns + (as_int(record.get("wall_ns")) or 0) - (as_int(record.get("monotonic_ns")) or 0)
    return liveness_of(as_text(record.get("host")), as_int(record.get("pid")) or 0, last_seen_ns)


def process_exists(pid: int) -> bool | None:
    if not os.path.isdir("/proc/self"):
        return None
    try:
        with open(f"/proc/{pid}/stat", "rb") as status:
            return status.read().rpartition(b") ")[2][:1] not in b"ZX"  # dead, and not yet reaped
    except (FileNotFoundError, ProcessLookupError):
        return False
    except OSError:
        return None
