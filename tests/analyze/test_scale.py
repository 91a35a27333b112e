"""Ten times as much may cost at most ten times as much. Lines of Python are counted, not seconds."""

import sys

import pytest

import graphtrace
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.diagnosis import diagnose_analysis
from graphtrace.analyze.graphs.distinct import distinct_graphs
from graphtrace.analyze.graphs.source_lines import known_source
from graphtrace.report.terminal_check import format_check
from tests.analyze.large import LARGE


def lines_run(trace):
    for rank in trace.ranks.values():
        assert all(graph.summary for graph in rank.graphs)
    lines = 0

    def count(frame, event, arg):
        nonlocal lines
        lines += 1
        return count

    before = sys.gettrace()
    sys.settrace(count)
    try:
        analysis = Analysis(trace)
        format_check(analysis, diagnose_analysis(analysis))
        graphtrace.diff(trace, trace)
        known_source(trace.ranks.values())
        distinct_graphs(trace)
    finally:
        sys.settrace(before)
    return lines


@pytest.mark.parametrize("name", LARGE)
def test_cost_is_linear(name):
    assert lines_run(LARGE[name](300)) <= 10 * lines_run(LARGE[name](30))
