"""With no order to go by: the graphs that ranks compiled for one function hold different collectives."""

from __future__ import annotations

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Results
from graphtrace.analyze.evidence.content_differences import content_differences


def check(analysis: Analysis) -> Results:
    for difference in content_differences(analysis):
        if difference.breaks_collectives and difference.example.index is None:
            yield difference.finding("collective-mismatch")
