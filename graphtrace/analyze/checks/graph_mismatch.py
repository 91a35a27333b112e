"""`graph-mismatch`: one function has other ops, dtypes, shapes or constants on some ranks."""

from __future__ import annotations

from graphtrace._text import count, ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Checked, NotChecked, Results, Topic
from graphtrace.analyze.evidence.conflicts import conflicts
from graphtrace.analyze.evidence.content_differences import ContentDifference, content_differences
from graphtrace.analyze.evidence.matched_collectives import all_record_collectives
from graphtrace.analyze.graphs.identity import role


def check(analysis: Analysis) -> Results:
    yield from _coverage(analysis)
    for difference in content_differences(analysis):
        if all_record_collectives(analysis):
            yield from _unless_told_with_a_conflict(analysis, difference)
        elif not difference.breaks_collectives:
            yield difference.finding("graph-mismatch")


def _unless_told_with_a_conflict(analysis: Analysis, difference: ContentDifference) -> Results:
    """A function whose graphs differ in the very collective that cannot match is named in that finding."""
    told = {role(conflict.unlike.graph).definition for conflict in conflicts(analysis) if conflict.unlike}
    if role(difference.example.graph).definition not in told:
        yield difference.finding("graph-mismatch")


def _coverage(analysis: Analysis) -> Results:
    if graphs := sum(sum(bool(graph.fingerprint) for graph in pair.values()) > 1 for pair in analysis.counterparts):
        yield Checked(Topic.GRAPH_CONTENT, f"ops, shapes and dtypes of {count(graphs, 'graph')} across ranks")
    every = analysis.ranks.values() if len(analysis.ranks) > 1 else ()
    if lacking := [r.number for r in every if not all(graph.fingerprint for graph in r.executions.graphs or r.graphs)]:
        text = f"content and collectives of some graphs on {ranks(lacking)}: the log lacks their dumps"
        yield NotChecked(Topic.GRAPH_CONTENT, text)
