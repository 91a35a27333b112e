"""`running`: the job is still running, and moving."""

from __future__ import annotations

from graphtrace.analyze.checks.job_end.inferred.verdict import JobEnd
from graphtrace.analyze.checks.job_end.inferred.wording import end_finding, places_phrase
from graphtrace.analyze.finding import Finding
from graphtrace.analyze.wording import at_step


def running(end: JobEnd) -> Finding:
    step = end.unfinished[0].step
    places = places_phrase(end.unfinished, "last seen", step)
    told = f": {places}; {end.doubt}" if end.doubt else f", with no sign of a hang: {places}"
    return end_finding(end, "running", "info", f"the job is still running{at_step(step)}{told}", [], step)
