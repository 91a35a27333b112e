"""`died`, `died-in-graph` and `died-in-compile`: a process vanished, as after SIGKILL or SIGSEGV."""

from __future__ import annotations

from graphtrace.analyze.checks.job_end.inferred.last_places import LastPlace
from graphtrace.analyze.checks.job_end.inferred.verdict import JobEnd
from graphtrace.analyze.checks.job_end.inferred.wording import end_finding, who_ended_where
from graphtrace.analyze.finding import Finding

_FIX = "Look for the signal in the launcher's output: SIGKILL often means out of memory, SIGSEGV a faulty kernel."


def died(end: JobEnd, dead: list[LastPlace]) -> Finding:
    kind = {"in": "died-in-graph", "compiling": "died-in-compile"}.get(dead[0].state, "died")
    return end_finding(end, kind, "error", who_ended_where(end, dead, "died"), dead, dead[0].step, _FIX)
