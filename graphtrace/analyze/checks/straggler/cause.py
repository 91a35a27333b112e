"""What a late rank did more of than one that was on time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from graphtrace.analyze import thresholds
from graphtrace.analyze.checks.straggler.comparisons import Work
from graphtrace.analyze.wording import graph_name
from graphtrace.model import Frame, Site

Key = TypeVar("Key", bound=Hashable)

# The innermost first: a pause can lie in a fetch, and a graph in an optimizer's step or a span.
_KINDS = ("gc", "loader", "graph", "optimizer", "span")
_FEWEST_SAMPLES = 2
_WELL_SAMPLED_NS = 500_000_000  # five samples


@dataclass(frozen=True)
class Cause:
    """With no kind, the time went outside any event, or into many."""

    kind: str | None = None
    name: str | None = None
    line: Frame | None = None  # where the samples found it
    site: Site | None = field(default=None, compare=False)
    is_marked: bool = field(default=True, compare=False)  # too large for a scheduler's favour to explain


class _Spent(NamedTuple):
    """Nanoseconds for each step."""

    late: float
    punctual: float

    @property
    def more(self) -> float:
        return self.late - self.punctual


def find_cause(late: Work, punctual: Work, delay_ns: float) -> Cause:
    enough = delay_ns * thresholds.MAIN_PLACE_SHARE
    in_events, sites = _time_in_events(late)
    events, lines = _paired(in_events, _time_in_events(punctual)[0]), _paired(*map(_time_at_lines, (late, punctual)))
    line = max((key for key in lines if lines[key].more > enough), key=lambda key: lines[key].more, default=None)
    # Of spans that hold the same delay, the shortest is the innermost.
    holders = (key for key in events if events[key].more > enough)
    event = min(holders, key=lambda key: (_KINDS.index(key[0]), events[key].late), default=None)
    evidence = [_Spent(*(work.during.total_ns / work.steps for work in (late, punctual)))]
    evidence += [events[event]] if event else []
    evidence += [lines[line]] if line and lines[line].late * late.steps >= _WELL_SAMPLED_NS else []
    is_marked = any(spent.late > spent.punctual * thresholds.SHARED_HOST_RATIO for spent in evidence)
    if event:
        return Cause(*event, None if event[0] == "gc" else line, sites[event], is_marked)
    if sum(spent.more for (kind, _), spent in events.items() if kind == "graph") > enough:
        return Cause("graph", is_marked=is_marked)
    return Cause(line=line, is_marked=is_marked)


def _paired(late: Mapping[Key, float], punctual: Mapping[Key, float]) -> dict[Key, _Spent]:
    return {key: _Spent(ns, punctual.get(key, 0)) for key, ns in late.items()}


def _time_in_events(work: Work) -> tuple[dict[tuple[str, str], float], dict[tuple[str, str], Site]]:
    """For each step, by kind and name, since ranks number their sites differently. And the site that took the most."""
    time = work.time
    rows = time.timeline.rows_of(*_KINDS)
    sites = time.timeline.site_index[rows]
    # What other threads do meanwhile, such as fetching ahead, holds up no one. The collector stops them all.
    working = np.isin(time.timeline.thread[rows], time.timeline.thread[time.calls])
    working |= np.isin(rows, time.timeline.rows_of("gc"))
    by_site = np.bincount(sites, work.during.within(time.starts[rows], time.ends[rows]) * working)
    spent: dict[tuple[str, str], float] = defaultdict(float)
    longest: dict[tuple[str, str], Site] = {}
    for index in np.argsort(by_site).tolist():
        if by_site[index]:
            site = time.timeline.sites[index]
            key = site.kind, graph_name(site.graph) if site.graph else site.name
            spent[key] += by_site[index] / work.steps
            longest[key] = site
    return spent, longest


def _time_at_lines(work: Work) -> dict[Frame, float]:
    """For each step. A sample stands for the work up to the next one, since they thin out in a stall."""
    samples, during = work.time.rank.samples, work.during
    rows = np.flatnonzero(during.holds(samples.start_ns))
    if len(rows) < _FEWEST_SAMPLES:
        return {}
    starts = samples.start_ns[rows]
    lengths = during.within(starts, np.append(starts[1:], during.ends[-1]))
    by_site = np.bincount(samples.site_index[rows], lengths) * during.total_ns / lengths.sum() / work.steps
    spent: dict[Frame, float] = defaultdict(float)
    for site, ns in zip(samples.sites, by_site.tolist(), strict=False):
        if site.location:
            spent[site.location] += ns
    return spent
