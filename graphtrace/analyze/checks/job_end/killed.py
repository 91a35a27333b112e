"""`killed`: the job was killed or interrupted, and no rank is known to have been stuck."""

from __future__ import annotations

from graphtrace.analyze.checks.job_end.device_wording import ASK_THE_LAUNCHER
from graphtrace.analyze.checks.job_end.ending import Ending
from graphtrace.analyze.checks.job_end.running import last_seen
from graphtrace.analyze.checks.job_end.verdict import end_finding
from graphtrace.analyze.evidence.last_state.standing import Fate
from graphtrace.analyze.finding import Finding


def killed(end: Ending) -> Finding:
    how = "interrupted" if any(each.fate is Fate.INTERRUPTED for each in end.unfinished) else "killed"
    place = end.unfinished[0].place
    moving = "" if end.doubt else " while it was making progress"
    text = f"the job was {how}{f' {place}' if place else ''}{moving}: {last_seen(end, 'stopped')}"
    fix = ASK_THE_LAUNCHER if end.queues and how == "killed" else None
    return end_finding(end, "killed", text, end.unfinished, fix, blames=False)
