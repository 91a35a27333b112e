"""PyTorch's compile events (`chromium_event` records) as spans."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from graphtrace.model import Span
from graphtrace.read.compiles.group import parse_compile_id
from graphtrace.read.files.stored_text import StoredText
from graphtrace.read.values import as_dict, as_ns, as_text, parse_json

# Inside one event, a comma would stand between these braces. Events can still have their headers, which begin with V.
_BETWEEN_EVENTS = re.compile(rb"(?<=\})\s*\n\s*(?=[{V])")


@dataclass
class PhaseReader:
    texts: list[StoredText]
    late_compiles: list[Span]  # PyTorch logs their phases with no compile id

    def __call__(self) -> list[Span]:
        spans = [self._with_id(span) for text in self.texts for span in _spans(text())]
        return sorted(spans, key=lambda span: (span.start_ns, -(span.duration_ns or 0)))

    def _with_id(self, phase: Span) -> Span:
        for late in () if phase.compile_id else self.late_compiles:
            since = phase.start_ns - late.start_ns
            if since >= 0 and (late.duration_ns is None or since <= late.duration_ns):
                return replace(phase, compile_id=late.compile_id)
        return phase


def _events(data: bytes) -> Iterator[dict[str, Any]]:
    for piece in _BETWEEN_EVENTS.split(data):
        try:
            yield {} if piece.startswith(b"V") else as_dict(parse_json(piece))
        except ValueError:
            continue  # its span is then left open, or has no start


def _spans(data: bytes) -> Iterator[Span]:
    begun: dict[str, list[Span]] = {}
    for event in _events(data):
        name, time = as_text(event.get("name")), as_ns(event.get("ts"), 1000)
        if name is None or time is None:
            continue
        span = Span(name, time, None, parse_compile_id(as_dict(event.get("args")).get("compile_id")))
        if event.get("ph") == "B":
            begun.setdefault(name, []).append(span)
        elif event.get("ph") != "E":
            yield Span(name, time, as_ns(event.get("dur"), 1000) or 0, span.compile_id)
        elif begun.get(name):
            start = begun[name].pop()
            yield Span(name, start.start_ns, max(0, time - start.start_ns), start.compile_id or span.compile_id)
    for spans in begun.values():
        yield from spans
