"""The details of a finding on the job's end: the ranks grouped by stack, and Flight Recorder's status."""

from __future__ import annotations

import re
from collections import defaultdict

from graphtrace.analyze.checks.job_end.ending import Ending
from graphtrace.analyze.checks.job_end.wording import grouped, host_place, longest, plain_place, who
from graphtrace.analyze.evidence.last_state.standing import Fate, Standing
from graphtrace.analyze.steps.table import StepPlace
from graphtrace.analyze.wording import with_notes

_MOST_FRAMES = 5
_MOST_STATUSES = 8
_GENERATED = re.compile(r"[/\\]c[a-z2-7]{51}\.py$")  # by Inductor


def details(end: Ending, about: list[Standing]) -> list[str]:
    return [*_stack_details(end, about), *_status_details(end)]


def _stack_details(end: Ending, about: list[Standing]) -> list[str]:
    """A line for the ranks of each stack, those that the finding is about first."""
    groups = grouped(
        end.every.values(), lambda each: (_place(each), each.fate is Fate.EXITED, plain_place(each), _path(each))
    )
    chosen = set(about)
    return [_detail(end, group) for group in sorted(groups, key=chosen.isdisjoint)]


def _detail(end: Ending, group: list[Standing]) -> str:
    first = group[0]
    step_place, place = _place(first)
    step = f" {step_place}" if step_place else ""
    if first.fate is Fate.EXITED and not first.calls and not first.stalled_stack:
        return f"{who(group)}: exited{step}"
    lasted = f" for {longest(group)}" if any(each.still_ns for each in group) else ""
    call = end.waits.calls.get(first.number)
    numbered = ""
    if call and call.table and not call.table.is_channel:
        how = "having launched " * _went_on(first)
        numbered = f", {how}collective {call.event.number} of process group {call.collective.group}"
    return f"{who(group)}{step}: {place}{lasted}{numbered}{_path(first)}"


def _went_on(standing: Standing) -> bool:
    return standing.on_device and any(call.only_launched for call in standing.blocked_in[:1])


def _place(standing: Standing) -> tuple[StepPlace | None, str]:
    if _went_on(standing):
        return standing.host_place, host_place(standing)
    return standing.place, plain_place(standing)


def _status_details(end: Ending) -> list[str]:
    """For the groups in which some rank's collectives had not all completed."""
    alike = defaultdict(list)
    for each in end.unfinished:
        for status in {(s.group, s.devices): s for s in reversed(each.last_statuses)}.values():
            alike[status.group, status.completed, status.enqueued].append(each)
    stalled = {group for group, completed, enqueued in alike if completed < enqueued}
    return [
        f"{who(standings)}: by Flight Recorder, {completed:,} of {enqueued:,} collectives of process group {group} "
        "had completed"
        for (group, completed, enqueued), standings in sorted(alike.items())
        if group in stalled
    ][:_MOST_STATUSES]


def _path(standing: Standing) -> str:
    """The user's frames, and the innermost one, whoever's it is."""
    frames = standing.stack.frames if standing.stack else ()
    shown = [frame for frame in frames[:-1] if not (frame.in_library or _GENERATED.search(frame.filename))][
        -_MOST_FRAMES:
    ] + list(frames[-1:])
    return f"; {' → '.join(with_notes(f.function or '?', str(f)) for f in shown)}" if len(shown) > 1 else ""
