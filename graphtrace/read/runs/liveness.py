"""Whether a recorded process still runs. The answer goes into the trace, so that a verdict depends on that alone."""

import os
import socket
import time

# A process that has been silent for longer may have died and left its pid to another.
_SAME_PID_NS = 120 * 10**9


def is_running(host: str | None, pid: int, last_seen_ns: int) -> bool | None:
    """None on another host, on a system without /proc, and where the pid may be another process's by now."""
    if host != socket.gethostname() or not os.path.isdir("/proc/self"):
        return None
    try:
        with open(f"/proc/{pid}/stat", "rb") as status:
            state = status.read().rpartition(b") ")[2][:1]
    except (FileNotFoundError, ProcessLookupError):
        return False
    except OSError:
        return None
    if state in b"ZX":  # dead, and not yet reaped
        return False
    return True if abs(time.time_ns() - last_seen_ns) < _SAME_PID_NS else None
