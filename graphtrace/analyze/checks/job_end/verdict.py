"""What all findings on the job's end have in common: the blame, the step and the spot."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from graphtrace.analyze.check_results import Linked
from graphtrace.analyze.checks.job_end.details import details
from graphtrace.analyze.checks.job_end.ending import Ending
from graphtrace.analyze.checks.job_end.wording import step_place
from graphtrace.analyze.evidence.last_state.standing import Standing
from graphtrace.analyze.finding import Finding, Spot, spot_at
from graphtrace.analyze.steps.table import StepPlace
from graphtrace.analyze.wording import functions_of, sentence
from graphtrace.model import Graph


@dataclass
class Verdict:
    finding: Linked
    about: list[Standing]  # whose end it tells, so that the aftermath need not
    doubt: str | None = None  # why hangs could not be judged


def end_finding(
    end: Ending,
    kind: str,
    text: str,
    about: list[Standing],
    fix: str | None = None,
    *,
    blames: bool = True,
    place: StepPlace | None = None,
) -> Finding:
    """The first of `about` gives the spot and, unless `place` does, the step."""
    first, place = about[0], place or step_place(end, about)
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
        details(end, about),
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
