"""Collectives of dynamic size cannot be compared, but ranks ran different graphs for one and it did not return."""

from __future__ import annotations

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import UnmatchedCollectives
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.evidence.content_differences import content_differences
from graphtrace.analyze.evidence.matched_collectives import all_record_collectives
from graphtrace.analyze.graphs.collective_calls import calls_by_group


def check(analysis: Analysis) -> Results:
    for difference in () if all_record_collectives(analysis) else content_differences(analysis):
        if difference.breaks_collectives and difference.example.index is not None:
            groups = [UnmatchedCollectives(group) for group in calls_by_group([difference.example.graph])]
            yield Linked(difference.finding("collective-mismatch"), explains=groups)
