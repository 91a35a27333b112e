"""What tells a run from other runs of its script: where its trace lies, and when it began."""

from __future__ import annotations

import os
from datetime import datetime, timezone
from itertools import takewhile

from graphtrace.model import Trace


def trace_path(trace: Trace) -> str | None:
    """The folder that holds all its files, or the one file of a log that was not recorded into a folder."""
    processes = (process for rank in trace.ranks.values() for process in rank.processes)
    files = {os.path.abspath(file) for process in processes for file in process.files}
    if len(files) == 1 and not os.path.basename(min(files)).startswith("dedicated_log_torch_trace"):
        return min(files)
    return os.path.commonpath([os.path.dirname(file) for file in files]) if files else None


def started(trace: Trace) -> str | None:
    """A log without our records need not tell the year or the zone."""
    if trace.start_ns is None:
        return None
    start = datetime.fromtimestamp(trace.start_ns / 1e9, timezone.utc)
    if any(process.recorded for rank in trace.ranks.values() for process in rank.processes):
        return f"{start:%Y-%m-%d %H:%M:%S} UTC"
    return f"about {start:%B} {start.day}"


def short_names(before: Trace, after: Trace) -> tuple[str, str]:
    """The first of script, path and number of the run in which the two differ."""
    paths = [(trace_path(trace) or "").split(os.sep) for trace in (before, after)]
    if before.script and after.script and before.script != after.script:
        return before.script, after.script
    if paths[0] != paths[1]:
        pairs = zip(paths[0][:-1], paths[1][:-1], strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        return os.sep.join(paths[0][shared:]), os.sep.join(paths[1][shared:])
    return (f"run {before.run}", f"run {after.run}") if before.run != after.run else ("before", "after")
