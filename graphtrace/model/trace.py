"""One run of a job, rank by rank."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

from graphtrace.model.problem import Problem
from graphtrace.model.profile import ProfileUse
from graphtrace.model.rank import Rank


@dataclass(eq=False)
class Trace:
    ranks: dict[int, Rank] = field(default_factory=dict)  # in rank order
    problems: list[Problem] = field(default_factory=list)
    world_size: int | None = None
    run: int = 1  # from 1, oldest first
    run_count: int = 1
    # The files on disk that hold, or may hold, trace data of any run. No command may write to these.
    files: tuple[str, ...] = field(default=(), repr=False)
    read_at_ns: int | None = field(default=None, repr=False)  # when reading began, on the reader's wall clock
    profiles: list[ProfileUse] = field(default_factory=list, repr=False)
    # What a notebook shows. The model knows nothing of reports, so the package fills this in.
    summary_hook: ClassVar[Callable[[Trace], str] | None] = None

    @property
    def missing_ranks(self) -> list[int]:
        size = self.world_size or max(self.ranks, default=0) + 1
        return [number for number in range(size) if number not in self.ranks]

    @property
    def is_profile_alone(self) -> bool:
        return bool(self.profiles) and not any(p.files for rank in self.ranks.values() for p in rank.processes)

    @property
    def script(self) -> str | None:
        return next((p.script for rank in self.ranks.values() for p in rank.processes if p.script), None)

    @property
    def torch_version(self) -> str | None:
        versions = (p.torch_version for rank in self.ranks.values() for p in rank.processes)
        return next(filter(None, versions), None)

    @property
    def start_ns(self) -> int | None:
        return min((rank.start_ns for rank in self.ranks.values() if rank.start_ns is not None), default=None)

    @property
    def duration_ns(self) -> int | None:
        """Of the longest rank, since clocks differ between hosts."""
        spans = ((rank.start_ns, rank.last_seen_ns) for rank in self.ranks.values())
        return max((end - start for start, end in spans if start is not None and end is not None), default=None)

    def _repr_html_(self) -> str | None:
        return Trace.summary_hook(self) if Trace.summary_hook else None
