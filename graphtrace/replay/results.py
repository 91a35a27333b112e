"""What `graphtrace bench` measured, and the file that carries it to the report."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from graphtrace._text import duration
from graphtrace.model import Graph, TraceError

BASELINE = "eager"
FUSERS = (BASELINE, "unfused", "inductor", "max-autotune")


@dataclass
class Row:
    name: str
    count: int = 1  # of the graphs or kernel calls that it stands for, on all ranks
    times_ms: dict[str, float] = field(default_factory=dict)  # median of one call, by fuser
    matches: bool | None = None
    error: str | None = None
    spread: dict[str, float] = field(default_factory=dict)  # interquartile range over the median
    speedup: dict[str, float] = field(default_factory=dict)
    calls: int | None = None  # on all ranks
    calls_per_step: float | None = None  # on one rank
    saved_ms_per_step: dict[str, float] = field(default_factory=dict)
    device: str | None = None
    graph: str | None = None  # the one that it is, or was taken from
    notes: list[str] = field(default_factory=list)
    covers: list[str] = field(default_factory=list)  # the `place` of whatever these figures hold for

    @property
    def fuser(self) -> str | None:
        """The one to show where there is room for one."""
        return next((name for name in ("inductor", *reversed(FUSERS)) if name in self.times_ms), None)

    @property
    def time_ms(self) -> float | None:
        return self.times_ms[self.fuser] if self.fuser else None

    @property
    def summary(self) -> str:
        """Such as "12.3 µs, 2.41× eager's speed"; a fuser other than Inductor is named."""
        if self.fuser is None:
            return "failed" if self.error else "not run"
        parts = [duration(self.times_ms[self.fuser] * 1e6) + ("" if self.fuser == "inductor" else f" {self.fuser}")]
        if self.fuser in self.speedup:
            parts.append(f"{self.speedup[self.fuser]:.2f}× eager's speed")
        return ", ".join(parts + ["outputs differ"] * (self.matches is False))


class Results:
    def __init__(self, rows: Iterable[Row]) -> None:
        self.rows = list(rows)
        self._by_place = {covered: row for row in self.rows for covered in row.covers}

    def for_graph(self, graph: Graph) -> Row | None:
        return self._by_place.get(place(graph))

    def for_kernel(self, graph: Graph, index: int, name: str) -> Row | None:
        return self._by_place.get(place(graph, index, name))


def place(graph: Graph, *kernel: int | str) -> str:
    """Names a graph, or a kernel call in it, alike on every rank and in every run."""
    return "/".join(map(str, (graph.function, graph.kind, graph.part or "", graph.fingerprint, *kernel)))


def results_json(rows: Iterable[Row]) -> str:
    return json.dumps({"results": [asdict(row) for row in rows]}, indent=2) + "\n"


def load_results(*paths: str | os.PathLike[str]) -> Results:
    """Where several files have figures for one graph or kernel, the last counts."""
    return Results(row for path in paths for row in _load(os.fspath(path)))


def _load(path: str) -> list[Row]:
    fix = "make one with `graphtrace bench PATH -o results.json`"
    try:
        with open(path, "rb") as stream:
            document = json.load(stream)
    except OSError as error:
        raise TraceError(f"cannot read {path}: {error.strerror}; {fix}") from error
    except (ValueError, RecursionError) as error:
        raise TraceError(f"{path} is not a JSON file of benchmark results; {fix}") from error
    rows = document.get("results") if isinstance(document, dict) else None
    if not isinstance(rows, list) or not all(isinstance(row, dict) and "name" in row for row in rows):
        raise TraceError(f"{path} holds no benchmark results; {fix}")
    known = [{key.name: row[key.name] for key in fields(Row) if key.name in row} for row in rows]
    for number, row in enumerate(known, 1):
        if wrong := next((key for key, value in row.items() if not _fits(key, value)), None):
            raise TraceError(f"result {number} in {path} has a bad {wrong!r}; {fix}")
    return [Row(**row) for row in known]


def _fits(key: str, value: Any) -> bool:
    match key:
        case "times_ms" | "spread" | "speedup" | "saved_ms_per_step":
            return isinstance(value, dict) and all(map(_is_number, value.values()))
        case "notes" | "covers":
            return isinstance(value, list) and all(isinstance(item, str) for item in value)
        case "name" | "error" | "device" | "graph":
            return isinstance(value, str) or (value is None and key != "name")
        case "matches":
            return value is None or isinstance(value, bool)
    return _is_number(value) or (value is None and key != "count")


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e18
