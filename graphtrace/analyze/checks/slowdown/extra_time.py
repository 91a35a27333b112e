"""Where the extra time of slower steps goes, and whether a busier machine could account for it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphtrace.analyze import thresholds
from graphtrace.analyze.evidence.slowdowns import Slowdown
from graphtrace.analyze.graphs.runs import first_runs
from graphtrace.analyze.steps.breakdown.parts import Part
from graphtrace.model import Graph

OUTSIDE_EVENTS = "other"
_NAMED_SHARE = 0.8
_MOST_STEPS_APART = 3


class Grown(NamedTuple):
    before: Part  # with 0 ns if it is new
    after: Part

    @property
    def more_ns(self) -> int:
        return self.after.ns - self.before.ns

    @property
    def place(self) -> str:
        """Lines are pooled, since one that was quick has no samples to show it."""
        return OUTSIDE_EVENTS if self.after.kind == "line" else self.after.kind


class ExtraTime:
    def __init__(self, slowdown: Slowdown) -> None:
        self.slowdown, self.rank = slowdown, slowdown.timer.rank
        time_of = slowdown.timer.mean_time_of if slowdown.in_bursts else slowdown.timer.time_of
        self.before, self.after = time_of(slowdown.before), time_of(slowdown.after)
        self.more_ns = self.after.ns - self.before.ns
        was, now = ({(part.kind, part.key): part for part in time.parts} for time in (self.before, self.after))
        absent = {key: Part(part.kind, part.name) for key, part in (was | now).items()}
        pairs = (Grown(was.get(key, nothing), now.get(key, nothing)) for key, nothing in absent.items())
        self.parts = sorted(pairs, key=lambda part: -part.more_ns)

    @cached_property
    def place(self) -> str | None:
        """The kind of part that holds most of the extra time, if one does."""
        more: Counter[str] = Counter()
        for part in self.parts:
            more[part.place] += part.more_ns
        place, ns = more.most_common(1)[0]
        return place if ns >= thresholds.MAIN_PLACE_SHARE * self.more_ns else None

    @cached_property
    def main_parts(self) -> list[Grown]:
        """Those of that place; of graphs, the few that grew the most."""
        parts = [part for part in self.parts if part.place == self.place]
        if self.place != "graph":
            return parts
        sums = np.cumsum([part.more_ns for part in parts])
        return parts[: 1 + int(np.argmax(sums >= _NAMED_SHARE * sums[-1]))]

    @cached_property
    def line(self) -> Part | None:
        lines = (part for part in self.main_parts if part.after.kind == "line")
        return next((part.after for part in lines if part.more_ns >= thresholds.MAIN_PLACE_SHARE * self.more_ns), None)

    @property
    def is_waiting(self) -> bool:
        graphs = (part.after.graph for part in self.main_parts)
        return self.place in ("wait", "collective") or any(graph and graph.collectives for graph in graphs)

    @cached_property
    def takeover(self) -> tuple[Graph, Graph] | None:
        """The graph that served the quick steps, and the one of the same function that came with the slow ones."""
        steps, step = self.slowdown.timer.steps, self.slowdown.step
        since, until = steps.first[max(0, step - _MOST_STEPS_APART)], steps.end[step : step + _MOST_STEPS_APART][-1]
        for was, now in ((part.before.graph, part.after.graph) for part in self.main_parts):
            if was and now and was is not now and since <= first_runs(self.rank.executions)[now] < until:
                return was, now
        return None

    @cached_property
    def is_marked(self) -> bool:
        """Whether one place grew as a busier machine would not make it: far more than the other work, or alone."""
        if self.place is None:
            return False
        grown = _ratio(self.parts if self.is_waiting else self.main_parts)
        control = [part for part in self.parts if part.place in ("graph", "optimizer") and part not in self.main_parts]
        control = [part for part in control if part.before.ns and part.after.ns]
        if grown >= thresholds.SHARED_HOST_RATIO and (not control or _ratio(control) < grown**0.5):
            return True
        is_telling = sum(part.before.ns for part in control) >= thresholds.STEADY_WORK_SHARE * self.before.ns
        return is_telling and not self.is_waiting and _ratio(control) < (self.after.ns / self.before.ns) ** 0.2


def _ratio(parts: Iterable[Grown]) -> float:
    before, after = np.sum([(part.before.ns, part.after.ns) for part in parts], axis=0)
    return float(after / max(before, 1))
