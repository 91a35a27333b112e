"""`crashed`: an exception, or another rank's early exit, ended the job. If a graph threw it, the kind is `raised`."""

from __future__ import annotations

from graphtrace._text import ranks
from graphtrace.analyze import thresholds
from graphtrace.analyze.causes import FailedWaits, UncaughtException
from graphtrace.analyze.check_results import Linked
from graphtrace.analyze.checks.job_end.ending import Ending
from graphtrace.analyze.checks.job_end.verdict import Verdict, end_finding
from graphtrace.analyze.checks.job_end.wording import (
    frame_phrase,
    grouped,
    longest,
    waiting_phrase,
    when,
    where,
    who,
)
from graphtrace.analyze.evidence.last_state.standing import Fate, Standing
from graphtrace.analyze.finding import with_and_without_code
from graphtrace.analyze.quoting import shorten
from graphtrace.analyze.wording import listing, with_reason

_TRACEBACK = "The whole traceback is in that rank's stderr."
_UNEVEN = "Find out why it left: it may have had fewer batches, or have caught an error, which its stderr would show."


def crashed(end: Ending) -> Verdict | None:
    """An exception of a rank's own, not one with which a wait for others ended."""
    raised = [each for each in end.unfinished if each.fate is Fate.RAISED and not each.wait_error]
    own = [each for each in raised if not each.has_failed_call and not _was_woken(end, each)]
    return _raised(end, own) if own else None


def _was_woken(end: Ending, standing: Standing) -> bool:
    """It stood at that line until others had timed out, so its exception is a handler's answer to the launcher."""
    return end.timed_out and standing.stalled_stack is not None and end.silence_ns(standing) <= 0


def lost_a_peer(end: Ending) -> Verdict | None:
    """Waits failed, and nothing in the trace says why."""
    raised = [each for each in end.unfinished if each.fate is Fate.RAISED]
    if refused := [each for each in raised if not each.wait_error]:
        return _raised(end, refused)
    interrupted = any(each.fate is Fate.INTERRUPTED for each in end.unfinished)
    failed = [each for each in end.unfinished if each.has_failed_call or each.wait_error]
    if not failed or interrupted or (end.running and not raised):
        return None
    clue = f"; the trace does not say how {ranks(end.unseen)} ended" if end.unseen else ""
    verdict = _raised(end, failed, clue, blames=False)
    verdict.doubt = "a wait failed, and the trace does not say whom it was for"
    return verdict


def _raised(end: Ending, raised: list[Standing], clue: str = "", *, blames: bool = True) -> Verdict:
    groups = grouped(raised, lambda each: (each.process.error, each.process.error_location))
    first, about = groups[0][0], [each for group in groups for each in group]
    kind = "raised" if first.inside and first.inside.graph and not first.compiling else "crashed"

    def text(code: bool) -> str:
        told = listing([f"{who(group)} raised {_what_and_where(group[0])}" for group in groups], most=3)
        first_paragraph = (first.process.error_message or "").strip().partition("\n\n")[0]
        return with_reason(when(end, about) + told + clue, shorten(first_paragraph, 240) * code)

    finding = with_and_without_code(lambda code: end_finding(end, kind, text(code), about, _TRACEBACK, blames=blames))
    reasons = [UncaughtException(each.number) for each in raised]
    return Verdict(Linked(finding, [FailedWaits()], reasons), about)


def _what_and_where(standing: Standing) -> str:
    error, location, inside = standing.process.error or "an exception", standing.process.error_location, standing.inside
    if location is None or standing.compiling or standing.blocked_in:
        return f"{error} {where(standing)}"
    if inside and inside.graph:
        return f"{error} {where(standing)}, at {location}"
    return f"{error} {frame_phrase(location)}"


def left_early(end: Ending) -> Verdict | None:
    """A rank exited in good order while others still needed it. With gloo they fail at once; else they hang."""
    gone = [each for each in end.numbered(end.waits.holding_up) if each.fate is Fate.EXITED]
    if not gone or any(each.fate is Fate.SILENT and end.fell_silent(each) for each in end.unfinished):
        return None
    waiting = end.waiting_for(gone)
    hangs = not end.lost_a_peer and any(each.still_ns >= thresholds.HANG_LEAST_NS for each in waiting)
    text = f"{when(end, gone)}{who(gone)} exited{waiting_phrase(end, gone)}"
    text += f"; no progress for {longest(waiting)}" if hangs else ""
    finding = end_finding(end, "hang" if hangs else "collective-mismatch", text, gone, _UNEVEN)
    ended_early = [each for each in end.analysis.differences if not each.rejoined]
    return Verdict(Linked(finding, [FailedWaits(), *ended_early]), gone)
