"""Telling the exceptions with which a wait for other ranks ends from a rank's own."""

from __future__ import annotations

import re
from enum import Enum, auto

from graphtrace.model import Process

# Gloo raises a plain RuntimeError, which Dynamo or a framework may wrap in another. Its text names gloo's source file.
_FROM_A_BACKEND = re.compile(r"[/\\]gloo[/\\]|\bGloo\b|\bNCCL\b|monitoredBarrier")
_TIMED_OUT = re.compile(r"timed out|timeout", re.IGNORECASE)


class WaitError(Enum):
    TIMEOUT = auto()
    LOST_PEER = auto()


def wait_error(process: Process) -> WaitError | None:
    """None if it raised nothing, or something of its own."""
    message = process.error_message or ""
    if not process.error or not (process.error.startswith("Dist") or _FROM_A_BACKEND.search(message)):
        return None
    return WaitError.TIMEOUT if _TIMED_OUT.search(message) else WaitError.LOST_PEER
