"""The result of comparing two runs."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

# A cause before its effects.
_STRUCTURAL = (
    "new-error",
    "lost-error",
    "ranks",
    "backend",
    "new-failure",
    "lost-failure",
    "new-break",
    "lost-break",
    "recompiles",
    "recompile-limit",
    "new-eager",
    "lost-eager",
    "order",
    "new-graph",
    "lost-graph",
    "changed-graph",
)
_INCIDENTAL = ("ending", "time", "version", "steps", "cache", "cache-miss")


@dataclass
class Change:
    kind: str
    message: str  # one sentence
    function: str | None = None
    removed: list[str] = field(default_factory=list)  # the evidence: what only the run before has
    added: list[str] = field(default_factory=list)
    ranks: list[int] = field(default_factory=list)
    regression: bool = False  # a new break, recompile, failure or eager fallback

    @property
    def structural(self) -> bool:
        return self.kind in _STRUCTURAL

    def importance(self) -> int:
        return (_STRUCTURAL + _INCIDENTAL).index(self.kind)


@dataclass(frozen=True)
class Timing:
    """Of the first rank that both runs have. A side is None where it does not exist or was not timed."""

    name: str
    before_ns: int | None
    after_ns: int | None

    @property
    def ratio(self) -> float | None:
        return self.after_ns / self.before_ns if self.before_ns and self.after_ns else None


@dataclass(frozen=True)
class Call:
    """An execution in the usual step. Equal for the same part of the same function in both runs."""

    function: int
    piece: int
    direction: str
    name: str = field(compare=False)


@dataclass
class Diff:
    changes: list[Change] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)  # functions
    times: list[Timing] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)
    compared_ranks: list[int] = field(default_factory=list, repr=False)
    usual_step: tuple[list[Call], list[Call]] = field(default=([], []), repr=False)

    @property
    def differs(self) -> bool:
        """Whether the structure differs. Cache state, timing and the number of steps do not count."""
        return any(change.structural for change in self.changes)

    @property
    def regressed(self) -> bool:
        return any(change.regression for change in self.changes)

    def to_json(self) -> dict[str, Any]:
        return {
            "differs": self.differs,
            "regressed": self.regressed,
            "changes": [asdict(change) | {"structural": change.structural} for change in self.changes],
            "unchanged": self.unchanged,
            "times": [asdict(timing) for timing in self.times],
            "not_compared": self.not_compared,
        }
