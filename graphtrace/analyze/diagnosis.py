"""Runs every check and puts the findings in order."""

from __future__ import annotations

from graphtrace.analyze import coverage
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks import compile_mismatch as compile_sets
from graphtrace.analyze.checks import health
from graphtrace.analyze.checks import raised as faults
from graphtrace.analyze.checks.checkpoint import find_recompute_mismatches
from graphtrace.analyze.checks.collectives.findings import find_mismatches, find_unwaited
from graphtrace.analyze.checks.divergence import find_divergence
from graphtrace.analyze.checks.graph_mismatch import find_graph_mismatches
from graphtrace.analyze.checks.job_end.hangs import find_ending
from graphtrace.analyze.checks.recompiles import find_recompiles
from graphtrace.analyze.checks.slow_steps import find_stalls
from graphtrace.analyze.checks.stragglers import findings as stragglers
from graphtrace.analyze.finding import SEVERITIES, Diagnosis, Finding
from graphtrace.model import Trace


def diagnose(trace: Trace) -> Diagnosis:
    """What went wrong in a run, and what could and could not be checked."""
    return diagnose_analysis(Analysis(trace))


def diagnose_analysis(analysis: Analysis) -> Diagnosis:
    mismatches = find_mismatches(analysis)
    fatal = {mismatch.cause for mismatch in mismatches if mismatch.cause}
    races, estimates = stragglers.races(analysis), compile_sets.estimates(analysis)
    contents = list(find_graph_mismatches(analysis))
    # Among findings of one severity, and errors of one step, this is the order.
    findings = [
        *health.find_failures(analysis),
        *find_recompute_mismatches(analysis),
        *faults.find_raised(analysis),
        *(finding for finding in contents if finding.severity == "error"),
        *find_ending(analysis, fatal),
        *find_divergence(analysis, fatal),
        *(mismatch.finding for mismatch in mismatches),
        *health.find_nothing_compiled(analysis),
        *health.find_cut_compiles(analysis),
        *(finding for finding in contents if finding.severity != "error"),
        *find_unwaited(analysis),
        *(finding for race in races for finding in stragglers.find_stragglers(race)),
        *find_recompiles(analysis),
        *health.find_breaks(analysis),
        *health.find_export_faults(analysis),
        *find_stalls(analysis),
        *compile_sets.find_unshared_compiles(analysis),
        *health.find_unused_graphs(analysis),
        *compile_sets.find_estimate_mismatches(estimates),
        *compile_sets.find_cache_mismatches(analysis),
    ]
    return Diagnosis(
        sorted(findings, key=_importance),
        list(coverage.checked(analysis, races, len(estimates))),
        list(coverage.not_checked(analysis, races, len(estimates))),
    )


def _importance(finding: Finding) -> tuple[int, float]:
    """An earlier error can be the cause of a later one. How the job ended is the cause of nothing."""
    last = finding.kind in ("hang", "crashed", "died", "died-in-graph", "died-in-compile")
    when = finding.step if finding.step is not None else float("inf") if last else -1
    return SEVERITIES.index(finding.severity), when if finding.severity == "error" else 0
