"""One rank of a run: its processes, what they compiled and what they ran."""

# ruff: noqa: RUF009  (a TimelineView is a descriptor, not a default that instances share)

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from graphtrace.model.compile import Compile, CompileEvent, Frame, Link, Span, UncalledWrapper
from graphtrace.model.dump import Dump
from graphtrace.model.executions import Executions
from graphtrace.model.graph import Graph
from graphtrace.model.process_group import GroupStatus, ProcessGroup
from graphtrace.model.stack import Stack
from graphtrace.model.timeline import Mark, Timeline
from graphtrace.model.views import TimelineView


@dataclass(frozen=True, slots=True)
class Gap:
    """Events that happened but are not in the trace."""

    index: int  # of the first execution after the gap; their number, if the gap is at the end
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
    error_message: str | None = None
    error_stack: tuple[Frame, ...] = ()  # outermost first
    error_location: Frame | None = None  # the innermost frame of the user's own code
    id: str | None = None  # the recorder's, unique across hosts and over time


@dataclass(eq=False, repr=False)
class Rank:
    number: int
    timeline: Timeline = field(default_factory=Timeline, kw_only=True)  # before its views, which rewrite it if given
    compiles: list[Compile] = field(default_factory=list)
    graphs: list[Graph] = field(default_factory=list)
    executions: TimelineView[Executions] = TimelineView()
    # "graphtrace"; "pytorch" (its own artifact: no times, and ids that cache hits make wrong or null);
    # "single-records" (PyTorch's first records: starts to the millisecond, no ends); "profile" (only the calls
    # that a profile covers); None if not recorded.
    order_source: str | None = None
    marks: TimelineView[list[Mark]] = TimelineView()
    step_marks: TimelineView[list[Mark]] = TimelineView()
    gaps: list[Gap] = field(default_factory=list)
    processes: list[Process] = field(default_factory=list)  # the main one first
    # What was logged outside any compile, as by torch.export and AOTInductor.
    dumps: dict[str, Dump] = field(default_factory=dict)
    events: list[CompileEvent] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    fetch_phases: Callable[[], list[Span]] = list
    probes: frozenset[str] = frozenset()  # those that worked to the end, by their names in GRAPHTRACE_SKIP
    groups: dict[str, ProcessGroup] = field(default_factory=dict)  # those that it has used, by name
    counts: dict[str, int] = field(default_factory=dict)  # how many events each series had at least, lost ones too
    # Where each thread stood whenever progress had stopped. Oldest first, and at one time the working thread first.
    stacks: list[Stack] = field(default_factory=list)
    samples: Timeline = field(default_factory=Timeline)  # of the working thread's line, about ten a second
    group_statuses: list[GroupStatus] = field(default_factory=list)  # at stalls, oldest first
    uncalled: list[UncalledWrapper] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"Rank(number={self.number}, executions={self.executions!r}, order_source={self.order_source!r})"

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
        return self.fetch_phases()
