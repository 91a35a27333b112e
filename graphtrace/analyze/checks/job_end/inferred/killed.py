"""`killed`: the job was killed or interrupted while it was making progress."""

from __future__ import annotations

from graphtrace.analyze.checks.job_end.device_wording import ASK_THE_LAUNCHER
from graphtrace.analyze.checks.job_end.inferred.verdict import JobEnd
from graphtrace.analyze.checks.job_end.inferred.wording import end_finding, places_phrase
from graphtrace.analyze.finding import Finding
from graphtrace.analyze.wording import at_step


def killed(end: JobEnd) -> Finding:
    step = end.unfinished[0].step
    how = "interrupted" if any(place.error for place in end.unfinished) else "killed"
    places = places_phrase(end.unfinished, "stopped", step)
    told = f": {places}; {end.doubt}" if end.doubt else f" while it was making progress: {places}"
    fix = ASK_THE_LAUNCHER if end.on_device and how == "killed" else None
    return end_finding(end, "killed", "warning", f"the job was {how}{at_step(step)}{told}", [], step, fix)
