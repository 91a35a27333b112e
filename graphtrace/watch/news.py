"""Which findings are new. As a job goes on, the numbers in a finding change, and ranks join it."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable

from graphtrace.analyze.finding import Finding

# Each of these is a new one in another step.
_OF_A_STEP = ("hang", "slow-step")
# These are about ranks. The rest are about functions.
_OF_RANKS = ("collective-mismatch", "compile-wait", "crashed", "divergence", "straggler")
# Each of these sums up the job, so the functions that it names change.
_OF_THE_JOB = (
    *("cache-mismatch", "internal-graph-break", "killed", "never-ran", "nothing-compiled"),
    *("shared-frame", "slow-compile", "slow-guards", "slowdown"),
)
_NUMBERS = re.compile(r"(?<![:\d])\d[\d.,]*")  # but those of lines


class News:
    def __init__(self) -> None:
        self._shown: dict[Hashable, list[str]] = defaultdict(list)
        self._failures: set[Hashable] = set()

    def begin_run(self) -> None:
        """A job that is restarted breaks and recompiles as it did before, which is no news. How it fails is."""
        for subject in self._failures:
            self._shown.pop(subject, None)
        self._failures.clear()

    def among(self, findings: Iterable[Finding]) -> list[Finding]:
        findings = list(findings)
        alike = defaultdict(list)
        for finding in findings:
            alike[_subject(finding)].append(finding)
        new: set[int] = set()
        for subject, group in alike.items():
            shown = self._shown.get(subject, [])
            unlike_those_first = sorted(group, key=lambda finding: _wording(finding) in shown)
            new.update(map(id, unlike_those_first[: max(len(group) - len(shown), 0)]))
        return [finding for finding in findings if id(finding) in new]

    def add(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self._shown[_subject(finding)].append(_wording(finding))
            if finding.severity == "error" or finding.kind == "killed":
                self._failures.add(_subject(finding))


def _subject(finding: Finding) -> Hashable:
    if finding.kind in _OF_A_STEP:
        return finding.kind, finding.step
    if finding.kind.startswith("died"):
        return "died"
    if finding.kind in _OF_THE_JOB:
        return finding.kind
    return (
        finding.kind,
        finding.severity,
        *sorted(map(str, finding.ranks if finding.kind in _OF_RANKS else finding.functions)),
    )


def _wording(finding: Finding) -> str:
    return _NUMBERS.sub("", finding.message)
