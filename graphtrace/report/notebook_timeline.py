"""A small still timeline, for a notebook: the whole run, and a few steps of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from graphtrace._text import duration
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.finding import Finding
from graphtrace.analyze.ranks.clocks import clock_shift_ns
from graphtrace.analyze.wording import graph_name
from graphtrace.model import Rank, Site

WIDTH = 720
_MOST_RANKS = 4
_STEPS_SHOWN = 3
# As in the report: graphs have the hues, and other events are quiet.
_HUES = ("#6fa8e8", "#f0ad4e", "#52bfa0", "#dc96c2", "#d8cf5c", "#9fdcf0", "#e8876a", "#a79be6")
_GREYS = {"loader": "#c2cad5", "optimizer": "#71839e", "collective": "#3f4a5a", "compile": "#dfe3ea"}

Column = NDArray[np.int64]


class Bar(TypedDict):
    x: int
    width: int
    name: str
    colour: str


class Lane(TypedDict):
    rank: int
    rows: list[list[Bar]]  # graphs and compiles, then other events


class Strip(TypedDict):
    title: str
    lanes: list[Lane]


class StillTimeline:
    def __init__(self, analysis: Analysis, findings: Sequence[Finding]) -> None:
        self._analysis, self._findings = analysis, findings
        timed = {n: rank for n, rank in analysis.trace.ranks.items() if rank.order_source == "graphtrace"}
        blamed = (number for finding in findings for number in finding.ranks[: _MOST_RANKS - 1] if number in timed)
        self._ranks = [timed[number] for number in sorted(list(dict.fromkeys([*blamed, *timed]))[:_MOST_RANKS])]
        self.legend: dict[str, str] = {}  # the colour of each name that is drawn
        self.strips = [self._strip(*stretch) for stretch in self._stretches()]

    def _stretches(self) -> Iterator[tuple[str, int, int]]:
        if not any(len(rank.timeline) or rank.compiles for rank in self._ranks):
            return
        rank = self._ranks[0]
        start, end = rank.start_ns or 0, rank.last_seen_ns or 0
        yield "the whole run", start, end
        steps = self._analysis.steps[rank.number]
        whole = np.flatnonzero(steps.whole & (steps.compile_ns == 0) if len(steps) and steps.timed else np.empty(0))
        if len(whole) >= _STEPS_SHOWN:
            named = (each.step for each in self._findings if each.step is not None and each.severity != "info")
            wanted = next(named, whole[-1])
            last = max(min(int(np.searchsorted(whole, wanted + 1)), len(whole) - 1), _STEPS_SHOWN - 1)
            first_step, last_step = whole[last - _STEPS_SHOWN + 1], whole[last]
            yield f"steps {first_step}-{last_step}", int(steps.start_ns[first_step]), int(steps.end_ns[last_step])

    def _strip(self, title: str, start: int, end: int) -> Strip:
        lanes = []
        for rank in self._ranks:
            origin = start + clock_shift_ns(rank, self._ranks[0], self._analysis.steps)

            def to_pixels(times: Column, origin: int = origin) -> Column:
                return np.asarray(np.floor((times - origin) * (WIDTH / max(end - start, 1))), np.int64)

            rows = [self._bars(rank, kinds, to_pixels) for kinds in (["graph"], ["loader", "optimizer", "collective"])]
            lanes.append(Lane(rank=rank.number, rows=rows))
        return Strip(title=f"{title}, {duration(end - start)}", lanes=lanes)

    def _bars(self, rank: Rank, kinds: list[str], to_pixels: Callable[[Column], Column]) -> list[Bar]:
        """A pixel shows the last event that touches it, so a long run takes no more room than a short one."""
        events = rank.timeline.take(rank.timeline.rows_of(*kinds))
        spans = [span for entry in rank.compiles for span in entry.spans] if "graph" in kinds else []
        starts = np.append(np.array([span.start_ns for span in spans], np.int64), events.start_ns)
        lengths = np.append(np.array([span.duration_ns or -1 for span in spans], np.int64), events.duration_ns)
        sites = np.append(np.full(len(spans), len(events.sites)), events.site_index)
        firsts, lasts = to_pixels(starts), to_pixels(np.where(lengths < 0, rank.last_seen_ns or 0, starts + lengths))
        is_seen = (lasts >= 0) & (firsts < WIDTH)
        is_seen[:-1] &= (firsts[:-1] != firsts[1:]) | (lasts[:-1] > lasts[1:])
        pixels = np.full(WIDTH, -1)
        for first, last, site in zip(firsts[is_seen], lasts[is_seen], sites[is_seen], strict=True):
            pixels[max(first, 0) : last + 1] = site
        edges = [0, *(np.flatnonzero(np.diff(pixels)) + 1).tolist(), WIDTH]
        drawn = ((x, following, int(pixels[x])) for x, following in pairwise(edges))
        return [self._bar(x, end - x, [*events.sites, None][site]) for x, end, site in drawn if site >= 0]

    def _bar(self, x: int, width: int, site: Site | None) -> Bar:
        name = "compile" if site is None else graph_name(site.graph) if site.graph else site.kind
        if name not in self.legend:
            hues_taken = sum(colour in _HUES for colour in self.legend.values())
            self.legend[name] = _HUES[hues_taken % len(_HUES)] if site and site.graph else _GREYS[name]
        return Bar(x=x, width=width, name=name, colour=self.legend[name])
