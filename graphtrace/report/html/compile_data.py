"""Compiles and what happened in them, as the page takes them. With `code` false, no line of the model is in it."""

import re
from functools import lru_cache
from typing import Any

from graphtrace.analyze.graphs.guards import guards_in
from graphtrace.analyze.graphs.source_lines import full_name, origin_of, quoted_frames
from graphtrace.model import Compile, CompileEvent, Frame, Link, Specialization

# PyTorch ends a guard with a comment that quotes its line, and a finding quotes a line after its place.
_QUOTED_CODE = re.compile(r"\s+# .*|(?<=\d), `.*?`(?=[,:] )")
_KINDS_THAT_RECOMPILE = ("TENSOR_MATCH", "EQUALS_MATCH", "LENGTH_CHECK", "LAMBDA_GUARD", "SYMBOLIC_SHAPE_GUARD")


def compile_label(compile: Compile) -> str:
    name = compile.function or str(compile.compile_id)
    return name if compile.resumed_at is None else f"{name} after line {compile.resumed_at}"


def compile_outline(compile: Compile) -> dict[str, Any]:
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
        "phases": list(compile.phases.items()),
    }


def compile_details(compile: Compile, code: bool) -> dict[str, Any]:
    return {
        "stack": stack_data(compile.stack, code),
        "events": [event_data(event, code) for event in compile.events],
        "specializations": [_specialization(made, code) for made in compile.specializations],
        "links": links_data(compile.links),
        "metrics": _metrics(compile.metrics, code),
        "backwardMetrics": _metrics(compile.backward_metrics, code),
    }


def event_data(event: CompileEvent, code: bool) -> dict[str, Any]:
    return {
        "kind": event.kind,
        "reason": event.reason if code else without_code(event.reason),
        "detail": event.detail if code else None,
        "place": event.location and frame_data(event.location, code),
        "stack": stack_data(event.stack, code),
    }


def guards_data(compile: Compile) -> list[Any]:
    """Guards on sizes and values come first, since those are the ones that fail; among them, the user's own."""
    files = {compile.filename or "", *(frame.filename for frame in quoted_frames(compile.dumps.values()))}
    guards = guards_in(compile.dumps)
    places = {frame: _guard_place(frame, files) for frame in {guard.location for guard in guards} if frame}
    rows = [(guard.kind, guard.expression, places[guard.location] if guard.location else None) for guard in guards]
    return sorted(rows, key=lambda row: (row[0] not in _KINDS_THAT_RECOMPILE, not row[2] or row[2]["origin"] != "user"))


def links_data(links: list[Link]) -> list[tuple[str, str]]:
    return [(link.name, link.url) for link in links]


def stack_data(stack: tuple[Frame, ...], code: bool) -> list[dict[str, Any]]:
    return [frame_data(frame, code) for frame in stack]


@lru_cache(maxsize=4096)
def frame_data(frame: Frame, code: bool) -> dict[str, Any]:
    place = {"file": frame.filename, "line": frame.line, "function": frame.function, "origin": origin_of(frame)}
    return place | {"code": frame.code} if code and frame.code else place


def without_code(text: str) -> str:
    return _QUOTED_CODE.sub("", text)


def _guard_place(frame: Frame, files: set[str]) -> dict[str, Any]:
    filename = full_name(frame.filename, files)
    place = frame_data(Frame(filename or frame.filename, frame.line, frame.function, frame.code), True)
    return place if filename else place | {"origin": "library"}


def _specialization(made: Specialization, code: bool) -> dict[str, Any]:
    return {
        "symbol": made.symbol,
        "value": made.value,
        "sources": made.sources,
        "reason": made.reason,
        "place": made.location and frame_data(made.location, code),
        "stack": stack_data(made.stack, code),
    }


def _metrics(metrics: dict[str, Any], code: bool) -> list[tuple[str, Any]]:
    return [(name, value) for name, value in metrics.items() if code or isinstance(value, int | float)]
