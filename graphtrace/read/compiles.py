"""From the items of one compile id to a Compile."""

from dataclasses import replace
from typing import Any

from graphtrace import schema
from graphtrace.model import Compile, CompileId, Frame
from graphtrace.read import reasons
from graphtrace.read.compile_events import events_of
from graphtrace.read.compile_items import CompileItems, keyed_dumps, links_of
from graphtrace.read.compile_times import add_times
from graphtrace.read.dump_kinds import METRICS
from graphtrace.read.stacks import innermost_user_frame, logged_stack, original_function
from graphtrace.read.values import as_int, as_text

COMPILED_AUTOGRAD = "compiled autograd"
_LIMIT_FAILURES = ("RecompileLimitExceeded", "CacheLimitExceeded", "FailOnRecompileLimitHit", "FailOnCacheLimitHit")


def build_compile(
    group: CompileItems, compile_id: CompileId, strings: dict[int, str], earlier: list[Compile]
) -> Compile:
    attempt = max((item.compile_id.attempt for item in group.items if item.compile_id), default=0)
    compile = Compile(replace(compile_id, attempt=attempt), links=links_of(group))
    compile.dumps = keyed_dumps(item.dump for item in group.items if item.dump and item.name != schema.FUSION)
    for item in group.items:
        if item.name == "dynamo_start":
            compile.stack = logged_stack(item.body.get("stack"), strings)
        elif METRICS.get(item.name) == "metrics":
            compile.metrics = _clean(item.body)
        elif METRICS.get(item.name) == "backward_metrics":
            compile.backward_metrics = compile.backward_metrics or _clean(item.body)
        elif (found := reasons.specialization(item, strings)) and found not in compile.specializations:
            compile.specializations.append(found)
    _name(compile, earlier)
    add_times(compile, group)
    compile.status = _status(compile, group)
    compile.events = events_of(compile, group, strings)
    return compile


def _clean(metrics: dict[str, Any]) -> dict[str, Any]:
    return {name: as_text(value) if isinstance(value, str) else value for name, value in metrics.items()}


def _name(compile: Compile, earlier: list[Compile]) -> None:
    metrics, compile_id = compile.metrics, compile.compile_id
    frame = compile.stack[-1] if compile.stack else None
    if name := as_text(metrics.get("co_name")):
        frame = Frame(as_text(metrics.get("co_filename")) or "", as_int(metrics.get("co_firstlineno")), name)
    if compile_id.compiled_autograd_id is not None and (frame is None or frame.filename.startswith("<eval_with_key>")):
        # The frame is generated code. The user knows it by the function that called backward().
        caller = innermost_user_frame(compile.stack)
        known = caller and not caller.in_torch and caller.function != "<module>"
        compile.function = original_function(caller.function or "")[0] if caller and known else COMPILED_AUTOGRAD
        compile.filename, compile.line = (caller.filename, caller.line) if caller else (None, None)
    elif frame:
        compile.function, compile.resumed_at = original_function(frame.function) if frame.function else (None, None)
        compile.filename, compile.line = frame.filename or None, frame.line
    elif twin := next((c for c in reversed(earlier) if c.compile_id.frame_id == compile_id.frame_id), None):
        # A compile that the recompile limit refuses has only its frame's number.
        compile.function, compile.filename, compile.line = twin.function, twin.filename, twin.line
        compile.resumed_at, compile.stack = twin.resumed_at, twin.stack
        return
    if compile.resumed_at or compile_id.compiled_autograd_id is not None:
        # Point at the function's first line, not at the break.
        starts = (
            other.line
            for other in earlier
            if (other.function, other.filename) == (compile.function, compile.filename)
            and other.line is not None
            and other.line <= (compile.line or 0)
        )
        compile.line = max(starts, default=compile.line)


def _status(compile: Compile, group: CompileItems) -> str:
    fail_type = as_text(compile.metrics.get("fail_type"))
    if fail_type:
        reason = as_text(compile.metrics.get("fail_reason")) or ""
        refused = "recompile_reasons" in group.names and not group.names & {"dynamo_start", "dynamo_error"}
        named = any(name in fail_type for name in _LIMIT_FAILURES) or "_limit reached" in reason
        return "limit" if refused or named else "failed"
    if "compilation_metrics" in group.names:
        return "ok" if "dynamo_output_graph" in group.names or compile.metrics.get("graph_op_count") else "empty"
    if "compiled_autograd_graph" in group.names:
        return "ok"
    return "failed" if "dynamo_error" in group.names else "unknown"
