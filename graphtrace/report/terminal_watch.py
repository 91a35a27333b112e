"""A running job in the terminal: redrawn in place, as lines for a log, or as JSON lines."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Protocol

import click
from rich.console import Console
from rich.live import Live
from rich.text import Text

from graphtrace._text import count, duration, printable, ranks
from graphtrace.analyze.finding import Finding
from graphtrace.masking import Secrets
from graphtrace.report.terminal_check import finding_lines, heading
from graphtrace.watch.status import Place, Status

_MOST_PLACES = 8
_MOST_PLACES_IN_A_LINE = 3
_SECONDS_BETWEEN_LINES = 10


class Display(Protocol):
    def show(self, status: Status, findings: list[Finding], warnings: list[str], secrets: Secrets) -> None: ...


@contextmanager
def display(folder: str, *, as_json: bool) -> Iterator[Display]:
    console = Console(soft_wrap=True, highlight=False)
    if as_json:
        yield _JsonLines()
    elif console.file.isatty() and not console.is_dumb_terminal:
        with Live(console=console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False) as live:
            yield _Screen(folder, live)
    else:
        yield _Lines(folder)


class _Screen:
    """Findings scroll by above the status."""

    def __init__(self, folder: str, live: Live) -> None:
        self._folder, self._live = folder, live

    def show(self, status: Status, findings: list[Finding], warnings: list[str], secrets: Secrets) -> None:
        for line in [*warnings, *_lines_of(findings)]:
            self._live.console.print(Text.from_ansi(secrets.mask_text(line)))
        places = [f"  {printable(text)}" for text in _places(status, _MOST_PLACES)]
        text = secrets.mask_text("\n".join([heading(_headline(status, self._folder)), *places]))
        self._live.update(Text.from_ansi(text, no_wrap=True, overflow="ellipsis"), refresh=True)


class _Lines:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._last = Status("")
        self._last_at = 0.0

    def show(self, status: Status, findings: list[Finding], warnings: list[str], secrets: Secrets) -> None:
        is_due = status != self._last and time.monotonic() - self._last_at >= _SECONDS_BETWEEN_LINES
        lines = list(_lines_of(findings))
        if is_due or (lines and status != self._last) or _phase(status) != _phase(self._last):
            self._last, self._last_at = status, time.monotonic()
            text = "; ".join([_headline(status, self._folder), *_places(status, _MOST_PLACES_IN_A_LINE)])
            lines.insert(len(lines) if status.state == "ended" else 0, f"{time.strftime('%H:%M:%S')} {printable(text)}")
        for line in warnings:
            click.echo(secrets.mask_text(line), err=True)
        for line in lines:
            click.echo(secrets.mask_text(line))


class _JsonLines:
    def __init__(self) -> None:
        self._last: Status | None = None

    def show(self, status: Status, findings: list[Finding], warnings: list[str], secrets: Secrets) -> None:
        for line in warnings:
            click.echo(secrets.mask_text(line), err=True)
        records = [{"type": "finding", **finding.to_json()} for finding in findings]
        if status != self._last:
            records.insert(len(records) if status.state == "ended" else 0, {"type": "status", **status.to_json()})
        self._last = status
        for record in records:
            click.echo(json.dumps(secrets.mask_strings(record)))


def _phase(status: Status) -> tuple[object, ...]:
    return status.state, status.restart, status.step_ns is None


def _lines_of(findings: list[Finding]) -> Iterator[str]:
    """Each with its own severity, since its cause may have been shown long before."""
    for finding in findings:
        yield from finding_lines(replace(finding, cause=None))


def _headline(status: Status, folder: str) -> str:
    if status.state == "waiting":
        return "waiting to see whether the job is restarted" if status.places else f"waiting for a job in {folder}"
    seen = sum(len(place.ranks) for place in status.places)
    size = max(status.world_size or 0, seen)
    parts = [
        status.script,
        size and (count(size, "rank") if seen == size else f"{seen:,} of {size:,} ranks"),
        status.restart and f"restart {status.restart}",
        status.step is not None and f"step {status.step}",
        status.step_ns and f"{duration(status.step_ns)} a step",
        status.state == "ended" and "ended",
    ]
    return " · ".join(str(part) for part in parts if part) or "running"


def _places(status: Status, most: int) -> list[str]:
    if status.state == "waiting":
        return []
    # The few that stand apart are the ones to see.
    shown = status.places if len(status.places) <= most else [status.places[0], *status.places[2 - most :]]
    rest = [number for place in status.places if place not in shown for number in place.ranks]
    steps_differ = len({place.step for place in status.places}) > 1
    return [*(_place(place, steps_differ) for place in shown), *([f"{ranks(rest)}: elsewhere"] if rest else [])]


def _place(place: Place, with_step: bool) -> str:
    step = f" at step {place.step}" if with_step and place.step is not None else ""
    return f"{ranks(place.ranks)}{step}: {place.place}{f' for {duration(place.still_ns)}' if place.still_ns else ''}"
