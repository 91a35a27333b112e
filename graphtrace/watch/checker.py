"""Runs the checks on what is kept of a job, and remembers what it has told."""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks import CHECKS, Check, job_end
from graphtrace.analyze.diagnosis import diagnose_analysis
from graphtrace.analyze.finding import Finding
from graphtrace.analyze.watching import Watching
from graphtrace.analyze.wording import functions_of
from graphtrace.masking import Secrets, secrets_of
from graphtrace.model import Problem, Trace
from graphtrace.watch.news import News
from graphtrace.watch.status import Status, moved_on, pace_of, places_of
from graphtrace.watch.step_numbers import ShortenedGap, StepCounter

# What is true of a job for a while, or only once it is over.
_NOT_YET = ("killed", "running", "unfinished-compile")
# What a window lacks by design, or what a log is about to bring.
_PASSING_PROBLEMS = ("gap", "missing-ranks", "unknown-graph", "unknown-site")


@dataclass
class Refresh:
    status: Status
    secrets: Secrets  # to mask in all of it
    findings: list[Finding] = field(default_factory=list)  # each comes once
    problems: list[Problem] = field(default_factory=list)  # likewise


class Checker:
    def __init__(self, mask_secrets: bool) -> None:
        self._pending = Refresh(Status("waiting"), Secrets(mask_secrets))
        self._news = News()
        self._told_problems: set[tuple[str, str | None]] = set()
        self.begin_run(0)

    def begin_run(self, restart: int) -> None:
        self._news.begin_run()
        self._restart, self._counter, self._compiles_masked = restart, StepCounter(), -1

    def take_refresh(self) -> Refresh:
        taken, self._pending = self._pending, replace(self._pending, findings=[], problems=[])
        return taken

    def set_state(self, state: str) -> None:
        self._pending.status = replace(self._pending.status, state=state)

    def warn_of(self, problems: Iterable[Problem]) -> None:
        for problem in problems:
            if (problem.cause, problem.file) not in self._told_problems:
                self._told_problems.add((problem.cause, problem.file))
                self._pending.problems.append(problem)

    def check(self, trace: Trace, watching: Watching | None, *, only_its_end: bool = False) -> None:
        """Without `watching`, the job is over."""
        pending, checks = self._pending, [job_end.check] if only_its_end else CHECKS
        gap = ShortenedGap(trace)
        analysis = Analysis(trace, watching)
        found = _findings(analysis, checks)
        pace, places = pace_of(analysis, gap, self._counter), places_of(analysis, gap)
        pending.status = Status("running", trace.script, self._restart, trace.world_size, *pace, places)
        if self._news.among(replace(each, step=gap.true_step(each.step)) for each in found):
            if gap.steps:
                gap.undo()
                found = _findings(Analysis(trace, watching), checks)
            new = self._news.among(found)
            self._news.add(new)
            pending.findings += [_with_true_index(each, trace, watching) for each in new]
        passing = _PASSING_PROBLEMS if watching else ("gap",)
        self.warn_of(each for each in trace.problems if each.cause not in passing)
        compiles = sum(len(rank.compiles) for rank in trace.ranks.values())
        if pending.findings or compiles != self._compiles_masked:
            pending.secrets, self._compiles_masked = secrets_of(trace, enabled=pending.secrets.enabled), compiles

    def take_pace(self, of_the_first_rank: Trace, moving: Set[int]) -> None:
        gap = ShortenedGap(of_the_first_rank)
        step, step_ns = pace_of(Analysis(of_the_first_rank), gap, self._counter)
        status = self._pending.status
        places = status.places if step == status.step else moved_on(status.places, moving)
        self._pending.status = replace(status, step=step, step_ns=step_ns, places=places)


def _with_true_index(finding: Finding, trace: Trace, watching: Watching | None) -> Finding:
    number = finding.ranks[0] if finding.ranks else finding.spot.rank if finding.spot else None
    if watching is None or finding.index is None or number not in trace.ranks:
        return finding
    return replace(finding, index=watching.index_in_the_run(trace.ranks[number], finding.index))


def _findings(analysis: Analysis, checks: Sequence[Check]) -> list[Finding]:
    findings = diagnose_analysis(analysis, checks).findings
    if analysis.watching is None:
        return findings
    # The name of a function, and what becomes of it, are not settled until its first compile is over.
    compiles = (entry for rank in analysis.trace.ranks.values() for entry in rank.compiles[-1:])
    unsettled = set(
        functions_of(
            entry for entry in compiles if entry.status == "unfinished" and not entry.compile_id.frame_compile_id
        )
    )
    settled = (each for each in findings if each.severity == "error" or unsettled.isdisjoint(each.functions))
    return [each for each in settled if each.kind not in _NOT_YET]
