"""`ran-eagerly`: what the user compiled, and what ran without a graph all the same."""

from __future__ import annotations

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Results
from graphtrace.analyze.checks.ran_eagerly import evaluation, given_up, suppressed, uncalled


def check(analysis: Analysis) -> Results:
    for form in (uncalled, given_up, suppressed, evaluation):
        yield from form.check(analysis)
