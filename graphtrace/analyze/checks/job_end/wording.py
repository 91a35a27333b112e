"""The phrases for where ranks stood, and for whom they waited."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from graphtrace._text import duration, ranks
from graphtrace.analyze.checks.job_end.compile_wording import against_the_others, compile_name, phase_phrase
from graphtrace.analyze.checks.job_end.ending import Ending
from graphtrace.analyze.evidence.last_state.standing import Standing
from graphtrace.analyze.steps.table import StepPlace
from graphtrace.analyze.wording import graph_phrase, listing, with_notes
from graphtrace.model import Event, Frame

_MOST_PLACES = 3
_EVENTS = {"loader": "a loader's fetch", "optimizer": "an optimizer's step"}


def step_place(end: Ending, about: list[Standing]) -> StepPlace | None:
    """A gap, or a first compile, can leave a rank's step unknown. Those that wait for it are then the best guide."""
    guides = [about[0], *(end.waiting_for(about) if about[0].rank.gaps or about[0].compiling else ())]
    return next((each.place for each in guides if each.place), None)


def when(end: Ending, about: list[Standing]) -> str:
    """Such as "at step 7, "; empty if unknown."""
    place = step_place(end, about)
    return f"{place}, " if place else ""


def who(standings: Iterable[Standing]) -> str:
    return ranks(each.number for each in standings)


def verb(standings: list[Standing], for_one: str, for_several: str) -> str:
    return f"{who(standings)} {for_one if len(standings) == 1 else for_several}"


def longest(standings: Iterable[Standing]) -> str:
    return duration(max(each.still_ns for each in standings))


def grouped(standings: Iterable[Standing], key: Callable[[Standing], Hashable]) -> list[list[Standing]]:
    """Most ranks first."""
    groups = defaultdict(list)
    for each in standings:
        groups[key(each)].append(each)
    return sorted(groups.values(), key=len, reverse=True)


def by_place(
    standings: Iterable[Standing],
    phrase: Callable[[list[Standing]], str],
    place: Callable[[Standing], str] | None = None,
) -> str:
    groups = grouped(standings, place or plain_place)
    if len(groups) <= _MOST_PLACES:
        return listing([phrase(group) for group in groups])
    rest = [each for group in groups[_MOST_PLACES - 1 :] for each in group]
    return listing([*map(phrase, groups[: _MOST_PLACES - 1]), f"{who(rest)} elsewhere"])


def waiting_phrase(end: Ending, culprits: list[Standing]) -> str:
    """Such as "; ranks 0, 2 wait for it in all_reduce, from backward (train.py:61)". Empty if none does."""
    numbers, them = {each.number for each in culprits}, "it" if len(culprits) == 1 else "them"
    waiting = end.waiting_for(culprits)
    direct = [each for each in waiting if not numbers.isdisjoint(end.waits.awaited[each.number])]
    further = [each for each in waiting if numbers.isdisjoint(end.waits.awaited[each.number])]
    text = by_place(direct, lambda group: f"{verb(group, 'waits', 'wait')} for {them} {where(group[0])}")
    in_turn = f", and {verb(further, 'waits', 'wait')} in turn" if further else ""
    if len(grouped(further, plain_place)) == 1:
        in_turn += f" {where(further[0])}"
    return f"; {text}{in_turn}" if direct else ""


def where(standing: Standing) -> str:
    """Such as "in Tokens.__getitem__ (data.py:42)". Only this reads a compile's phases, which takes time."""
    return plain_place(standing) + (phase_phrase(standing.compiling) if standing.compiling else "")


def has_been(group: list[Standing]) -> str:
    place, has = where(group[0]), verb(group, "has", "have")
    if place.startswith(("after ", "before ")) or _has_moved(group[0]):
        return f"{has} recorded no event for {longest(group)}, last seen {place}"
    return f"{has} been {place} for {longest(group)}"


def _has_moved(standing: Standing) -> bool:
    """Whether it was in another function in the later half of that time, as a rank is that works in plain Python."""
    if standing.inside or standing.compiling or standing.location is None:
        return False
    samples, half = standing.rank.samples, standing.until_ns - standing.still_ns // 2
    seen = [
        stack.location
        for stack in standing.rank.stacks
        if stack.time_ns > half and standing.stack and stack.thread == standing.stack.thread
    ]
    seen += [sample.location for sample in samples.take((samples.start_ns > half).nonzero()[0])]
    return any(frame and frame.function != standing.location.function for frame in seen)


def compile_clause(end: Ending, standings: list[Standing], code: bool) -> str:
    compiling = [each for each in standings if each.compiling]
    if not compiling or compiling[0].compiling is None:
        return ""
    others = [each.rank for each in end.every.values() if not each.compiling]
    return against_the_others(compiling[0].compiling, who(compiling), others, code)


def frame_phrase(frame: Frame, called: str | None = None) -> str:
    name = called if frame.function == "<module>" else frame.function
    return f"in {name} ({frame})" if name else f"at {frame}"


def plain_place(standing: Standing) -> str:
    is_in_a_call = standing.blocked_in and not (standing.is_lost or standing.compiling)
    return f"in {standing.blocked_in[0].phrase}" if is_in_a_call else host_place(standing)


def by_host_place(standings: Iterable[Standing], what_they_did: str) -> str:
    """A host goes on past the collective in which its device waits."""
    return by_place(standings, lambda group: f"{who(group)} {what_they_did} {host_place(group[0])}", host_place)


def host_place(standing: Standing) -> str:
    if standing.is_lost:
        return "after its record had stopped"
    if standing.compiling:
        return f"in {compile_name(standing.compiling)}"
    inside, stack = standing.inside, standing.stack
    if stack and stack.location and not (inside and (inside.graph or inside.location == stack.location)):
        return frame_phrase(stack.location, stack.called)
    if inside:
        return f"in {_event_phrase(inside)}"
    timeline = standing.rank.timeline
    rows = timeline.rows_of("graph", "collective", "loader", "optimizer")
    return f"after {_event_phrase(timeline[int(rows[-1])])}" if len(rows) else "before any graph ran"


def _event_phrase(event: Event) -> str:
    if event.graph:
        return graph_phrase(event.graph)
    return with_notes(_EVENTS.get(event.kind, event.name), str(event.location or ""))
