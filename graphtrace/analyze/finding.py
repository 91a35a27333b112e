"""What the analysis concludes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from graphtrace.model import Rank

SEVERITIES = ("error", "warning", "info")


@dataclass(frozen=True)
class Spot:
    """Where a report should look. Any part but the rank can be unknown."""

    rank: int
    index: int | None = None  # into the rank's executions, and always a valid one
    graph: str | None = None  # a graph's name in that rank
    compile: int | None = None  # position in the rank's compiles, set where the finding is about a compile
    row: int | None = None  # in the rank's timeline, where the finding is about an event that is no execution
    at_end: bool = False  # about where the rank stood when its record ended
    skipped_before: int | None = None  # the index at which it left `graph` out; can be one past its last execution


class _Wording(NamedTuple):
    message: str
    fix: str | None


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
    cause: Finding | None = field(default=None, repr=False, compare=False)  # another finding, at least as severe
    _without_code: _Wording | None = field(default=None, repr=False, compare=False)  # None if it quotes no code

    def without_code(self) -> Finding:
        """The same finding with no source line, guard, constant or exception text, and with no details."""
        message, fix = self._without_code or (self.message, self.fix)
        cause = self.cause and self.cause.without_code()
        return replace(self, message=message, details=[], fix=fix, cause=cause, _without_code=None)

    def to_json(self) -> dict[str, Any]:
        """Without its cause, which only a diagnosis can give a number."""
        names = ("kind", "severity", "message", "ranks", "step", "index", "functions", "details", "fix")
        return {name: getattr(self, name) for name in names}


@dataclass
class Diagnosis:
    findings: list[Finding] = field(default_factory=list)  # most important first
    checked: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)  # each as "what: why"
    step_count: int = 0
    step_source: str | None = None  # "step()", "optimizer", "loader" or "order"; None without steps

    def cause_indexes(self) -> list[int | None]:
        """For each finding, where its cause stands in `findings`."""
        indexes = {id(finding): index for index, finding in enumerate(self.findings)}
        return [indexes.get(id(finding.cause)) for finding in self.findings]

    def to_json(self) -> dict[str, Any]:
        causes = zip(self.findings, self.cause_indexes(), strict=True)
        findings = [finding.to_json() | {"cause": cause} for finding, cause in causes]
        steps = {"count": self.step_count, "source": self.step_source}
        return {"findings": findings, "checked": self.checked, "not_checked": self.not_checked, "steps": steps}


def with_and_without_code(word: Callable[[bool], Finding]) -> Finding:
    """For a finding that quotes the model. `word(code)` makes it, and quotes nothing if `code` is false."""
    bare = word(False)
    return replace(word(True), _without_code=_Wording(bare.message, bare.fix))


def fix_beyond_its_cause(finding: Finding) -> str | None:
    """For an effect that is shown under its cause, whose fix it may begin with."""
    given = finding.cause.fix if finding.cause else None
    return (finding.fix or "").removeprefix(given or "").lstrip() or None


def spot_at(rank: Rank, index: int, row: int | None = None) -> Spot:
    """At this execution, or at the last one if the rank did not get that far. `row` is a better place near it."""
    if not len(rank.executions):
        return Spot(rank.number, row=row)
    index = min(index, len(rank.executions) - 1)
    return Spot(rank.number, index, rank.executions[index].graph.name, row=row)


def odd_ones_out(groups: Sequence[Sequence[int]]) -> list[int]:
    """The ranks outside the majority; none if there is no majority."""
    largest = max(groups, key=len)
    if 2 * len(largest) <= sum(map(len, groups)):
        return []
    return sorted(number for group in groups if group is not largest for number in group)
