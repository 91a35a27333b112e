"""The Trace Event format, which ui.perfetto.dev and chrome://tracing open. A rank is a process there."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import orjson

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.diagnosis import diagnose_analysis
from graphtrace.analyze.finding import Finding
from graphtrace.analyze.steps.table import Steps
from graphtrace.masking import Secrets
from graphtrace.model import Rank, Trace

_EVENTS_AT_ONCE = 16384

Event = dict[str, Any]


def perfetto_json(trace: Trace, secrets: Secrets) -> Iterator[bytes]:
    analysis = Analysis(trace)
    starts = [int(rank.executions.start_ns[0]) for rank in trace.ranks.values() if rank.executions.timed]
    starts += [span.start_ns for rank in trace.ranks.values() for compile in rank.compiles for span in compile.spans]
    # Times count from the start of the run: as floats, microseconds since 1970 would lose the nanoseconds.
    origin = min([*starts, *filter(None, [trace.start_ns])], default=0)
    findings: dict[int, list[Finding]] = {number: [] for number in trace.ranks}
    for finding in diagnose_analysis(analysis).findings:
        places = (finding.spot.rank if finding.spot else None, *finding.ranks, *trace.ranks)
        findings[next(number for number in places if number in trace.ranks)].append(finding)
    yield b'{"displayTimeUnit":"ms","otherData":{"origin_ns":"%d"},"traceEvents":[' % origin
    separator = b"\n"
    for number, rank in trace.ranks.items():
        events = _RankEvents(rank, origin, secrets).all(analysis.steps[number], findings[number])
        while batch := list(islice(events, _EVENTS_AT_ONCE)):
            yield separator + b",\n".join(map(orjson.dumps, batch))
            separator = b",\n"
    yield b"\n]}\n"


class _RankEvents:
    def __init__(self, rank: Rank, origin: int, secrets: Secrets) -> None:
        self._mask = secrets.mask_strings
        self._rank = rank
        self._origin = origin
        self._pid = rank.number + 1  # 0 is the kernel's idle task to Perfetto
        self._tracks: dict[str, int] = {}
        self._open_ends: dict[int, list[int]] = {}

    def all(self, steps: Steps, findings: list[Finding]) -> Iterator[Event]:
        yield self._metadata("process_name", 0, name=f"rank {self._rank.number}")
        yield self._metadata("process_sort_index", 0, sort_index=self._rank.number)
        yield from self._mask(list(map(self._finding, findings)))
        yield from self._steps(steps)
        yield from self._marks()
        yield from self._executions()
        yield from self._compiles()
        for name, tid in self._tracks.items():
            yield self._metadata("thread_name", tid, name=name)

    def _steps(self, steps: Steps) -> Iterable[Event]:
        times = zip(steps.start_ns.tolist(), steps.duration_ns.tolist(), strict=True) if steps.timed else ()
        return (self._slice("steps", "step", f"step {n}", *time, {}) for n, time in enumerate(times) if min(time) >= 0)

    def _marks(self) -> Iterator[Event]:
        labels = self._mask([mark.label for mark in self._rank.marks])
        for label, mark in zip(labels, self._rank.marks, strict=True):
            yield self._instant("marks", "mark", label, mark.time_ns)

    def _executions(self) -> Iterator[Event]:
        graphs = self._rank.executions.graphs
        names = dict(zip(graphs, self._mask([f"{graph.label} ({graph.kind})" for graph in graphs]), strict=True))
        threads = np.unique(self._rank.executions.thread)
        for index, execution in enumerate(self._rank.executions):
            graph = execution.graph
            if execution.start_ns is None:
                continue
            track = "graphs" if len(threads) == 1 else f"graphs, thread {execution.thread}"
            name = names[graph]
            args = {"graph": graph.name, "compile_id": graph.compile_id and str(graph.compile_id), "index": index}
            args |= {"outcome": execution.outcome} | ({"time": "launch only"} if graph.on_accelerator else {})
            if execution.outcome == "unknown":
                yield self._instant(track, "execution", name, execution.start_ns) | {"args": args}
            else:
                yield self._slice(track, "execution", name, execution.start_ns, execution.duration_ns, args)

    def _compiles(self) -> Iterator[Event]:
        spans = [(span, compile) for compile in self._rank.compiles for span in compile.spans]
        spans.sort(key=lambda pair: pair[0].start_ns)
        names = self._mask([f"{span.name} {compile.function or compile.compile_id}" for span, compile in spans])
        for name, (span, compile) in zip(names, spans, strict=True):
            args = {"compile_id": str(compile.compile_id), "status": compile.status, "cache": compile.cache}
            yield self._slice("compiles", "compile", name, span.start_ns, span.duration_ns, args)
        for span in self._rank.compile_phases():
            args = {"compile_id": str(span.compile_id) if span.compile_id else None}
            yield self._slice("compile phases", "compile phase", span.name, span.start_ns, span.duration_ns, args)

    def _finding(self, finding: Finding) -> Event:
        rank, spot, time = self._rank, finding.spot, None
        if spot and spot.rank == rank.number and spot.compile is not None:
            time = rank.compiles[spot.compile].start_ns
        elif spot and spot.rank == rank.number and spot.index is not None:
            time = rank.executions[spot.index].start_ns
        args = {"message": finding.message, "severity": finding.severity, "ranks": finding.ranks, "step": finding.step}
        return self._instant("findings", "finding", finding.kind, time or self._origin) | {"args": args}

    def _slice(self, track: str, kind: str, name: str, start: int, duration: int | None, args: Event) -> Event:
        """What never ended lasts until the rank was last seen."""
        end = max(start, self._rank.last_seen_ns or start) if duration is None else start + duration
        tid = self._tid_that_fits(track, start, end)
        return self._event("X", tid, kind, name, start) | {"dur": (end - start) / 1000, "args": args}

    def _tid_that_fits(self, track: str, start: int, end: int) -> int:
        """Slices of one track must nest. One that only overlaps another goes on a further track."""
        number = 1
        while True:
            tid = self._tid(track if number == 1 else f"{track} {number}")
            ends = self._open_ends.setdefault(tid, [])
            while ends and ends[-1] <= start:
                ends.pop()
            if not ends or end <= ends[-1]:
                ends.append(end)
                return tid
            number += 1

    def _instant(self, track: str, kind: str, name: str, time: int) -> Event:
        return self._event("i", self._tid(track), kind, name, time) | {"s": "t"}

    def _tid(self, track: str) -> int:
        # Perfetto takes thread ids to be unique across processes.
        return self._tracks.setdefault(track, self._pid * 2048 + len(self._tracks) + 1)

    def _event(self, phase: str, tid: int, kind: str, name: str, time: int) -> Event:
        ts = max(0, time - self._origin) / 1000
        return {"ph": phase, "pid": self._pid, "tid": tid, "cat": kind, "name": name, "ts": ts}

    def _metadata(self, what: str, tid: int, **args: Any) -> Event:
        return {"ph": "M", "pid": self._pid, "tid": tid, "name": what, "args": args}
