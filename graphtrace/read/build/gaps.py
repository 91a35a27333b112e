"""What a process's record lacks: gaps in its entries, and the recorder's own notices."""

import numpy as np

from graphtrace import schema
from graphtrace.model import Gap, Timeline
from graphtrace.read.log.segment import LOG_REMOVED
from graphtrace.read.problems import Problems
from graphtrace.read.runs.process_log import ProcessLog
from graphtrace.read.values import as_int, as_text

_STOPPED = "recorder-stopped"
_ENTRIES_LOST = "entries-lost"


def find_gaps(log: ProcessLog, timeline: Timeline, problems: Problems) -> list[Gap]:
    """`timeline` is that of the process's rank."""
    entries, notices = log.entries, log.named(schema.NOTICE)
    missing = np.diff(entries.seq, prepend=-1) - 1
    rows = np.flatnonzero(missing)
    counts: list[int | None] = missing[rows].tolist()
    times = (entries.start_ns[rows] + log.clock_offset_ns).tolist()
    causes = {as_text(notice.body.get("cause")) for notice in notices}
    if (at_the_end := _missing_at_the_end(log, causes, has_holes=bool(counts))) != 0:
        counts.append(at_the_end)
        times.append(int(entries.start_ns.max()) + log.clock_offset_ns + 1 if len(entries) else log.start_ns)
    if not counts:
        return []
    gaps = list(map(Gap, np.searchsorted(timeline.executions.start_ns, times).tolist(), counts))
    if known := sum(filter(None, counts)):
        where = "at the end" if not len(rows) else f"the first before index {gaps[0].index:,}"
        problems.add("gap", f"{known:,} executions or other events are missing, {where}", file=log.file)
    return gaps


def report_notices(log: ProcessLog, has_gaps: bool, problems: Problems) -> None:
    # A log that was only moved, and is among the inputs too, has lost nothing.
    all_logs_here = not has_gaps and not log.segments[0].replaces_a_log
    for notice in log.named(schema.NOTICE):
        cause, message = (as_text(notice.body.get(name)) or "notice" for name in ("cause", "message"))
        if not (cause == LOG_REMOVED and all_logs_here):
            problems.add(cause, message, notice.line, log.file)


def _missing_at_the_end(log: ProcessLog, causes: set[str | None], has_holes: bool) -> int | None:
    """None if some may be, but nothing tells how many."""
    if _STOPPED in causes:
        return None
    held = int(log.entries.seq[-1]) + 1 if len(log.entries) else 0
    made = [count for end in log.named(schema.END) if (count := as_int(end.body.get("entries"))) is not None]
    if made:
        return max(*made, held) - held
    loss_is_unplaced = (_ENTRIES_LOST in causes and not has_holes) or (log.segments[0].replaces_a_log and not held)
    return None if loss_is_unplaced else 0
