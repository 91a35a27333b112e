"""Where a job stands."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks.job_end.wording import grouped, plain_place
from graphtrace.analyze.evidence.last_state.standing import Fate, Standing, standings
from graphtrace.analyze.steps.table import Steps
from graphtrace.watch.step_numbers import ShortenedGap, StepCounter

_RECENT_STEPS = 20
_ENDS = {Fate.EXITED: "exited", Fate.RAISED: "raised", Fate.INTERRUPTED: "interrupted", Fate.SILENT: "gone"}


@dataclass(frozen=True)
class Place:
    ranks: list[int]
    step: int | None
    place: str
    still_ns: int  # for how long they have stood there; 0 if they are moving


@dataclass(frozen=True)
class Status:
    state: str  # "waiting" for a job or its restart, "running" or "ended"
    script: str | None = None
    restart: int = 0
    world_size: int | None = None
    step: int | None = None
    step_ns: int | None = None  # the median of the latest steps
    places: list[Place] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def places_of(analysis: Analysis, gap: ShortenedGap) -> list[Place]:
    def step_of(standing: Standing) -> int | None:
        return gap.true_step(standing.place and standing.place.step)

    def phrase(standing: Standing) -> str:
        return _ENDS.get(standing.fate) or plain_place(standing)

    def still_ns(group: list[Standing]) -> int:
        longest = max(each.still_ns for each in group)
        return longest if longest >= thresholds.HANG_LEAST_NS and group[0].fate is Fate.RUNNING else 0

    return [
        Place([each.number for each in group], step_of(group[0]), phrase(group[0]), still_ns(group))
        for group in grouped(standings(analysis).values(), lambda each: (step_of(each), phrase(each)))
    ]


def moved_on(places: list[Place], moving: Set[int]) -> list[Place]:
    """Between two checks, all that is known of a rank that has gone on to other steps is that it works."""
    left = [replace(place, ranks=[number for number in place.ranks if number not in moving]) for place in places]
    return [place for place in (Place(sorted(moving), None, "at work", 0), *left) if place.ranks]


def pace_of(analysis: Analysis, gap: ShortenedGap, counter: StepCounter) -> tuple[int | None, int | None]:
    """The step that the first rank has reached, and the time that its steps take."""
    rank = next(iter(analysis.trace.ranks.values()))
    steps = analysis.steps[rank.number]
    if place := analysis.place_at_end(rank.number):
        counter.note(steps, gap.steps)
        return gap.true_step(place.step), _step_ns(steps)
    if not rank.gaps:
        return None, None
    steps, first = counter.latest_steps(rank)
    return None if first is None else first + len(steps) - 1, _step_ns(steps)


def _step_ns(steps: Steps) -> int | None:
    if not (len(steps) and steps.timed):
        return None
    times = steps.duration_ns[steps.whole & (steps.compile_ns == 0)][-_RECENT_STEPS:]
    return int(np.median(times)) if len(times) else None
