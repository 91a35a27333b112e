"""`hang` on GPUs, where all ranks stand still and none is known to be stuck on its host.

A host that waits for its GPU can stand at any line, before or behind the others, so its place blames no one.
"""

from __future__ import annotations

from graphtrace._text import duration, ranks
from graphtrace.analyze.causes import UnmatchedCollectives
from graphtrace.analyze.checks.job_end.device_wording import FIND_THE_GPU, WEDGED
from graphtrace.analyze.checks.job_end.ending import Ending
from graphtrace.analyze.checks.job_end.hang import hang_verdict
from graphtrace.analyze.checks.job_end.pauses import awaits_a_request, has_work_in_hand, patience_ns
from graphtrace.analyze.checks.job_end.verdict import Verdict
from graphtrace.analyze.checks.job_end.wording import by_host_place, verb, who
from graphtrace.analyze.evidence.last_state.pending_calls import PendingCall
from graphtrace.analyze.evidence.last_state.standing import Standing
from graphtrace.analyze.steps.table import StepPlace


def stalled_on_a_device(end: Ending) -> Verdict | None:
    held = [each for each in end.unfinished if end.may_wait_for_its_device(each) or each.is_launching]
    if not held or end.is_alone or end.lost_a_peer or not (end.timed_out or _all_stand_still(end)):
        return None
    stood = f"no progress for {duration(max(map(end.stood_ns, end.unfinished)))}{' so far' * bool(end.running)}"
    if late := _never_reached(end, held):
        call = _open_call(end, late[0])
        gpus = "the GPU of {} has" if len(late) == 1 else "the GPUs of {} have"
        begun = [each for each in held if end.queues[each.number].has_started and _is_in(end, each, call)]
        text = f"{gpus.format(who(late))} not reached {call.phrase}, in which {verb(begun, 'waits', 'wait')}; {stood}"
        return _verdict(end, text, late, WEDGED, call)
    if calls := [_open_call(end, each) for each in held if end.queues[each.number].is_held_by_a_device]:
        # The others wait in later calls for a member of the one that is the oldest on all its members.
        distinct = {_key(call): call for call in reversed(calls)}.values()
        call = min(distinct, key=lambda call: not all(_may_be_in(end, each, call) for each in _members(end, call)))
        members = ranks(call.table.members) if call.table else "its members"
        text = f"{call.phrase} has not completed, though {members} launched it; {stood}"
        return _verdict(end, f"{text}, and the trace cannot tell whose GPU or link is at fault", held, None, call)
    if not _has_work_in_hand(end, held):
        return None
    text = f"{by_host_place(end.unfinished, 'stopped')}; {stood}"
    if behind := end.numbered(end.waits.holding_up):
        text += f"; {verb(behind, 'has', 'have')} launched the least, but may only be waiting for a GPU"
    return _verdict(end, f"{text}, and the trace cannot tell which rank is at fault", behind or held, None, None)


def _all_stand_still(end: Ending) -> bool:
    return all(end.stood_ns(each) >= patience_ns(end, each, end.waiting_for([each])) for each in end.unfinished)


def _has_work_in_hand(end: Ending, held: list[Standing]) -> bool:
    if awaited := end.numbered(end.waits.holding_up):
        return not all(awaits_a_request(end, each) for each in awaited)
    return any(map(has_work_in_hand, held))


def _never_reached(end: Ending, held: list[Standing]) -> list[Standing]:
    """All that their devices launched before has completed, and another member's device waits in the call."""
    begun = {_key(_open_call(end, each)) for each in held if end.queues[each.number].has_started}
    late = [each for each in held if end.queues[each.number].has_started is False]
    return [each for each in late if _key(_open_call(end, each)) in begun]


def _open_call(end: Ending, standing: Standing) -> PendingCall:
    call = end.queues[standing.number].open_call
    assert call
    return call


def _key(call: PendingCall) -> tuple[str | None, int | None]:
    return call.collective.group, call.event.number


def _members(end: Ending, call: PendingCall) -> list[Standing]:
    return end.numbered(call.table.members if call.table else ())


def _is_in(end: Ending, standing: Standing, call: PendingCall) -> bool:
    return _key(_open_call(end, standing)) == _key(call)


def _may_be_in(end: Ending, standing: Standing, call: PendingCall) -> bool:
    queue = end.queues.get(standing.number)
    return queue is None or queue.open_call is None or _is_in(end, standing, call)


def _verdict(end: Ending, text: str, about: list[Standing], fix: str | None, call: PendingCall | None) -> Verdict:
    """Only a verdict with a fix of its own blames. The step is the device's, where that is known."""
    place: StepPlace | None = end.analysis.place_of_row(call.rank.number, call.row) if call else about[0].place
    groups = {UnmatchedCollectives(each.collective.group or "") for each in end.waits.calls.values()}
    told = f"{place}, {text}" if place else text
    return hang_verdict(
        end, lambda _: told, about, fix or FIND_THE_GPU, blames=fix is not None, follows_from=groups, place=place
    )
