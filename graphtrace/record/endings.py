"""The record with which a log ends."""

import time
import traceback
from typing import Any

from graphtrace.record import places

_LONGEST_MESSAGE = 2000


def end_record(entries: int, error: BaseException | None) -> dict[str, Any]:
    return {"time_ns": time.monotonic_ns(), "entries": entries, **_described(error)}


def _described(error: BaseException | None) -> dict[str, Any]:
    if error is None:
        return {"error": None}
    lines = list(traceback.walk_tb(error.__traceback__))
    users = next((line for line in reversed(lines) if places.is_users(line[0])), None)
    try:
        message = str(error)
        message = message if len(message) <= _LONGEST_MESSAGE else message[:_LONGEST_MESSAGE] + "..."
    except Exception:
        message = None
    return {
        "error": type(error).__name__,
        "message": message,
        "frames": places.stack_of(lines),
        "location": users and places.source_line(*users),
    }
