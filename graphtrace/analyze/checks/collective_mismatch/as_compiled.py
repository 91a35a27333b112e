"""With no order to go by: the graphs that ranks compiled for one function hold different collectives."""

from __future__ import annotations

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Results
from graphtrace.analyze.evidence.content_differences import content_differences
from graphtrace.analyze.evidence.matched_collectives import all_record_collectives


def check(analysis: Analysis) -> Results:
    for difference in () if all_record_collectives(analysis) else content_differences(analysis):
        if difference.breaks_collectives and difference.example.index is None:
            yield difference.finding("collective-mismatch")
