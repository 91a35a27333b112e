"""One Dynamo compile, and what happened during it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from graphtrace._text import base_name
from graphtrace.model.dump import Dump

if TYPE_CHECKING:
    from graphtrace.model.graph import Graph

_TORCH_FILE = re.compile(r"(^|[/\\])torch[/\\]|^<|^_(dynamo|inductor|functorch)/")
_PACKAGE_FILE = re.compile(r"[/\\](site|dist)-packages[/\\]")
_STANDARD_FILE = re.compile(r"[/\\]lib(64)?[/\\]python\d|\\Lib\\")
_USER_PSEUDO_FILES = ("<string>", "<stdin>", "<ipython-", "<python-input-")


@dataclass(frozen=True, slots=True)
class CompileId:
    """Not unique: `torch._dynamo.reset()` restarts the numbers. The attempt takes no part in comparisons."""

    frame_id: int | None
    frame_compile_id: int | None
    compiled_autograd_id: int | None = None
    attempt: int = field(default=0, compare=False)

    def __str__(self) -> str:
        parts = [] if self.compiled_autograd_id is None else [f"!{self.compiled_autograd_id}"]
        if self.frame_id is not None:
            parts += [str(self.frame_id), "-" if self.frame_compile_id is None else str(self.frame_compile_id)]
        return "/".join(parts)


@dataclass(frozen=True, slots=True)
class Frame:
    """A place in source code."""

    filename: str
    line: int | None
    function: str | None = None
    code: str | None = None

    @property
    def in_torch(self) -> bool:
        return bool(_TORCH_FILE.search(self.filename)) and not self.filename.startswith(_USER_PSEUDO_FILES)

    @property
    def in_library(self) -> bool:
        """In torch, another installed package or the standard library."""
        return self.in_torch or bool(_PACKAGE_FILE.search(self.filename) or _STANDARD_FILE.search(self.filename))

    @property
    def in_standard_library(self) -> bool:
        return bool(_STANDARD_FILE.search(self.filename)) and not _PACKAGE_FILE.search(self.filename)

    def __str__(self) -> str:
        name = base_name(self.filename) or ""
        return name if self.line is None else f"{name}:{self.line}"


@dataclass(frozen=True, slots=True)
class CompileEvent:
    """Something that interrupted or caused a compile.

    `kind` is "graph-break", "restart" (one that no break explains), "recompile", "recompile-limit" or "failure";
    from torch.export, "missing-fake-kernel", "mismatched-fake-kernel", "guard-added" or "data-dependent".
    """

    kind: str
    reason: str  # one line; for a recompile, the failed guard of the earlier compile most like this one
    detail: str  # all that PyTorch said
    location: Frame | None = None  # the user's innermost line or, in a function of a package, that package's
    stack: tuple[Frame, ...] = ()  # outermost first; it ends where Dynamo stood, which can be inside torch
    time_ns: int | None = None


@dataclass(frozen=True, slots=True)
class Specialization:
    """A symbolic size that became a constant, or (with no symbol) a guard on sizes."""

    symbol: str | None
    value: str
    sources: tuple[str, ...] = ()
    reason: str | None = None
    location: Frame | None = None
    stack: tuple[Frame, ...] = ()


@dataclass(frozen=True, slots=True)
class Link:
    name: str
    url: str  # as logged: any scheme


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of compile time."""

    name: str
    start_ns: int
    duration_ns: int | None  # None if it never ended
    compile_id: CompileId | None = None


@dataclass(frozen=True, slots=True)
class UncalledWrapper:
    """What torch.compile returned, where the job went to its end without calling it."""

    function: Frame
    is_module: bool
    location: Frame | None  # the user's line that made it
    time_ns: int


@dataclass(eq=False)
class Compile:
    """All attempts at one frame."""

    compile_id: CompileId
    function: str | None = None  # the user's name, also behind a wrapper or after a break
    filename: str | None = None
    line: int | None = None
    resumed_at: int | None = None  # the line of the break after which this frame goes on
    # "ok", "empty" (no graph came of it), "failed", "limit" (refused: too many recompiles),
    # "unfinished" (the log ends inside it) or "unknown" (no metrics, but the log goes on)
    status: str = "unknown"
    cache: str | None = None  # "hit", "miss", "bypass" or, where its graphs differ, "mixed"
    start_ns: int | None = None
    duration_ns: int | None = None
    # The compile itself, named "compile", then any that came later: "backward compile", "autotune".
    spans: list[Span] = field(default_factory=list, repr=False)
    phases: dict[str, int] = field(default_factory=dict, repr=False)  # nanoseconds; phases do not overlap
    stack: tuple[Frame, ...] = field(default=(), repr=False)  # outermost first
    events: list[CompileEvent] = field(default_factory=list, repr=False)
    specializations: list[Specialization] = field(default_factory=list, repr=False)
    links: list[Link] = field(default_factory=list, repr=False)
    # Short values that are set. The dumps "metrics" and "backward_metrics" have the whole records.
    metrics: dict[str, Any] = field(default_factory=dict, repr=False)
    backward_metrics: dict[str, Any] = field(default_factory=dict, repr=False)
    # Every dump, in log order, by kind; the last attempt's first one has the plain key, others "kind#2", ...
    dumps: dict[str, Dump] = field(default_factory=dict, repr=False)
    graphs: list[Graph] = field(default_factory=list, repr=False)
    owner: str | None = field(default=None, repr=False)  # the class, for a method of an installed package
    wrapper: Frame | None = field(default=None, repr=False)  # the frame that Dynamo took on, if it only wraps this one
    part: str | None = field(default=None, repr=False)  # set where a break left that wrapper a compile of its own

    @property
    def label(self) -> str | None:
        """What to call its function: "T5Stack.forward"."""
        return f"{self.owner}.{self.function}" if self.owner else self.function

    @property
    def attempt(self) -> int:
        """The last attempt, from 0."""
        return self.compile_id.attempt
