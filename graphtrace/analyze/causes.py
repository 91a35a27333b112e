"""Linking findings to their causes, through facts that two checks both know. An OrderDifference is such a fact too."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cache

from graphtrace.analyze.check_results import Linked
from graphtrace.analyze.finding import SEVERITIES, Finding


@dataclass(frozen=True)
class UnmatchedCollectives:
    group: str


@dataclass(frozen=True)
class FailedWaits:
    """Ranks waited in vain, and raised or were ended for it."""


@dataclass(frozen=True)
class UncaughtException:
    rank: int


@dataclass(frozen=True)
class CaughtException:
    rank: int
    next_index: int  # of the execution after the one that raised


@dataclass(frozen=True)
class RanEagerly:
    """A function that Dynamo gave up on."""

    rank: int
    function: Hashable


@dataclass(frozen=True)
class BrokeAt:
    place: str


@dataclass(frozen=True)
class NeverCalled:
    """What torch.compile returned."""


@dataclass(frozen=True)
class Recompiled:
    function: Hashable


@dataclass(frozen=True)
class UnlikeCacheKeys:
    """Some ranks missed the cache under another key than that with which others hit it."""


@dataclass(frozen=True)
class LateInStep:
    rank: int
    step: int


def link_causes(results: list[Linked]) -> list[Finding]:
    """`results` come most important first. No finding goes under a less severe one, which would hide it."""
    explaining: dict[Hashable, int] = {}
    for position, result in enumerate(results):
        for fact in result.explains:
            explaining.setdefault(fact, position)
    severities = [SEVERITIES.index(result.finding.severity) for result in results]
    links = [
        (cause, effect)
        for effect, result in enumerate(results)
        for cause in {explaining[fact] for fact in result.follows_from if fact in explaining}
        if severities[cause] <= severities[effect]
    ]
    causes: dict[int, int] = {}

    def chain(position: int | None) -> Iterator[int]:
        while position is not None:
            yield position
            position = causes.get(position)

    # Where two findings explain each other, the more important one is the cause.
    for cause, effect in sorted(links):
        if effect not in causes and effect not in chain(cause):
            causes[effect] = cause

    @cache
    def linked(position: int) -> Finding:
        finding = results[position].finding
        return replace(finding, cause=linked(causes[position])) if position in causes else finding

    return [linked(position) for position in range(len(results))]
