"""`graph-mismatch`: one function has other ops, dtypes, shapes or constants on some ranks."""

from __future__ import annotations

from graphtrace._text import count, ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Checked, NotChecked, Results, Topic
from graphtrace.analyze.evidence.content_differences import content_differences


def check(analysis: Analysis) -> Results:
    yield from _coverage(analysis)
    for difference in content_differences(analysis):
        if not difference.breaks_collectives:
            yield difference.finding("graph-mismatch")


def _coverage(analysis: Analysis) -> Results:
    if graphs := sum(sum(bool(graph.fingerprint) for graph in pair.values()) > 1 for pair in analysis.counterparts):
        yield Checked(Topic.GRAPH_CONTENT, f"ops, shapes and dtypes of {count(graphs, 'graph')} across ranks")
    every = analysis.ranks.values() if len(analysis.ranks) > 1 else ()
    if lacking := [r.number for r in every if not all(graph.fingerprint for graph in r.executions.graphs or r.graphs)]:
        text = f"content and collectives of some graphs on {ranks(lacking)}: the log lacks their dumps"
        yield NotChecked(Topic.GRAPH_CONTENT, text)
