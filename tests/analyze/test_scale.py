"""Ten times as much may cost at most ten times as much. Lines of Python are counted, not seconds."""

import pytest

import graphtrace
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.diagnosis import diagnose_analysis
from graphtrace.analyze.graphs.distinct import distinct_graphs
from graphtrace.analyze.graphs.source_lines import known_source
from graphtrace.report.terminal_check import format_check
from tests.analyze.large import LARGE
from tests.support import count_lines_run


def lines_run(trace):
    for rank in trace.ranks.values():
        assert all(graph.summary for graph in rank.graphs)

    def work():
        analysis = Analysis(trace)
        format_check(analysis, diagnose_analysis(analysis))
        graphtrace.diff(trace, trace)
        known_source(trace.ranks.values())
        distinct_graphs(trace)

    return count_lines_run(work)


@pytest.mark.parametrize("name", LARGE)
def test_cost_is_linear(name):
    assert lines_run(LARGE[name](300)) <= 10 * lines_run(LARGE[name](30))
