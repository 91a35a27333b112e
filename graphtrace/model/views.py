"""Lets a rank's executions, marks and steps be given or assigned, although only its timeline is stored."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from graphtrace.model.columns import NO_TIME
from graphtrace.model.executions import Executions
from graphtrace.model.site import Site
from graphtrace.model.timeline import Mark, Timeline
from graphtrace.schema import RETURNED

View = TypeVar("View")
# Events that are no executions, each with the index of the execution that follows it.
_Between = tuple[Timeline, NDArray[np.intp]]


class _HasTimeline(Protocol):
    timeline: Timeline


class TimelineView(Generic[View]):
    """A dataclass field that reads the timeline's view of the same name. Assigning to it makes a new timeline."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, rank: _HasTimeline | None, owner: type | None = None) -> View:
        # A dataclass asks the class for the field's default, which is None: leave the timeline as it is.
        view: Any = None if rank is None else getattr(rank.timeline, self._name)
        return view  # type: ignore[no-any-return]

    def __set__(self, rank: _HasTimeline, view: View | None) -> None:
        if view is not None:
            old = rank.timeline
            views: dict[str, Any] = {"executions": old.executions, "marks": old.marks, "step_marks": old.step_marks}
            views[self._name] = view
            rank.timeline = _timeline_of(**views, others=_other_events(old))


def _timeline_of(executions: Executions, marks: list[Mark], step_marks: list[Mark], others: _Between) -> Timeline:
    sites = [Site.of_graph(graph) for graph in executions.graphs]
    timeline = Timeline(sites, np.arange(len(executions)), *executions.columns)
    parts = [part for part in (_from_marks("step", step_marks), _from_marks("mark", marks), others) if len(part[0])]
    if parts:
        timeline = _inserted(timeline, parts)
    timeline.executions, timeline.marks, timeline.step_marks = executions, marks, step_marks
    return timeline


def _from_marks(kind: str, marks: list[Mark]) -> _Between:
    numbers = {label: number for number, label in enumerate(dict.fromkeys(mark.label for mark in marks))}
    events = Timeline(
        [Site(kind, label) for label in numbers],
        np.arange(len(marks)),
        np.array([numbers[mark.label] for mark in marks], np.int32),
        np.array([mark.time_ns for mark in marks], np.int64),
        np.zeros(len(marks), np.int64),
        np.full(len(marks), RETURNED, np.uint8),
        np.full(len(marks), NO_TIME, np.int64),
    )
    return events, np.array([mark.index for mark in marks], np.intp)


def _other_events(timeline: Timeline) -> _Between:
    """Those that no view shows."""
    rows = timeline.rows_of(*{site.kind for site in timeline.sites} - {"graph", "mark", "step"})
    events = timeline.take(rows)
    used, site_index = np.unique(events.site_index, return_inverse=True)
    sites = [timeline.sites[index] for index in used.tolist()]
    return replace(events, sites=sites, site_index=site_index.astype(np.int32)), timeline.executions_before(rows)


def _inserted(executions: Timeline, parts: list[_Between]) -> Timeline:
    sites, pieces = list(executions.sites), [executions.columns]
    places = [2 * np.arange(len(executions)) + 1]
    for events, next_execution in parts:
        pieces.append(replace(events, site_index=events.site_index + len(sites)).columns)
        places.append(2 * next_execution)
        sites += events.sites
    joined = Timeline(sites, *map(np.concatenate, zip(*pieces, strict=True)))
    order = np.lexsort((joined.start_ns, np.concatenate(places)))
    return replace(joined.take(order), seq=np.arange(len(order)))
