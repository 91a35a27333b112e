"""What a check yields: findings, and what it could and could not check."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass
from enum import IntEnum, auto

from graphtrace.analyze.finding import Finding


class Topic(IntEnum):
    """The order of the lines under "Checked" and "Not checked"."""

    COMPILES = auto()
    JOB_END = auto()
    ORDER = auto()
    GRAPH_CONTENT = auto()
    COMPILED_FUNCTIONS = auto()
    CACHE = auto()
    COLLECTIVES = auto()
    STRAGGLERS = auto()
    ESTIMATES = auto()
    STEP_TIMES = auto()


@dataclass(frozen=True)
class Checked:
    topic: Topic
    text: str


@dataclass(frozen=True)
class NotChecked:
    topic: Topic
    text: str  # "what: why"


@dataclass(frozen=True)
class Linked:
    """A finding that can be a cause or an effect. It is the cause of those that follow from a fact that it explains."""

    finding: Finding
    explains: Collection[Hashable] = ()
    follows_from: Collection[Hashable] = ()
    is_aftermath: bool = False  # listed after the other findings of its severity, whatever its step
    cost_ns: int = 0  # the time lost to it; warnings and notes are listed costliest first
    covered_by: str | None = None  # a kind of finding that says the same better; if there is one, this is left out


Results = Iterator[Finding | Linked | Checked | NotChecked]
