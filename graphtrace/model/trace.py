"""One run of a job, rank by rank."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from graphtrace.model.compile import Compile, CompileEvent, Link, Span
from graphtrace.model.dump import Dump
from graphtrace.model.executions import Executions
from graphtrace.model.graph import Graph
from graphtrace.model.problem import Problem


@dataclass(frozen=True, slots=True)
class Mark:
    """A call of `graphtrace.mark()` or `graphtrace.step()`."""

    label: str
    time_ns: int
    index: int  # of the next execution


@dataclass(frozen=True, slots=True)
class Gap:
    """Entries (executions and marks) that happened but are not in the trace."""

    index: int  # of the first execution after the gap
    count: int | None  # None if unknown


@dataclass(frozen=True)
class Process:
    pid: int
    files: tuple[str, ...] = ()
    recorded: bool = False  # whether graphtrace ran in it
    ended: bool | None = None  # whether it reached Python's exit; None if it was not recorded
    start_ns: int | None = None
    last_seen_ns: int | None = None  # its last sign of life, which can be long after its last execution
    host: str | None = None
    script: str | None = None
    torch_version: str | None = None
    is_child: bool = False  # started by another process of this rank
    error: str | None = None  # the type of the uncaught exception that ended it
    # When the trace was read: True if it was found alive on this host, False if gone, None if that cannot be told.
    running: bool | None = None


@dataclass(eq=False)
class Rank:
    number: int
    compiles: list[Compile] = field(default_factory=list, repr=False)
    graphs: list[Graph] = field(default_factory=list, repr=False)
    executions: Executions = field(default_factory=Executions)
    # "graphtrace"; "pytorch" (its own artifact: no times, and ids that cache hits make wrong or null);
    # "single-records" (PyTorch's first records: starts to the millisecond, no ends); None if not recorded.
    order_source: str | None = None
    marks: list[Mark] = field(default_factory=list, repr=False)
    step_marks: list[Mark] = field(default_factory=list, repr=False)
    gaps: list[Gap] = field(default_factory=list, repr=False)
    processes: list[Process] = field(default_factory=list, repr=False)  # the main one first
    # What was logged outside any compile, as by torch.export and AOTInductor.
    dumps: dict[str, Dump] = field(default_factory=dict, repr=False)
    events: list[CompileEvent] = field(default_factory=list, repr=False)
    links: list[Link] = field(default_factory=list, repr=False)
    _fetch_phases: Callable[[], list[Span]] = field(default=list, repr=False)

    @property
    def ended(self) -> bool | None:
        """False if it was killed or is still running; None if the log cannot tell."""
        return self.processes[0].ended if self.processes else None

    @property
    def start_ns(self) -> int | None:
        return min((p.start_ns for p in self.processes if p.start_ns is not None), default=None)

    @property
    def last_seen_ns(self) -> int | None:
        return max((p.last_seen_ns for p in self.processes if p.last_seen_ns is not None), default=None)

    def compile_phases(self) -> list[Span]:
        """PyTorch's nested compile events. They are half of a log, so they are parsed only on this call."""
        return self._fetch_phases()


@dataclass(eq=False)
class Trace:
    ranks: dict[int, Rank] = field(default_factory=dict)  # in rank order
    problems: list[Problem] = field(default_factory=list)
    world_size: int | None = None
    run: int = 1  # from 1, oldest first
    run_count: int = 1
    files: tuple[str, ...] = field(default=(), repr=False)  # on disk, of all runs: no command may write to these
    read_at_ns: int | None = field(default=None, repr=False)  # when reading began, on the reader's wall clock

    @property
    def missing_ranks(self) -> list[int]:
        size = self.world_size or max(self.ranks, default=0) + 1
        return [number for number in range(size) if number not in self.ranks]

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

    def _repr_html_(self) -> str:
        """Notebooks look for this method, so it is the one place where the model calls on a later layer."""
        from graphtrace.report.notebook import summary_html

        return summary_html(self)
