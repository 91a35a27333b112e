"""Runs every check, puts the findings in order and links them to their causes."""

from __future__ import annotations

from collections.abc import Sequence

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import link_causes
from graphtrace.analyze.check_results import Checked, Linked, NotChecked
from graphtrace.analyze.checks import CHECKS, Check
from graphtrace.analyze.evidence.blind_spots import unread, unrecorded
from graphtrace.analyze.finding import SEVERITIES, Diagnosis, Finding
from graphtrace.model import Trace


def diagnose(trace: Trace) -> Diagnosis:
    """What went wrong in a run, and what could and could not be checked."""
    return diagnose_analysis(Analysis(trace))


def diagnose_analysis(analysis: Analysis, checks: Sequence[Check] = CHECKS) -> Diagnosis:
    results = [
        Linked(result) if isinstance(result, Finding) else result for check in checks for result in check(analysis)
    ]
    findings = sorted((result for result in results if isinstance(result, Linked)), key=_importance)
    kinds = {result.finding.kind for result in findings}
    findings = [result for result in findings if result.covered_by not in kinds]
    # Checks that look at the same records say so in the same words.
    notes = dict.fromkeys(result for result in results if not isinstance(result, Linked))
    coverage = sorted(notes, key=lambda note: note.topic)
    steps = analysis.step_count
    return Diagnosis(
        link_causes(findings),
        [note.text for note in coverage if isinstance(note, Checked)],
        [*unrecorded(analysis), *(note.text for note in coverage if isinstance(note, NotChecked)), *unread(analysis)],
        steps.steps if steps else 0,
        steps.source.value if steps else None,
    )


def _importance(result: Linked) -> tuple[int, bool, float]:
    """Errors come in the order of their steps. One without a step comes first, unless it is the job's end."""
    finding = result.finding
    last = finding.kind in ("hang", "crashed", "died", "died-in-graph", "died-in-compile")
    when = finding.step if finding.step is not None else float("inf") if last else -1
    order = when if finding.severity == "error" else -result.cost_ns
    return SEVERITIES.index(finding.severity), result.is_aftermath, order
