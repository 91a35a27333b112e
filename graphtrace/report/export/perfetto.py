"""The Trace Event format, which ui.perfetto.dev and chrome://tracing open. A rank is a process there."""

from collections.abc import Iterable, Iterator
from itertools import count, groupby, islice
from math import inf
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.diagnosis import diagnose_analysis
from graphtrace.analyze.finding import Finding
from graphtrace.analyze.steps.table import Steps
from graphtrace.analyze.wording import frame_phrase
from graphtrace.masking import Secrets
from graphtrace.model import NO_TIME, Rank, Site, Stack, Timeline, Trace
from graphtrace.model.columns import or_none
from graphtrace.report.export.collective_facts import collective_facts
from graphtrace.schema import OPEN

_EVENTS_AT_ONCE = 16384
_ASYNC_TRACK = "async collectives"

Event = dict[str, Any]


def perfetto_json(trace: Trace, secrets: Secrets) -> Iterator[bytes]:
    analysis = Analysis(trace)
    starts = [start for rank in trace.ranks.values() for start in rank.timeline.start_ns[:1].tolist() if start >= 0]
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
        yield from self._timeline()
        yield from self._kernels()
        yield from self._stacks()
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

    def _timeline(self) -> Iterator[Event]:
        """Each event on the track of its thread, inside those that it is part of."""
        timeline, tracks = self._rank.timeline, self._thread_tracks()
        described = self._mask(list(map(_name_and_facts, timeline.sites)))
        columns = zip(timeline, timeline.site_index.tolist(), _is_overtaken(timeline).tolist(), strict=True)
        index, device_ns = -1, self._rank.executions.device_ns
        for event, site, is_overtaken in columns:
            index += event.kind == "graph"
            if event.start_ns is None or event.kind in ("mark", "step"):
                continue
            name, facts = described[site]
            kind, track = "execution" if event.graph else event.kind, tracks[event.thread]
            args = facts | {"outcome": event.outcome} | ({"index": index} if event.graph else {"number": event.number})
            if event.graph and device_ns[index] != NO_TIME:
                args["device_ns"] = int(device_ns[index])
            if event.outcome == "open" and not event.graph:
                name += " (unfinished)"
            if event.outcome == "unknown":
                yield self._instant(track, kind, name, event.start_ns) | {"args": args}
                continue
            end = self._end(event.start_ns, event.duration_ns)
            if event.collective and (is_overtaken or not self._fits(self._tid(track), event.start_ns, end)):
                track = _ASYNC_TRACK
            yield self._slice(track, kind, name, event.start_ns, event.duration_ns, args)

    def _kernels(self) -> Iterator[Event]:
        """Each on the track of its stream. Those of another run have no place in this one's time."""
        executions = self._rank.executions
        rows = executions.profiled_rows().tolist()
        kernels = [(kernel, index) for index in rows for kernel in executions[index].kernels]
        kernels.sort(key=lambda pair: pair[0].start_ns)
        names = list({kernel.name for kernel, _ in kernels})
        masked = dict(zip(names, self._mask(names), strict=True))
        for kernel, index in kernels:
            track, name = kernel.stream or "kernels", masked[kernel.name]
            yield self._slice(track, "kernel", name, kernel.start_ns, kernel.duration_ns, {"index": index})

    def _thread_tracks(self) -> dict[int | None, str]:
        every, running_graphs = (
            np.unique(each.thread).tolist() for each in (self._rank.timeline, self._rank.executions)
        )
        tracks = {thread: f"thread {thread}" for thread in every}
        for thread in running_graphs:
            tracks[thread] = "graphs" if len(running_graphs) == 1 else f"graphs, thread {or_none(thread)}"
        return {or_none(thread): track for thread, track in tracks.items()}

    def _stacks(self) -> Iterator[Event]:
        """One instant for each time that progress had stopped, named after the working thread's line."""
        for time, group in groupby(self._rank.stacks, lambda stack: stack.time_ns):
            stacks = list(group)
            place = stacks[0].location or next(reversed(stacks[0].frames), None)
            name, threads = self._mask([frame_phrase(place) if place else "stack", list(map(_stack_facts, stacks))])
            yield self._instant("stalls", "stack", name, time) | {"args": {"threads": threads}}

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
        """Slices of one track must nest. One that only overlaps another goes on a further track."""
        end = self._end(start, duration)
        tids = (self._tid(track if number == 1 else f"{track} {number}") for number in count(1))
        # One collective that is under way during another is no part of it.
        tid = next(tid for tid in tids if self._fits(tid, start, inf if track == _ASYNC_TRACK else end))
        self._open_ends[tid].append(end)
        return self._event("X", tid, kind, name, start) | {"dur": (end - start) / 1000, "args": args}

    def _end(self, start: int, duration: int | None) -> int:
        """What never ended lasts until the rank was last seen."""
        return max(start, self._rank.last_seen_ns or start) if duration is None else start + duration

    def _fits(self, tid: int, start: int, end: float) -> bool:
        ends = self._open_ends.setdefault(tid, [])
        while ends and ends[-1] <= start:
            ends.pop()
        return not ends or end <= ends[-1]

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


def _name_and_facts(site: Site) -> tuple[str, Event]:
    if graph := site.graph:
        name, is_launch = f"{graph.label} ({graph.kind})", graph.on_accelerator
        facts: Event = {"graph": graph.name, "compile_id": graph.compile_id and str(graph.compile_id)}
    else:
        name, is_launch = site.name, bool(site.collective and site.collective.device not in ("cpu", None))
        facts = {"location": site.location and str(site.location), "called": site.called}
        facts = {key: value for key, value in (facts | collective_facts(site.collective)).items() if value is not None}
    return name, facts | ({"time": "launch only"} if is_launch else {})


def _is_overtaken(timeline: Timeline) -> NDArray[np.bool_]:
    """For each event, whether its thread began the next one before it had ended."""
    order = np.argsort(timeline.thread, kind="stable")
    this, following = timeline.take(order[:-1]), timeline.take(order[1:])
    goes_on = (this.outcome_index == OPEN) | (following.start_ns < this.start_ns + this.duration_ns)
    overtaken = np.zeros(len(timeline), bool)
    overtaken[order[:-1]] = goes_on & (this.thread == following.thread)
    return overtaken


def _stack_facts(stack: Stack) -> Event:
    return {"thread": stack.thread, "name": stack.thread_name, "frames": list(map(frame_phrase, stack.frames))}
