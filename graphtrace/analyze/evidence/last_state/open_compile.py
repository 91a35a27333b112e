"""The compile that a rank was in at some moment."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from graphtrace.model import Compile, Rank, Span
from graphtrace.schema import LATE_COMPILE

# Dumps that show a compile to have run outside Dynamo. Only then are a rank's phases parsed without need.
_BACKEND_DUMPS = frozenset({"before_pre_grad_graph", "pre_grad_graph", "aot_graph", "joint_graph", "post_grad_graph"})
_CACHE_STATES = ("miss", "bypass", "hit")


@dataclass
class OpenCompile:
    rank: Rank
    entry: Compile | None  # None if the job called Inductor itself
    span: Span
    at_ns: int
    outside_dynamo: bool = False

    @cached_property
    def phase(self) -> str | None:
        """PyTorch's name for the innermost one."""
        spans = _phases_at(self.rank, self.at_ns, self.span.start_ns)
        return spans[-1].name if spans else None

    @property
    def cache(self) -> str | None:
        """An unfinished compile has no graphs to tell it, but has logged its look-up."""
        if self.entry is None or self.outside_dynamo:
            return None
        logged = (state for state in _CACHE_STATES for kind in self.entry.dumps if kind.endswith(f"_cache_{state}"))
        return self.entry.cache or next(logged, None)


def compile_at(rank: Rank, time_ns: int, not_before_ns: int) -> OpenCompile | None:
    """One that began before `not_before_ns` has only lost the record of its end."""
    for entry in reversed(rank.compiles):
        for span in entry.spans:
            if _covers(span, time_ns, not_before_ns):
                return OpenCompile(rank, entry, span, time_ns, outside_dynamo=span.name == LATE_COMPILE)
    if _BACKEND_DUMPS.isdisjoint(rank.dumps) or not (phases := _phases_at(rank, time_ns, not_before_ns)):
        return None
    return OpenCompile(rank, None, phases[0], time_ns, outside_dynamo=True)


def _phases_at(rank: Rank, time_ns: int, not_before_ns: int) -> list[Span]:
    """Outermost first."""
    return [span for span in rank.compile_phases() if _covers(span, time_ns, not_before_ns)]


def _covers(span: Span, time_ns: int, not_before_ns: int) -> bool:
    if span.duration_ns is None:
        return span.start_ns >= not_before_ns
    return span.start_ns <= time_ns < span.start_ns + span.duration_ns
