"""A step's time, in parts that never overlap and add up to it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphtrace.model import Frame, Graph

# In the order in which they are listed. "collective" stands for "wait" where a collective's time is that of its launch.
KINDS = ("loader", "graph", "wait", "collective", "optimizer", "compile", "gc", "line", "other")


@dataclass(frozen=True)
class Part:
    kind: str  # one of KINDS. A "line" is estimated from stack samples; the others are measured.
    name: str  # "loading", "Llama backward", "prepare (train.py:15)"
    ns: int = 0
    key: Hashable = field(default=None, repr=False)  # tells it from others of its kind: a graph's role, a line
    graph: Graph | None = field(default=None, repr=False)  # of this function's graphs, the one that took the most
    location: Frame | None = field(default=None, repr=False)  # of a line

    def to_json(self) -> dict[str, Any]:
        where = self.location or (self.graph and self.graph.filename and Frame(self.graph.filename, self.graph.line))
        return {"kind": self.kind, "name": self.name, "ns": self.ns, "location": str(where) if where else None}


@dataclass(frozen=True)
class StepTime:
    rank: int
    ns: int  # the median of `steps`, unless `is_mean`
    parts: tuple[Part, ...]  # by KINDS; graphs as they first ran, lines longest first. None has 0 ns.
    steps: NDArray[np.intp] = field(repr=False, compare=False)
    launch_times: bool  # graphs run on a device, and their parts tell only how long they took to launch
    is_mean: bool = False

    def to_json(self) -> dict[str, Any]:
        facts = {"rank": self.rank, "ns": self.ns, "steps": len(self.steps), "launch_times": self.launch_times}
        return facts | {"parts": [part.to_json() for part in self.parts]}
