"""`killed`: the job was killed or interrupted while it was making progress."""

from __future__ import annotations

from graphtrace.analyze.checks.job_end.inferred.verdict import JobEnd
from graphtrace.analyze.checks.job_end.inferred.wording import end_finding, places_phrase
from graphtrace.analyze.finding import Finding
from graphtrace.analyze.wording import at_step


def killed(end: JobEnd) -> Finding:
    step = end.unfinished[0].step
    how = "interrupted" if any(place.error for place in end.unfinished) else "killed"
    places = places_phrase(end.unfinished, "stopped", step)
    text = f"the job was {how}{at_step(step)} while it was making progress: {places}"
    return end_finding(end, "killed", "warning", text, [], step)
