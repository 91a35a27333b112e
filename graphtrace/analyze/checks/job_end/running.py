"""`running`: the job is still running, and no rank is known to be stuck."""

from __future__ import annotations

from graphtrace.analyze.checks.job_end.ending import Ending
from graphtrace.analyze.checks.job_end.verdict import end_finding
from graphtrace.analyze.checks.job_end.wording import (
    by_host_place,
    by_place,
    compile_clause,
    has_been,
    longest,
    waiting_phrase,
    where,
    who,
)
from graphtrace.analyze.finding import Finding


def running(end: Ending) -> Finding:
    place = end.unfinished[0].place
    moving = "" if end.doubt else ", with no sign of a hang"
    text = f"the job is still running{f' {place}' if place else ''}{moving}: {last_seen(end, 'last seen')}"
    return end_finding(end, "running", text, end.unfinished, blames=False)


def last_seen(end: Ending, verb: str) -> str:
    """Where some have stood still, who has waited for whom and how long; else only where each rank was."""
    awaited = end.numbered(end.waits.holding_up)
    if end.doubt_on_a_device:
        return f"{by_host_place(end.unfinished, verb)}; {end.doubt_on_a_device}"
    if end.queues and not end.doubt:
        return by_host_place(end.unfinished, verb)
    if not end.doubt:
        return by_place(end.unfinished, lambda group: f"{who(group)} {verb} {where(group[0])}")
    if not awaited:
        return by_place(end.unfinished, has_been)
    places = by_place(awaited, lambda group: f"{who(group)} {verb} {where(group[0])}")
    waited = f", for {longest(end.waiting_for(awaited))}"
    return f"{places}{waiting_phrase(end, awaited)}{waited}{compile_clause(end, awaited, code=False)}"
