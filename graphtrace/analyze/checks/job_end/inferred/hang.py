"""`hang`: ranks wait in collectives that cannot match, or one has stood still for far too long."""

from __future__ import annotations

from graphtrace._text import duration, ranks
from graphtrace.analyze.check_results import Linked
from graphtrace.analyze.checks.job_end.device_wording import FIND_THE_GPU
from graphtrace.analyze.checks.job_end.inferred.last_places import LastPlace, by_place
from graphtrace.analyze.checks.job_end.inferred.verdict import JobEnd
from graphtrace.analyze.checks.job_end.inferred.wording import (
    end_finding,
    groups_waited_on,
    other_ranks,
    places_phrase,
    who,
)
from graphtrace.analyze.ranks.difference_wording import what_happened
from graphtrace.analyze.wording import at_step, graph_phrase, listing

_DIVERGED = "Make the branch that leads there the same on all ranks, for instance by broadcasting its condition."
_ABSENT = "Look at what that rank does there, for instance with `py-spy dump`."
_UNSEEN = "The cause is outside the recorded graphs: look at eager collectives, data loading and the network."


def hang(end: JobEnd, suspects: list[LastPlace]) -> Linked:
    others, difference = other_ranks(end, suspects), end.difference
    step = (others if not suspects or (suspects[0].state in ("exited", "starting") and others) else suspects)[0].step
    if end.on_device and not suspects:
        step = end.behind(end.unfinished)[0].step  # no device has got further
    waits = places_phrase(others, "wait", step)
    if suspects:
        text, fix = _who_is_stuck(end, suspects, waits, step), _ABSENT
    else:
        missing = end.analysis.trace.missing_ranks
        clue = f", and the log of {ranks(missing)} is missing" if missing else ""
        text, fix = f"the job hangs{at_step(step)}: {waits}{clue}", _UNSEEN
    idle = duration(max(place.idle_ns for place in end.unfinished))
    text = f"{text}; no progress for {idle}{' so far' * bool(end.running)}"
    if end.on_device and not (suspects or difference):
        text, fix = f"{text}{_why_no_one(end)}", FIND_THE_GPU
    finding = end_finding(end, "hang", "error", text, suspects, step, _DIVERGED if difference else fix)
    # Where the ranks hang in the very step in which they diverged, this finding tells the whole story.
    told = [difference] if difference and difference.step == step else []
    return Linked(finding, explains=told, follows_from=[difference, *groups_waited_on(end)])


def _why_no_one(end: JobEnd) -> str:
    behind = end.behind(end.unfinished)
    least = f"; {who(behind)} launched the least" if len(behind) < len(end.unfinished) else ""
    return f"{least}, but any host may only be waiting for its GPU, so the trace cannot tell which rank is at fault"


def _who_is_stuck(end: JobEnd, suspects: list[LastPlace], waits: str, step: int | None) -> str:
    when = "" if step is None else f"at step {step}, "
    who_and_where = listing([_where_it_is_stuck(group) for group in by_place(suspects)], most=3)
    meanwhile = f", while {waits}" if waits else ""
    difference, why = end.difference, ""
    if difference and (difference.step != step or suspects[0].index != difference.odd.start):
        why = f", because{at_step(difference.step)} {what_happened(difference)}"
    return f"{when}{who_and_where}{meanwhile}{why}"


def _where_it_is_stuck(group: list[LastPlace]) -> str:
    first = group[0]
    if first.state == "in" and first.graph:
        return f"{who(group)} entered {graph_phrase(first.graph)} and never returned"
    return f"{who(group)} {'exited' if first.state == 'exited' else 'stopped'} {first.where}"
