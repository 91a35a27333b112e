"""What a `Trace` shows in a notebook: plain HTML with no script or style sheet, so it takes the notebook's own."""

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.diagnosis import diagnose_analysis
from graphtrace.masking import secrets_of
from graphtrace.model import Trace
from graphtrace.report.html import run_data
from graphtrace.report.html.graph_table import GraphTable
from graphtrace.report.html.pages import render_fragment
from graphtrace.report.html.scope import Scope
from graphtrace.report.notebook_timeline import WIDTH, StillTimeline

_MOST_FINDINGS = 5
_MOST_GRAPHS = 12
_MOST_IN_THE_LEGEND = 16


def summary_html(trace: Trace) -> str:
    analysis = Analysis(trace)
    diagnosis = diagnose_analysis(analysis)
    scope = Scope(analysis, diagnosis.findings)
    table = GraphTable(scope)
    rows = sorted(table.rows, key=lambda row: (-(row.timing.total or 0), -row.timing.calls))
    timeline = StillTimeline(analysis, diagnosis.findings)
    texts = {
        "strips": timeline.strips,
        "legend": list(timeline.legend.items())[:_MOST_IN_THE_LEGEND],
        "title": run_data.title(trace),
        "facts": run_data.headline(scope),
        "checked": diagnosis.checked,
        "findings": [(each.severity, each.message) for each in diagnosis.findings[:_MOST_FINDINGS]],
        "graphs": [run_data.graph_row(row, table, None) for row in rows[:_MOST_GRAPHS]],
    }
    return render_fragment(
        "notebook.html",
        trace=trace,
        width=WIDTH,
        more_findings=len(diagnosis.findings[_MOST_FINDINGS:]),
        more_graphs=len(rows[_MOST_GRAPHS:]),
        has_order=scope.has_order,
        **secrets_of(trace).mask_strings(texts),
    )
