"""What the checks and `diff` both read off a compile."""

from __future__ import annotations

import json
from collections import defaultdict
from contextlib import suppress
from itertools import dropwhile
from typing import Any

from graphtrace._text import base_name
from graphtrace.analyze.graphs.identity import Definition
from graphtrace.model import Compile, Frame, Rank


def definition_of(entry: Compile) -> Definition:
    return entry.function or f"frame {entry.compile_id.frame_id}", base_name(entry.filename), entry.line


def compile_time_ns(entry: Compile) -> int:
    """With its backward compile, which comes later."""
    return sum(span.duration_ns or 0 for span in entry.spans) or entry.duration_ns or 0


def gave_up_at_a_break(entry: Compile) -> bool:
    """Dynamo then runs the frame eagerly; the job goes on, and the break is reported."""
    # Older releases log no failure, and only leave out the guards.
    is_skipped = entry.status == "empty" and "guard_count" not in entry.metrics and "guards" not in entry.dumps
    gave_up = is_skipped or entry.metrics.get("fail_type") == "Unsupported"
    return gave_up and any(event.kind == "graph-break" for event in entry.events)


def error_was_suppressed(entry: Compile) -> bool:
    is_an_error = entry.status == "failed" and entry.metrics.get("fail_type") != "Unsupported"
    return is_an_error and entry.metrics.get("config_suppress_errors") is True


def dynamo_settings(entry: Compile) -> dict[str, Any]:
    """`torch._dynamo.config` during this compile; empty if the log lacks it."""
    with suppress(LookupError, ValueError, TypeError, RecursionError):
        return dict(json.loads(json.loads(entry.dumps["metrics"].text)["compilation_metrics"]["dynamo_config"]))
    return {}


def is_inside_a_package(entry: Compile) -> bool:
    """Called by a package's compiled code, so that its inputs never pass through the user's hands."""
    compiled = dropwhile(lambda frame: not frame.filename.endswith("eval_frame.py"), entry.stack[:-1])
    callers = [frame for frame in compiled if not frame.in_torch]
    return bool(callers) and callers[-1].in_library and Frame(entry.filename or "", None).in_library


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
