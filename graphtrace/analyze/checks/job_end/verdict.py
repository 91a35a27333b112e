"""What all findings on the job's end have in common: the blame, the step, and the ranks grouped by stack."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np

from graphtrace.analyze.check_results import Linked
from graphtrace.analyze.checks.job_end.ending import Ending
from graphtrace.analyze.checks.job_end.wording import grouped, longest, plain_place, step_place, who
from graphtrace.analyze.evidence.last_state.standing import Fate, Standing
from graphtrace.analyze.finding import Finding, Spot, spot_at
from graphtrace.analyze.wording import functions_of, sentence, with_notes
from graphtrace.model import Graph

_MOST_FRAMES = 5
_GENERATED = re.compile(r"[/\\]c[a-z2-7]{51}\.py$")  # by Inductor


@dataclass
class Verdict:
    finding: Linked
    about: list[Standing]  # whose end it tells, so that the aftermath need not
    doubt: str | None = None  # why hangs could not be judged


def end_finding(
    end: Ending, kind: str, text: str, about: list[Standing], fix: str | None = None, *, blames: bool = True
) -> Finding:
    """The first of `about` gives the step and the spot."""
    first, place = about[0], step_place(end, about)
    spot = _spot(first)
    involved = [*about, *end.unfinished]
    things = ((each.compiling and each.compiling.entry) or _graph(each) for each in involved)
    own = (
        each.location.function for each in about if blames and each.location and not (_graph(each) or each.compiling)
    )
    named = [name for name in own if name and name != "<module>"]
    return Finding(
        kind,
        {"killed": "warning", "running": "info"}.get(kind, "error"),
        sentence(text),
        sorted(each.number for each in about) if blames else [],
        place.step if place else None,
        spot.index,
        list(dict.fromkeys([*named, *functions_of(filter(None, things))])),
        _details(end, about),
        fix,
        spot,
    )


def _graph(standing: Standing) -> Graph | None:
    return standing.inside.graph if standing.inside else None


def _spot(standing: Standing) -> Spot:
    rank, entry = standing.rank, standing.compiling.entry if standing.compiling else None
    row = standing.inside_row if _graph(standing) else None
    spot = spot_at(
        rank, len(rank.executions) if row is None else int(rank.timeline.executions_before(np.array([row]))[0])
    )
    if entry:
        return Spot(rank.number, spot.index, compile=rank.compiles.index(entry), at_end=True)
    if standing.blocked_in:
        return replace(spot, row=standing.blocked_in[0].row, at_end=True)
    if row is not None:
        return replace(spot, at_end=True)
    return Spot(rank.number, spot.index, row=standing.inside_row, at_end=True)


def _details(end: Ending, about: list[Standing]) -> list[str]:
    """A line for the ranks of each stack, those that the finding is about first."""
    groups = grouped(
        end.every.values(), lambda each: (each.place, each.fate is Fate.EXITED, plain_place(each), _path(each))
    )
    chosen = set(about)
    return [_detail(end, group) for group in sorted(groups, key=chosen.isdisjoint)]


def _detail(end: Ending, group: list[Standing]) -> str:
    first = group[0]
    step = f" {first.place}" if first.place else ""
    if first.fate is Fate.EXITED and not first.calls and not first.stalled_stack:
        return f"{who(group)}: exited{step}"
    lasted = f" for {longest(group)}" if any(each.still_ns for each in group) else ""
    call = end.waits.calls.get(first.number)
    numbered = ""
    if call and call.table and not call.table.is_channel:
        numbered = f", collective {call.event.number} of process group {call.collective.group}"
    return f"{who(group)}{step}: {plain_place(first)}{lasted}{numbered}{_path(first)}"


def _path(standing: Standing) -> str:
    """The user's frames, and the innermost one, whoever's it is."""
    frames = standing.stack.frames if standing.stack else ()
    shown = [frame for frame in frames[:-1] if not (frame.in_library or _GENERATED.search(frame.filename))][
        -_MOST_FRAMES:
    ] + list(frames[-1:])
    return f"; {' → '.join(with_notes(f.function or '?', str(f)) for f in shown)}" if len(shown) > 1 else ""
