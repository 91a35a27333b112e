"""`died`, `died-in-graph` and `died-in-compile`: a process vanished, as after SIGKILL or SIGSEGV."""

from __future__ import annotations

from graphtrace.analyze import thresholds
from graphtrace.analyze.causes import FailedWaits
from graphtrace.analyze.check_results import Linked
from graphtrace.analyze.checks.job_end.ending import Ending
from graphtrace.analyze.checks.job_end.verdict import Verdict, end_finding
from graphtrace.analyze.checks.job_end.wording import (
    by_host_place,
    by_place,
    step_place,
    waiting_phrase,
    when,
    where,
    who,
)
from graphtrace.analyze.evidence.last_state.standing import Fate, Standing

_FIX = "Look for the signal in the launcher's output: SIGKILL often means out of memory, SIGSEGV a faulty kernel."


def died(end: Ending) -> Verdict | None:
    """It vanished while others lived on, or its loss made their wait fail."""
    silent = [each for each in end.unfinished if each.fate is Fate.SILENT and not each.has_failed_call]
    is_found_gone = [each for each in silent if each.process.running is False and end.running]
    if dead := [each for each in silent if end.fell_silent(each) and not each.is_launching] or is_found_gone:
        return _died(end, dead)
    first = end.first_failed
    if first is None or end.timed_out or any(each.fate is Fate.INTERRUPTED for each in end.unfinished):
        return None
    # The launcher ends the others a moment later, so only a peer that was not seen since can have been the first.
    table = first.calls[0].table if first.calls else None
    peers = set(table.members if table else [*end.every, *end.unseen])
    suspects = [each for each in end.numbered(peers) if end.may_have_died_first(each)]
    suspects = [each for each in suspects if not each.blocked_in] or suspects
    if not suspects or any(each.is_launching for each in suspects) or not peers.isdisjoint(end.unseen):
        return None
    return _died(end, suspects) if len(suspects) == 1 else _one_died(end, suspects)


def died_at_work(end: Ending) -> Verdict | None:
    """With no rank that lived on, a kill from outside looks the same. It seldom hits a compile, though."""
    silent = [each for each in end.unfinished if each.fate is Fate.SILENT and not each.blocked_in]
    silent = [each for each in silent if not each.is_launching]
    in_a_graph = [each for each in silent if end.is_alone and each.inside and each.inside.graph]
    dead = [each for each in silent if each.compiling] or in_a_graph
    if left_behind := [each for each in silent if each.number in end.waits.holding_up and _overran(end, each)]:
        return _died(end, left_behind)
    return _died(end, dead, blames=len(dead) == len(end.unfinished)) if dead else None


def _overran(end: Ending, standing: Standing) -> bool:
    """It is in a graph, and showed no life while another lived on for far longer than that graph ever took."""
    timeline, row = standing.rank.timeline, standing.inside_row
    if row is None or timeline[row].graph is None:
        return False
    # The first call loads kernels, and so says nothing of the later ones.
    earlier = timeline.duration_ns[:row][timeline.site_index[:row] == timeline.site_index[row]][1:]
    slack = 0 if len({each.process.host for each in end.unfinished}) == 1 else thresholds.CLOCK_ERROR_NS
    return len(earlier) > 0 and bool(end.silence_ns(standing) > thresholds.HANG_SLOWEST_STEPS * earlier.max() + slack)


def _died(end: Ending, dead: list[Standing], *, blames: bool = True) -> Verdict:
    first = dead[0]
    kind = "died-in-compile" if first.compiling else "died-in-graph" if first.inside and first.inside.graph else "died"
    verb, place = "died" if blames else "ended", step_place(end, dead)
    told = by_place(dead, lambda group: f"{who(group)} {verb} {where(group[0])}")
    if first.on_device and not first.compiling:
        told, place = by_host_place(dead, verb), first.host_place
    text = f"{f'{place}, ' if place else ''}{told}{waiting_phrase(end, dead)}"
    return Verdict(Linked(end_finding(end, kind, text, dead, _FIX, blames=blames, place=place), [FailedWaits()]), dead)


def _one_died(end: Ending, suspects: list[Standing]) -> Verdict:
    text = f"{when(end, suspects)}one of {who(suspects)} died, and the rest of them ended too soon after to tell which"
    return Verdict(Linked(end_finding(end, "died", text, suspects, _FIX, blames=False), [FailedWaits()]), suspects)
