"""Compiles and what happened in them, as the page takes them. With `code` false, nothing quotes the model."""

import re
from collections.abc import Mapping
from functools import lru_cache

from graphtrace.analyze.graphs.guards import guards_in
from graphtrace.analyze.graphs.source_lines import full_name, origin_of, quoted_frames
from graphtrace.analyze.quoting import reason_phrase
from graphtrace.model import Compile, CompileEvent, Frame, Link, Specialization
from graphtrace.report.html.payload.compiles import (
    CompileDetails,
    CompileOutline,
    EventData,
    GuardData,
    LinkData,
    Metric,
    Place,
    SpecializationData,
)

_FAILED_ID = re.compile(r"!?\d+(/\d+){1,2}(?=(_\d+)?: )")
_KINDS_THAT_RECOMPILE = ("TENSOR_MATCH", "EQUALS_MATCH", "LENGTH_CHECK", "LAMBDA_GUARD", "SYMBOLIC_SHAPE_GUARD")


def compile_label(compile: Compile) -> str:
    name = compile.label or str(compile.compile_id)
    if compile.part:
        return f"{name} [{compile.part}]"
    return name if compile.resumed_at is None else f"{name} after line {compile.resumed_at}"


def compile_outline(compile: Compile) -> CompileOutline:
    return {
        "id": str(compile.compile_id),
        "label": compile_label(compile),
        "file": compile.filename,
        "line": compile.line,
        "status": compile.status,
        "attempt": compile.attempt,
        "cache": compile.cache,
        "duration": compile.duration_ns,
        "later": sum(span.duration_ns or 0 for span in compile.spans if span.name != "compile"),
        "phases": [{"name": name, "duration": duration} for name, duration in compile.phases.items()],
    }


def failed_compiles(compiles: list[Compile]) -> dict[Compile, int]:
    """For each recompile, the position of the compile whose guard failed. PyTorch puts its id before the reason."""
    failed, latest = {}, dict[str, int]()
    for position, compile in enumerate(compiles):
        for event in compile.events:
            named = _FAILED_ID.match(event.detail) if event.kind.startswith("recompile") else None
            if named and named[0] in latest:
                failed[compile] = latest[named[0]]
        latest[str(compile.compile_id)] = position
    return failed


def compile_details(compile: Compile, code: bool) -> CompileDetails:
    return {
        "stack": _stack(compile.stack, code),
        "events": [event_data(event, code) for event in compile.events],
        "specializations": [_specialization(made) for made in compile.specializations if code],
        "links": links_data(compile.links),
        "metrics": _metrics(compile.metrics, code),
        "backwardMetrics": _metrics(compile.backward_metrics, code),
    }


def event_data(event: CompileEvent, code: bool) -> EventData:
    frame = event_frame(event)
    return {
        "kind": event.kind,
        "reason": event.reason if code else reason_phrase(event, code) or None,
        "detail": event.detail if code else None,
        "place": place_of(frame, code) if frame else None,
        "stack": _stack(event.stack, code),
    }


def event_frame(event: CompileEvent) -> Frame | None:
    return event.location or (event.stack[-1] if event.stack else None)


def guards_data(compile: Compile) -> list[GuardData]:
    """Guards on sizes and values come first, since those are the ones that fail; among them, the user's own."""
    files = {compile.filename or "", *(frame.filename for frame in quoted_frames(compile.dumps.values()))}
    guards = guards_in(compile.dumps)
    places = {frame: _guard_place(frame, files) if frame else None for frame in {guard.location for guard in guards}}
    rows = (GuardData(kind=guard.kind, expression=guard.expression, place=places[guard.location]) for guard in guards)
    return sorted(rows, key=lambda row: (row["kind"] not in _KINDS_THAT_RECOMPILE, not _is_users(row["place"])))


def links_data(links: list[Link]) -> list[LinkData]:
    return [{"name": link.name, "url": link.url} for link in links]


@lru_cache(maxsize=4096)
def place_of(frame: Frame, code: bool) -> Place:
    return {
        "file": frame.filename,
        "line": frame.line,
        "function": frame.function,
        "origin": origin_of(frame),
        "code": frame.code if code else None,
    }


def _stack(stack: tuple[Frame, ...], code: bool) -> list[Place]:
    return [place_of(frame, code) for frame in stack]


def _is_users(place: Place | None) -> bool:
    return place is not None and place["origin"] == "user"


def _guard_place(frame: Frame, files: set[str]) -> Place:
    filename = full_name(frame.filename, files)
    place = place_of(Frame(filename or frame.filename, frame.line, frame.function, frame.code), True)
    return place if filename else {**place, "origin": "library"}


def _specialization(made: Specialization) -> SpecializationData:
    return {
        "symbol": made.symbol,
        "value": made.value,
        "sources": list(made.sources),
        "reason": made.reason,
        "place": place_of(made.location, True) if made.location else None,
        "stack": _stack(made.stack, True),
    }


def _metrics(metrics: Mapping[str, object], code: bool) -> list[Metric]:
    return [{"name": name, "value": value} for name, value in metrics.items() if code or isinstance(value, int | float)]
