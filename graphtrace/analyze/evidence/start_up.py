"""What a rank spent on the first compile of each function. Recompiles have findings of their own."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from graphtrace._text import duration
from graphtrace.analyze.analysis import Analysis, once_per_analysis
from graphtrace.analyze.evidence.compile_events import shared_frame_compiles
from graphtrace.analyze.graphs.cache_keys import cache_switch
from graphtrace.analyze.graphs.compiles import compile_time_ns, definition_of
from graphtrace.analyze.graphs.identity import Definition
from graphtrace.analyze.wording import compile_phrase, with_notes
from graphtrace.model import Compile, Rank

PHASE_NAMES = {
    "dynamo": "Dynamo",
    "aot_autograd": "AOTAutograd",
    "inductor": "Inductor's passes",
    "codegen": "generating and building kernels",
    "backward": "the backward graph",
    "autotune": "autotuning",
    "cudagraph_capture": "CUDA graph capture",
}
_LEAST_PHASE_SHARE = 0.05


@dataclass(frozen=True)
class CompiledFunction:
    compiles: list[Compile]  # one for each part between breaks

    @cached_property
    def ns(self) -> int:
        return sum(map(compile_time_ns, self.compiles))

    @cached_property
    def phases(self) -> list[tuple[str, int]]:
        """Longest first."""
        return sum((Counter(entry.phases) for entry in self.compiles), Counter[str]()).most_common()

    @property
    def cache(self) -> str | None:
        states = {entry.cache for entry in self.compiles} - {None}
        return "mixed" if len(states) > 1 else next(iter(states), None)

    def phase_name(self, phase: str) -> str:
        """PyTorch books a cache hit under Inductor, and all of another backend's time under AOTAutograd."""
        if self.cache == "hit" and phase == "inductor":
            return "loading kernels"
        backends = (graph.backend for entry in self.compiles for graph in entry.graphs)
        backend = next((backend for backend in backends if backend != "inductor"), None)
        return f"the backend {backend}" if backend and phase == "aot_autograd" else PHASE_NAMES.get(phase, phase)

    def __str__(self) -> str:
        shown = [(phase, ns) for phase, ns in self.phases if ns >= _LEAST_PHASE_SHARE * self.ns]
        phases = ", ".join(f"{duration(ns)} {self.phase_name(phase)}" for phase, ns in shown)
        cache = {"hit": " from the cache", "mixed": " partly from the cache"}.get(self.cache or "", "")
        if switch := cache_switch(self.compiles[0]):
            cache = f" without the cache, since {switch}"
        return with_notes(f"{compile_phrase(self.compiles[0])}: {duration(self.ns)}{cache}", phases)

    def to_json(self) -> dict[str, Any]:
        return {"function": self.compiles[0].function, "ns": self.ns, "cache": self.cache, "phases": dict(self.phases)}


@dataclass(frozen=True)
class StartUp:
    rank: Rank
    functions: list[CompiledFunction]  # longest first

    @cached_property
    def ns(self) -> int:
        return sum(function.ns for function in self.functions)

    def to_json(self) -> dict[str, Any]:
        return {"rank": self.rank.number, "ns": self.ns, "functions": [each.to_json() for each in self.functions]}


@once_per_analysis
def start_up(analysis: Analysis) -> StartUp | None:
    """Of the rank that took the longest, which the others wait for."""
    every = (_of_rank(analysis, rank) for rank in analysis.trace.ranks.values())
    longest = max(every, key=lambda start: start.ns, default=None)
    return longest if longest and longest.ns else None


def _of_rank(analysis: Analysis, rank: Rank) -> StartUp:
    by_function: dict[Definition, list[Compile]] = defaultdict(list)
    for entry in rank.compiles:
        is_again = any(event.kind in ("recompile", "recompile-limit") for event in entry.events)
        if not is_again or entry in shared_frame_compiles(analysis):
            by_function[definition_of(entry)].append(entry)
    functions = sorted(map(CompiledFunction, by_function.values()), key=lambda function: -function.ns)
    return StartUp(rank, [function for function in functions if function.ns])
