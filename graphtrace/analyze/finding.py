"""What the analysis concludes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from graphtrace.model import Rank

SEVERITIES = ("error", "warning", "info")


@dataclass(frozen=True)
class Spot:
    """Where a report should look. Any part but the rank can be unknown."""

    rank: int
    index: int | None = None  # into the rank's executions, and always a valid one
    graph: str | None = None  # a graph's name in that rank
    compile: int | None = None  # position in the rank's compiles, set where the finding is about a compile


@dataclass(frozen=True)
class Finding:
    """One verdict. docs/findings.md explains each kind. Its texts hold trace text, unescaped."""

    kind: str
    severity: str  # one of SEVERITIES
    message: str  # one sentence
    ranks: list[int] = field(default_factory=list)  # to blame: the odd ones out, not those that waited
    step: int | None = None
    index: int | None = None  # position in the executions of the first blamed rank
    functions: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list, repr=False)  # the evidence, a line each
    fix: str | None = field(default=None, repr=False)
    spot: Spot | None = field(default=None, repr=False)

    def to_json(self) -> dict[str, Any]:
        names = ("kind", "severity", "message", "ranks", "step", "index", "functions", "details", "fix")
        return {name: getattr(self, name) for name in names}


@dataclass
class Diagnosis:
    findings: list[Finding] = field(default_factory=list)  # most important first, a cause before its effects
    checked: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)  # each as "what: why"

    def to_json(self) -> dict[str, Any]:
        findings = [finding.to_json() for finding in self.findings]
        return {"findings": findings, "checked": self.checked, "not_checked": self.not_checked}


def spot_at(rank: Rank, index: int) -> Spot:
    """At this execution, or at the last one if the rank did not get that far."""
    if not len(rank.executions):
        return Spot(rank.number)
    index = min(index, len(rank.executions) - 1)
    return Spot(rank.number, index, rank.executions[index].graph.name)


def odd_ones_out(groups: Sequence[Sequence[int]]) -> list[int]:
    """The ranks outside the majority; none if there is no majority."""
    largest = max(groups, key=len)
    if 2 * len(largest) <= sum(map(len, groups)):
        return []
    return sorted(number for group in groups if group is not largest for number in group)
