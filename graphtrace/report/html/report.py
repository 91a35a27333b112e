"""Putting the report together."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.diagnosis import diagnose_analysis
from graphtrace.masking import MASK, secrets_of
from graphtrace.model import Graph, Trace
from graphtrace.report.html import dump_data, run_data
from graphtrace.report.html.benchmarks import Benchmarks
from graphtrace.report.html.blobs import Blobs
from graphtrace.report.html.event_table import event_rows
from graphtrace.report.html.graph_table import GraphTable
from graphtrace.report.html.heat_map import heat_map, hottest_ranks
from graphtrace.report.html.lanes import Lanes
from graphtrace.report.html.pages import render_page
from graphtrace.report.html.payload.graphs import PicturesData, RunKernels
from graphtrace.report.html.payload.json_blob import store
from graphtrace.report.html.payload.run import RunData
from graphtrace.report.html.payload.timeline import TimelineData
from graphtrace.report.html.rank_data import RankDescriber
from graphtrace.report.html.scope import MOST_RANKS, Scope
from graphtrace.report.html.verdict import shown_findings

_FinishPictures = Callable[[], tuple[dict[Graph, PicturesData], RunKernels | None]]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    code: bool  # whether the model's code may be in the report
    pictures: bool
    ranks: Iterable[int] | None
    steps: slice | None
    bench_files: list[str]
    mask_secrets: bool


class Report:
    def __init__(self, trace: Trace, options: Options) -> None:
        self._options = options
        self._bench = Benchmarks(options.bench_files, options.code)
        analysis = Analysis(trace)
        self._diagnosis = diagnose_analysis(analysis)
        self._scope = Scope(analysis, self._diagnosis.findings, options.ranks, options.steps)
        self._heat = heat_map(self._scope)
        if options.ranks is None and len(trace.ranks) > MOST_RANKS:
            self._scope = self._scope.sample(hottest_ranks(self._heat) if self._heat else [])
        self._blobs = Blobs(secrets_of(trace, enabled=options.mask_secrets))
        self._table = GraphTable(self._scope)
        self._graph_rows = [run_data.graph_row(row, self._table, self._bench) for row in self._table.rows]

    def parts(self) -> Iterable[bytes]:
        # Early, so that their blobs come after those of the first view, and no thread runs yet if they fork.
        lanes = Lanes(self._scope, self._blobs, self._options.code)
        timeline = lanes.shared(self._table)
        with ExitStack() as cleanup:
            pictures = self._begin_pictures(cleanup)
            head, end, tail = self._page().encode(errors="backslashreplace").rpartition(b"</body>")
            self._blobs.add_json(self._run(lanes, timeline, pictures), "run")
        return chain([head], self._blobs.elements(), [end, tail])

    def _page(self) -> str:
        """All that shows without JavaScript."""
        scope, diagnosis = self._scope, self._diagnosis
        texts = {
            "title": run_data.title(scope.trace),
            "facts": run_data.headline(scope),
            "findings": shown_findings(diagnosis, scope, self._options.code),
            "incomplete": sorted(scope.analysis.incomplete),
            "checked": diagnosis.checked,
            "not_checked": diagnosis.not_checked,
            "problems": [str(problem) for problem in scope.trace.problems],
            "selection": run_data.selection_note(scope),
            "graphs": self._graph_rows,
        }
        return render_page(
            "report/page.html",
            styles=["report/bundle.css"],
            script="report/bundle.js",
            trace=scope.trace,
            has_order=scope.has_order,
            **self._blobs.secrets.mask_strings(texts),
        )

    def _run(self, lanes: Lanes, timeline: TimelineData, finish_pictures: _FinishPictures) -> RunData:
        scope, blobs, code = self._scope, self._blobs, self._options.code
        stored = dump_data.store_dumps(scope.complete, blobs) if code else {}
        pictures, kernels = finish_pictures()
        bench_warnings = self._bench.warnings()
        for warning in bench_warnings:
            _log.warning(warning)
        describer = RankDescriber(scope, blobs, self._table, lanes, stored, pictures, code)
        rank_blobs = {rank: store(blobs, describer.describe(rank)) for rank in reversed(scope.by_priority)}
        events = event_rows(scope.by_priority, self._table, code)
        return {
            **run_data.facts(scope),
            **timeline,
            "ranks": [run_data.rank_entry(rank, scope, rank_blobs[rank]) for rank in scope.ranks.values()],
            "graphs": self._graph_rows,
            "checked": self._diagnosis.checked,
            "notChecked": self._diagnosis.not_checked,
            "hasDumps": code,
            "mask": MASK if blobs.secrets.enabled else None,
            "dumpTitles": dump_data.TITLES,
            "eventCount": len(events),
            "events": store(blobs, events),
            "source": store(blobs, run_data.source_data(scope)) if code else None,
            "kernels": store(blobs, kernels) if kernels and (kernels["kernels"] or kernels["graphsLeftOut"]) else None,
            "benchWarnings": bench_warnings,
            "heatMap": store(blobs, self._heat) if self._heat else None,
            "timelineNotes": [*run_data.recording_notes(scope), *lanes.notes],
            "notes": [*run_data.size_notes(scope, code), *blobs.notes, *bench_warnings],
        }

    def _begin_pictures(self, cleanup: ExitStack) -> _FinishPictures:
        if not self._options.code:
            return lambda: ({}, None)
        from graphtrace.report.html.pictures import begin_pictures

        draw = self._options.pictures
        return begin_pictures(self._scope, self._table, self._blobs, cleanup, draw=draw, bench=self._bench)
