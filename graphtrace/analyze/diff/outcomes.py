"""How the two runs ended, and what ran eagerly in them, as `check` tells it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Linked
from graphtrace.analyze.checks import Check, job_end, nothing_compiled, ran_eagerly
from graphtrace.analyze.diff.changes import Change
from graphtrace.analyze.finding import Finding

_EAGER_FROM = {f"{way}-{cause}": f"{way}-eager" for way in ("new", "lost") for cause in ("break", "failure")}
_ENDINGS = {"hang": "hung", "killed": "was killed", "running": "is still running"}


def compare_outcomes(old: Analysis, new: Analysis, known: Iterable[Change]) -> Iterator[Change]:
    """Where a `known` break or failure is why a function runs eagerly, that becomes its evidence."""
    yield from _endings(old, new)
    causes = {(_EAGER_FROM[each.kind], each.function): each for each in known if each.kind in _EAGER_FROM}
    for change in _eager(old, new):
        if cause := causes.get((change.kind, change.function)):
            cause.removed, cause.added = cause.removed + change.removed, cause.added + change.added
            cause.regression |= change.regression
        else:
            yield change


def _findings(analysis: Analysis, *checks: Check) -> list[Finding]:
    results = (each.finding if isinstance(each, Linked) else each for check in checks for each in check(analysis))
    return [result for result in results if isinstance(result, Finding)]


def _endings(old: Analysis, new: Analysis) -> Iterator[Change]:
    """A run that stopped early lacks steps, graphs and times for that reason alone."""
    before, after = (next(iter(_findings(analysis, job_end.check)), None) for analysis in (old, new))
    was_bad, is_bad = (bool(finding and finding.severity == "error") for finding in (before, after))
    for name, finding, kind in (("before", before, "lost-error"), ("after", after, "new-error")):
        if finding:
            kind = kind if finding.severity == "error" and was_bad != is_bad else "ending"
            verb = _ENDINGS.get(finding.kind, "died" if finding.kind.startswith("died") else "crashed")
            yield _change(kind, f"The run {name} {verb}.", finding, is_before=name == "before")


def _eager(old: Analysis, new: Analysis) -> Iterator[Change]:
    before, after = (_findings(analysis, nothing_compiled.check, ran_eagerly.check) for analysis in (old, new))
    for finding in _only_in(after, before):
        yield _change("new-eager", "Code runs eagerly that did not before.", finding)
    for finding in _only_in(before, after):
        yield _change("lost-eager", "Code that ran eagerly no longer does.", finding, is_before=True)


def _change(kind: str, message: str, finding: Finding, *, is_before: bool = False) -> Change:
    """The finding's own sentence is the evidence."""
    removed, added = ([finding.message], []) if is_before else ([], [finding.message])
    function = next(iter(finding.functions), None) if kind.endswith("eager") else None
    return Change(kind, message, function, removed, added, regression=kind.startswith("new-"))


def _only_in(findings: list[Finding], others: list[Finding]) -> list[Finding]:
    known = set().union(*map(_subjects, others))
    return [finding for finding in findings if not _subjects(finding) <= known]


def _subjects(finding: Finding) -> set[str | None]:
    return {None} if finding.kind == "nothing-compiled" or not finding.functions else set(finding.functions)
