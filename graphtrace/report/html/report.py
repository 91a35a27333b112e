"""Putting the report together."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING, Any

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.diagnosis import diagnose_analysis
from graphtrace.model import Graph, Trace
from graphtrace.report.html import dump_data, run_data
from graphtrace.report.html.blobs import Blobs
from graphtrace.report.html.event_table import event_rows
from graphtrace.report.html.graph_table import GraphTable
from graphtrace.report.html.heat_map import heat_map
from graphtrace.report.html.lanes import Lanes
from graphtrace.report.html.pages import TEMPLATES, render_page
from graphtrace.report.html.rank_data import RankData
from graphtrace.report.html.scope import Scope
from graphtrace.report.html.secrets import Secrets

if TYPE_CHECKING:
    from graphtrace.replay.results import Results


def report_parts(
    trace: Trace,
    code: bool,
    pictures: bool,
    ranks: Iterable[int] | None,
    steps: slice | None,
    bench_files: list[str],
    mask_secrets: bool,
) -> Iterable[bytes]:
    bench = _load_bench(bench_files)
    analysis = Analysis(trace)
    diagnosis = diagnose_analysis(analysis)
    scope = Scope(analysis, diagnosis.findings, ranks, steps)
    blobs = Blobs(Secrets(mask_secrets))
    dump_data.learn_secrets(scope.complete, blobs)
    table = GraphTable(scope)
    graph_rows = [run_data.graph_row(row, table, bench) for row in table.rows]
    drawn = _add_pictures(scope, table, blobs, pictures, bench) if code else {}
    if bench and not any("bench" in row for row in graph_rows) and not drawn:
        blobs.notes.append("No graph of this trace is in the --bench results.")
    checks = {"checked": diagnosis.checked, "notChecked": diagnosis.not_checked}
    blobs.add_json(_run(scope, table, blobs, drawn, code) | checks | {"graphs": graph_rows}, "run")
    visible = {
        "title": run_data.title(trace),
        "facts": run_data.headline(scope),
        "findings": [run_data.finding_data(finding, scope, code) for finding in diagnosis.findings],
        "checked": diagnosis.checked,
        "not_checked": diagnosis.not_checked,
        "problems": [str(problem) for problem in trace.problems],
        "selection": run_data.selection_note(scope),
        "graphs": graph_rows,
    }
    page = render_page(
        "report/page.html",
        styles=_assets("*.css"),
        scripts=[*_assets("core/*.js"), *_assets("*.js")],
        trace=trace,
        has_order=scope.has_order,
        **blobs.secrets.mask_strings(visible),
    )
    head, end, tail = page.encode(errors="backslashreplace").rpartition(b"</body>")
    return chain([head], blobs.elements(), [end, tail])


def _run(scope: Scope, table: GraphTable, blobs: Blobs, drawn: dict[Graph, Any], code: bool) -> dict[str, Any]:
    lanes = Lanes(scope, blobs)
    stored = dump_data.store_dumps(scope.complete, blobs) if code else {}
    rank_data = RankData(scope, blobs, table, lanes, stored, drawn, code)
    events = event_rows(scope.by_priority, table, code)
    heat = heat_map(scope)
    return {
        "ranks": [run_data.rank_entry(rank, scope, blobs.add_json(rank_data(rank))) for rank in scope.ranks.values()],
        "firstRank": scope.by_priority[0].number,
        "groups": scope.groups,
        "namedRanks": scope.named_ranks,
        "spots": run_data.spots(scope),
        "missingRanks": scope.trace.missing_ranks,
        "hasOrder": scope.has_order,
        "hasSteps": any(scope.window(rank).steps for rank in scope.ranks.values()),
        "someSteps": scope.steps is not None,
        "hasDumps": code,
        "masksSecrets": blobs.secrets.enabled,
        "dumpTitles": dump_data.TITLES,
        "started": run_data.started(scope),
        "torch": scope.trace.torch_version,
        "script": scope.trace.script,
        "eventCount": len(events),
        "events": blobs.add_json(events),
        "source": blobs.add_json(run_data.source_data(scope)) if code else None,
        "heatMap": heat and blobs.add_json(heat),
        "problems": [(each.cause, each.message, each.file, each.line, each.count) for each in scope.trace.problems],
        "timelineNotes": [*run_data.recording_notes(scope), *lanes.notes],
        "notes": [*run_data.size_notes(scope, code), *blobs.notes],
    }


def _add_pictures(scope: Scope, table: GraphTable, blobs: Blobs, draw: bool, bench: Results | None) -> dict[Graph, Any]:
    from graphtrace.draw.selection import call_counts
    from graphtrace.report.html.pictures import add_pictures

    graphs = [graph for rank in scope.complete for graph in rank.graphs]
    return add_pictures(graphs, call_counts(scope.complete), blobs, draw=draw, bench=bench)


def _load_bench(files: list[str]) -> Results | None:
    if not files:
        return None
    from graphtrace.replay.results import load_results

    return load_results(*files)


def _assets(pattern: str) -> list[str]:
    files = sorted((TEMPLATES / "report").glob(pattern), key=lambda file: (file.name == "main.js", file.name))
    return [file.relative_to(TEMPLATES).as_posix() for file in files]
