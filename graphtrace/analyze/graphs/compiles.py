"""What the checks and `diff` both read off a compile."""

from __future__ import annotations

from collections import defaultdict

from graphtrace._text import base_name
from graphtrace.analyze.graphs.identity import Definition
from graphtrace.model import Compile, Rank


def definition_of(entry: Compile) -> Definition:
    return entry.function or f"frame {entry.compile_id.frame_id}", base_name(entry.filename), entry.line


def compile_time_ns(entry: Compile) -> int:
    """With its backward compile, which comes later."""
    return sum(span.duration_ns or 0 for span in entry.spans) or entry.duration_ns or 0


def gave_up_at_a_break(entry: Compile) -> bool:
    """Dynamo then runs the frame eagerly; the job goes on, and the break is reported."""
    return entry.metrics.get("fail_type") == "Unsupported" and any(e.kind == "graph-break" for e in entry.events)


def fell_back_to_eager(rank: Rank) -> bool:
    return any(entry.status in ("limit", "failed") for entry in rank.compiles)


def first_compiles_logged_as_recompiles(rank: Rank) -> set[Compile]:
    """PyTorch calls modules and partials through one shared frame, so each after the first looks like a recompile."""
    seen: dict[int | None, set[Definition]] = defaultdict(set)
    firsts = set()
    for entry in rank.compiles:
        earlier, definition = seen[entry.compile_id.frame_id], definition_of(entry)
        if earlier and definition not in earlier:
            firsts.add(entry)
        earlier.add(definition)
    return {entry for entry in firsts if any(event.kind == "recompile" for event in entry.events)}
