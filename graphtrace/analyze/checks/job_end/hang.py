"""`hang`: ranks wait for one that stands still, or for each other."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable

from graphtrace._text import duration, ranks
from graphtrace.analyze import thresholds
from graphtrace.analyze.causes import FailedWaits, UnmatchedCollectives
from graphtrace.analyze.check_results import Linked
from graphtrace.analyze.checks.job_end.device_wording import OR_ITS_GPU
from graphtrace.analyze.checks.job_end.ending import Ending
from graphtrace.analyze.checks.job_end.pauses import awaits_a_request, has_work_in_hand, patience_ns
from graphtrace.analyze.checks.job_end.verdict import Verdict, end_finding
from graphtrace.analyze.checks.job_end.wording import (
    by_place,
    compile_clause,
    has_been,
    longest,
    step_place,
    verb,
    waiting_phrase,
    when,
    where,
    who,
)
from graphtrace.analyze.collectives.table import State
from graphtrace.analyze.evidence.conflicts import numbers_of
from graphtrace.analyze.evidence.last_state.standing import Fate, Standing
from graphtrace.analyze.evidence.unmatched_collectives import difference_behind
from graphtrace.analyze.finding import with_and_without_code
from graphtrace.analyze.steps.table import StepPlace

_DIVERGED = "Make the branch that leads there the same on all ranks, for instance by broadcasting its condition."
_COMPILES = "Let all ranks compile alike: give them equal caches and shapes, or turn off collectives inside compiles."
_UNLIKE = "Compare the ranks' compiler settings and inputs: all must compile the same collectives into a graph."
_STUCK = "Find what that line waits for. The ranks that wait in collectives are not at fault."
_SLOW = "If that work is meant to take so long, raise the process group's timeout."
_FROZEN = "Look at that process with `py-spy dump --native`, and at its host."
_UNSEEN = "Look at the ranks that the trace lacks, and at the network."


def conflict_hangs(end: Ending) -> Verdict | None:
    """The ranks are in calls that cannot go together."""
    conflict = end.conflict
    if conflict is None or not conflict.hangs:
        return None
    involved = end.numbered(numbers_of(conflict.calls))
    odd = end.numbered(conflict.blamed)
    others = [each for each in end.waiting if each not in odd]
    waits = by_place(others, lambda group: f"{verb(group, 'waits', 'wait')} {where(group[0])}")
    stood = f"; no progress for {longest(involved)}{' so far' * bool(end.running)}"
    about = odd or end.numbered(numbers_of(conflict.sides[0])) or involved

    def text(code: bool) -> str:
        told = f"{by_place(odd, _entered)}, while {waits}" if odd and others else by_place(odd, _entered)
        told = told or f"the ranks wait for each other: {waits}"
        why = f"; {conflict.unlike}" if conflict.unlike else compile_clause(end, involved, code)
        return f"{when(end, about)}{told}{stood}{why}"

    fix = _COMPILES if any(each.compiling for each in involved) else _UNLIKE if conflict.unlike else _DIVERGED
    difference = difference_behind(end.analysis, conflict)
    return hang_verdict(end, text, about, fix, blames=bool(odd), explains=[conflict], follows_from=[difference])


def _entered(group: list[Standing]) -> str:
    first = group[0]
    if first.compiling and first.blocked_in:
        return f"{verb(group, 'is', 'are')} stuck {where(first)}, waiting in {first.blocked_in[0].what}"
    if first.blocked_in:
        return f"{who(group)} entered {first.blocked_in[0].phrase} and never returned"
    return f"{who(group)} went on, and stopped {where(first)}"


def stuck_while_awaited(end: Ending) -> Verdict | None:
    """Of the ranks that others wait for and that wait for no one, those that stand still."""
    awaited = [each for each in end.numbered(end.waits.holding_up) if not _is_gone(end, each)]
    awaited = [each for each in awaited if not end.may_wait_for_its_device(each)]
    stuck = [each for each in awaited if _is_overdue(end, each)]
    # A rank that waits unrecorded, as in new_group() or at a store, is most likely held up too.
    stuck = [each for each in stuck if not _in_distributed_code(each)] or stuck
    if not stuck and end.timed_out and not any(_is_gone(end, each) for each in end.numbered(end.waits.holding_up)):
        # The wait that failed first says whom it was for. Others may only have been about to arrive.
        first = end.first_failed
        return _too_slow(end, [each for each in awaited if first in end.waiting_for([each])])
    return _stuck(end, stuck) if stuck else None


def _is_gone(end: Ending, standing: Standing) -> bool:
    """Gloo tells a process's peers at once that it has ended. So if they were not told, it has not."""
    calls = [end.waits.calls[each.number] for each in end.waiting_for([standing])]
    would_be_told = not any(call.only_launched for call in calls)
    if standing.fate in (Fate.EXITED, Fate.RAISED):
        return not (end.timed_out and would_be_told)
    if end.lost_a_peer:
        return end.may_have_died_first(standing)
    return standing.process.running is False and bool(end.running)


def _is_overdue(end: Ending, standing: Standing) -> bool:
    waiting = end.waiting_for([standing])
    stood = end.stood_ns(standing)
    # A blocked launch does not tell how long it has lasted.
    waited = max(stood if each.is_launching else each.still_ns for each in waiting)
    if end.timed_out:
        return stood >= min(waited / 2, end.usual_pause_ns)
    is_idle = awaits_a_request(end, standing) and not end.fell_silent(standing)
    return min(stood, waited) >= patience_ns(end, standing, waiting) and not is_idle


def _in_distributed_code(standing: Standing) -> bool:
    frames = standing.stack.frames if standing.stack else ()
    return any(frame.in_torch and frame.filename.endswith(("c10d.py", "rendezvous.py")) for frame in frames[-1:])


def stuck_alone(end: Ending) -> Verdict | None:
    """No rank is known to wait for them, but they have stopped in the middle of their work."""
    if end.lost_a_peer or (end.waits.holding_up and not end.timed_out):
        return None
    free = [each for each in end.unfinished if not each.calls and each.fate is not Fate.RAISED]
    free = [each for each in free if not end.may_wait_for_its_device(each)]
    stuck = [each for each in free if not _in_distributed_code(each) and _has_stopped(end, each)]
    # Ranks that all stand in one line of their own, as at a read from a device, wait for something that is not seen.
    is_everyone = not end.is_alone and len(stuck) == len(end.unfinished) and not any(each.inside for each in stuck)
    return _stuck(end, stuck, blames=not is_everyone) if stuck else None


def _has_stopped(end: Ending, standing: Standing) -> bool:
    patience = patience_ns(end, standing, [])
    if standing.process.running and end.fell_silent(standing):
        least = 0 if end.analysis.watching else thresholds.HANG_WHILE_RUNNING_NS
        return end.silence_ns(standing) >= max(patience, least)
    return standing.still_ns >= patience and has_work_in_hand(standing)


def waits_in_vain(end: Ending) -> Verdict | None:
    """All that they wait for has entered, or is not in the trace."""
    if end.lost_a_peer or (end.waits.holding_up and not end.timed_out):
        return None
    if not end.timed_out and all(map(end.may_wait_for_its_device, end.waiting)):
        return None
    patience = 0 if end.timed_out else patience_ns(end, None, end.waiting)
    if not any(each.still_ns >= patience for each in end.waiting):
        return None
    calls = [end.waits.calls[each.number] for each in end.waiting]
    if not end.timed_out and any(each.still_ns < patience for each in end.unfinished if not each.calls):
        return None
    waits = by_place(end.waiting, lambda group: f"{verb(group, 'has', 'have')} waited {where(group[0])}")
    if all(call.state is State.OPEN for call in calls):
        clue = ", though every member has entered it"
    else:
        clue = f"; the trace does not say where {ranks(end.unseen)} stood" if end.unseen else ""
    text = f"{when(end, end.waiting)}{waits} for {longest(end.waiting)}{clue}"
    groups = {UnmatchedCollectives(call.collective.group or "") for call in calls}
    return hang_verdict(end, lambda _: text, end.waiting, _UNSEEN, blames=False, follows_from=groups)


def _stuck(end: Ending, stuck: list[Standing], *, blames: bool = True) -> Verdict:
    frozen = [each for each in stuck if end.fell_silent(each)]
    alive = [each for each in stuck if each not in frozen]
    parts = by_place(alive, has_been), by_place(frozen, lambda group: _frozen(end, group))

    def text(code: bool) -> str:
        told = " and ".join(filter(None, parts))
        return f"{when(end, stuck)}{told}{waiting_phrase(end, stuck)}{compile_clause(end, stuck, code)}"

    fix = _FROZEN if frozen else _SLOW if stuck[0].compiling else _STUCK if end.waiting else None
    if any(each.on_device and not (each.is_fetching or each.compiling) for each in alive):
        fix = f"{fix or ''} {OR_ITS_GPU}".strip()
    return hang_verdict(end, text, stuck, fix, blames=blames)


def _frozen(end: Ending, group: list[Standing]) -> str:
    """From the trace alone, a frozen process and a dead one look the same."""
    calls = [end.waits.calls[each.number] for each in end.waiting_for(group)]
    if all(each.is_launching for each in group):
        dead = "" if all(each.process.running for each in group) else ", or it is dead"
        meaning = f"its GPU takes no more launches{dead}"
    elif all(each.process.running for each in group):
        meaning = "its process exists, so it is frozen, as by a call that holds the GIL"
    elif calls and not any(call.only_launched for call in calls):
        meaning = "its connections stayed open, so it is frozen, as by a call that holds the GIL, or cut off"
    else:
        meaning = "it is frozen or dead"
    silence = duration(max(map(end.silence_ns, group)))
    return f"{verb(group, 'has', 'have')} shown no sign of life for {silence}, last seen {where(group[0])} ({meaning})"


def _too_slow(end: Ending, busy: list[Standing]) -> Verdict | None:
    if not busy:
        return None
    at_work = by_place(busy, lambda group: f"{verb(group, 'was', 'were')} still at work {where(group[0])}")
    text = (
        f"{when(end, busy)}{at_work}{waiting_phrase(end, busy)}, and timed out after {longest(end.waiting_for(busy))}"
    )
    return hang_verdict(end, lambda code: text + compile_clause(end, busy, code), busy, _SLOW)


def hang_verdict(
    end: Ending,
    text: Callable[[bool], str],
    about: list[Standing],
    fix: str | None,
    *,
    blames: bool = True,
    explains: Iterable[Hashable] = (),
    follows_from: Iterable[Hashable] = (),
    place: StepPlace | None = None,
) -> Verdict:
    place = place or step_place(end, about)
    finding = with_and_without_code(
        lambda code: end_finding(end, "hang", text(code), about, fix, blames=blames, place=place)
    )
    # Where the orders part in the very step of the hang, this finding tells the whole story.
    differences = [each for each in end.analysis.differences if not each.one_sided and each.step is not None]
    parted = [each for each in differences if place and (each.step or 0) >= place.step]
    return Verdict(Linked(finding, [FailedWaits(), *explains, *parted], list(follows_from)), about=[])
