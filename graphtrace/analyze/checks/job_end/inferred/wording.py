"""What all findings on the job's end have in common."""

from __future__ import annotations

from graphtrace._text import duration, ranks
from graphtrace.analyze.causes import UnmatchedCollectives
from graphtrace.analyze.checks.job_end.inferred.last_places import LastPlace, by_place
from graphtrace.analyze.checks.job_end.inferred.verdict import JobEnd
from graphtrace.analyze.finding import Finding, Spot
from graphtrace.analyze.graphs.collective_calls import calls_by_group
from graphtrace.analyze.wording import at_step, functions_of, listing, sentence


def end_finding(
    end: JobEnd, kind: str, severity: str, text: str, blamed: list[LastPlace], step: int | None, fix: str | None = None
) -> Finding:
    first = (blamed or end.unfinished)[0]
    if first.compile:
        spot = Spot(first.rank.number, first.index, compile=first.rank.compiles.index(first.compile), at_end=True)
    else:
        spot = Spot(first.rank.number, first.index, first.graph.name if first.graph else None, at_end=True)
    return Finding(
        kind,
        severity,
        sentence(text),
        sorted(place.rank.number for place in blamed),
        step,
        first.index,
        functions_of(filter(None, (place.compile or place.graph for place in [*blamed, *end.unfinished]))),
        [_detail(group) for group in by_place(end.places)],
        fix,
        spot,
    )


def who(places: list[LastPlace]) -> str:
    return ranks(place.rank.number for place in places)


def other_ranks(end: JobEnd, places: list[LastPlace]) -> list[LastPlace]:
    return sorted(set(end.unfinished) - set(places), key=lambda place: place.rank.number)


def who_ended_where(end: JobEnd, places: list[LastPlace], verb: str) -> str:
    step, others = places[0].step, other_ranks(end, places)
    rest = f"; {places_phrase(others, 'stopped', step)}" if others else ""
    return f"{places_phrase(places, verb, step)}{at_step(step)}{rest}"


def places_phrase(places: list[LastPlace], verb: str, step: int | None) -> str:
    parts = []
    for group in by_place(places):
        said = "waits" if verb == "wait" and len(group) == 1 else verb
        own_step = "" if group[0].step in (step, None) else f" in step {group[0].step}"
        parts.append(f"{who(group)} {said} {group[0].where}{own_step}")
    return listing(parts, most=3)


def _detail(group: list[LastPlace]) -> str:
    first = group[0]
    if first.state == "exited":
        return f"{who(group)}: exited normally {first.where}{at_step(first.step)}"
    idle = max(place.idle_ns for place in group)
    lasted, error = f" for {duration(idle)}" if idle else "", f", then {first.error}" if first.error else ""
    return f"{who(group)}: {first.where}{at_step(first.step)}{lasted}{error}"


def groups_waited_on(end: JobEnd) -> list[UnmatchedCollectives]:
    graphs = {
        place.graph for place in end.unfinished if place.graph and (place.state == "in" or place.graph.on_accelerator)
    }
    return [UnmatchedCollectives(group) for group in calls_by_group(graphs)]
