"""What concerns the run as a whole: its facts, its source, and what the report leaves out."""

from __future__ import annotations

from collections import defaultdict

from graphtrace import _text
from graphtrace._text import base_name
from graphtrace.analyze.graphs.source_lines import SourceLine, known_source
from graphtrace.model import Frame, Rank, Trace
from graphtrace.report.html.benchmarks import Benchmarks
from graphtrace.report.html.graph_data import graph_outline
from graphtrace.report.html.graph_table import GraphRow, GraphTable
from graphtrace.report.html.payload.compiles import SourceFileData, SourceLineData
from graphtrace.report.html.payload.graphs import RunGraph
from graphtrace.report.html.payload.json_blob import JsonBlob
from graphtrace.report.html.payload.rank import RankData
from graphtrace.report.html.payload.run import RankEntry, RunFacts
from graphtrace.report.html.scope import DUMP_BUDGET_BYTES, Scope
from graphtrace.report.html.verdict import spots
from graphtrace.report.run_identity import started

_ORDER_NOTES = {
    "pytorch": "The order on {} is PyTorch's own record: it has no times, and cache hits spoil its ids.",
    "single-records": "The order on {} comes from PyTorch's first records: starts to the millisecond, and no ends.",
    "profile": "The order on {} comes from a profile, and has only the calls of the profiled steps.",
}


def title(trace: Trace) -> str:
    """Only our own records name the script. Else the file of the first compiled function is the best hint."""
    files = (compile.filename for rank in trace.ranks.values() for compile in rank.compiles if compile.filename)
    own = next((file for file in files if not Frame(file, None).in_library), None)
    return trace.script or base_name(own or next(iter(trace.files), None)) or "Trace"


def headline(scope: Scope) -> list[str]:
    trace = scope.trace
    ranks = len(trace.ranks)
    size = ranks + len(trace.missing_ranks)
    steps = scope.analysis.step_count
    compiles = max((len(rank.compiles) for rank in trace.ranks.values()), default=0)
    executions = sum(len(rank.executions) for rank in trace.ranks.values())
    facts = [
        _text.count(ranks, "rank") if size == ranks else f"{ranks:,} of {size:,} ranks",
        steps and str(steps),
        executions and _text.count(executions, "execution"),
        compiles and not executions and _text.count(compiles, "compile"),
        trace.duration_ns and _text.duration(trace.duration_ns),
        trace.torch_version and f"torch {trace.torch_version}",
    ]
    return [fact for fact in facts if isinstance(fact, str)]


def facts(scope: Scope) -> RunFacts:
    trace = scope.trace
    return {
        "script": trace.script,
        "torch": trace.torch_version,
        "started": started(trace),
        "firstRank": scope.by_priority[0].number,
        "groups": scope.groups,
        "namedRanks": scope.named_ranks,
        "missingRanks": trace.missing_ranks,
        "spots": spots(scope),
        "hasOrder": scope.has_order,
        "hasSteps": any(scope.window(rank).steps for rank in scope.ranks.values()),
        "someSteps": scope.steps is not None,
        "problems": [
            {"cause": each.cause, "message": each.message, "file": each.file, "line": each.line, "count": each.count}
            for each in trace.problems
        ],
    }


def graph_row(row: GraphRow, table: GraphTable, bench: Benchmarks | None) -> RunGraph:
    ranks_by_estimate = defaultdict(list)
    for number, graph in row.members:
        if estimate := table.estimates.ns(graph):
            ranks_by_estimate[estimate].append(number)
    return {
        **graph_outline(row.graph, table, row.timing),
        "cache": row.cache,
        "compileTime": row.compile_ns,
        "rank": row.members[0][0],
        "ranks": row.ranks,
        "times": bench.of_graph(row.graph) if bench else [],
        "estimates": [{"ranks": sorted(ranks), "ns": ns} for ns, ranks in sorted(ranks_by_estimate.items())[::-1]],
    }


def rank_entry(rank: Rank, scope: Scope, blob: JsonBlob[RankData]) -> RankEntry:
    main = rank.processes[0] if rank.processes else None
    return {
        "number": rank.number,
        "blob": blob,
        "complete": rank in scope.complete,
        "host": main.host if main else None,
        "error": main.error if main else None,
        "pids": [process.pid for process in rank.processes],
        "files": list(dict.fromkeys(file for process in rank.processes for file in process.files)),
        "ended": rank.ended,
        "timed": rank.executions.timed,
        "executions": len(scope.window(rank).indexes),
        "graphs": len(rank.graphs),
        "compiles": len(rank.compiles),
    }


def source_data(scope: Scope) -> list[SourceFileData]:
    return [
        {"name": file.name, "origin": file.origin, "lines": [_source_line(*line) for line in file.lines.items()]}
        for file in known_source(scope.leading)
    ]


def _source_line(number: int, line: SourceLine) -> SourceLineData:
    return {
        "number": number,
        "code": line.code,
        "function": line.function,
        "marks": [{"kind": m.kind, "text": m.text, "rank": m.rank, "compile": m.compile} for m in line.marks],
    }


def selection_note(scope: Scope) -> str | None:
    if len(scope.ranks) < len(scope.covered):
        steps = f"steps {_text.number_ranges(scope.steps)} of " if scope.steps else ""
        return (
            f"The lanes and tables hold {steps}{len(scope.ranks):,} ranks: those that differ, are blamed or are "
            f"slowest, and a sample of the rest. The findings and the heat map cover all {len(scope.covered):,}. "
            "--ranks gives any others."
        )
    parts = [
        _text.ranks(scope.ranks) if len(scope.ranks) < len(scope.trace.ranks) else None,
        scope.steps and f"steps {_text.number_ranges(scope.steps)}",
    ]
    held = " and ".join(part for part in parts if isinstance(part, str))
    return f"This report holds only {held}. The findings are about the whole run." if held else None


def recording_notes(scope: Scope) -> list[str]:
    """What the trace itself lacks."""
    by_source = defaultdict(list)
    for rank in scope.ranks.values():
        by_source[rank.order_source].append(rank.number)
    notes = [note.format(_text.ranks(by_source[source])) for source, note in _ORDER_NOTES.items() if by_source[source]]
    if by_source[None] and len(by_source[None]) < len(scope.ranks):
        notes.append(f"No execution order was recorded on {_text.ranks(by_source[None])}.")
    if gapped := [rank.number for rank in scope.ranks.values() if rank.gaps]:
        notes.append(f"Some executions of {_text.ranks(gapped)} are not in the trace; a dashed line marks each gap.")
    return notes


def size_notes(scope: Scope, code: bool) -> list[str]:
    notes = (
        [] if code else ["Dumps, source lines, guards, sizes and the details of findings were left out (--no-dumps)."]
    )
    if left_out := set(scope.ranks) - {rank.number for rank in scope.complete}:
        notes.append(
            f"Past {DUMP_BUDGET_BYTES // 10**6} MB of text, the dumps, metrics and stacks of {_text.ranks(left_out)} "
            "were left out. --ranks N gives any rank in full."
        )
    if code and len(scope.leading) < len(scope.ranks):
        leading = _text.ranks(rank.number for rank in scope.leading)
        notes.append(f"The Source tab and the tables of guards cover {leading}. --ranks N gives any other.")
    return notes
