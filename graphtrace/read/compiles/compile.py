"""From the items of one compile id to a Compile."""

from dataclasses import replace
from typing import Any

from graphtrace import schema
from graphtrace.model import Compile, CompileId
from graphtrace.read.compiles import reasons
from graphtrace.read.compiles.events import events_of, where_it_stopped
from graphtrace.read.compiles.frames import logged_stack
from graphtrace.read.compiles.group import CompileItems, keyed_dumps, links_of
from graphtrace.read.compiles.locations import Sources
from graphtrace.read.compiles.naming import EarlierCompiles, name_compile, wrapper_part
from graphtrace.read.compiles.times import add_times
from graphtrace.read.log.dump_kinds import METRICS
from graphtrace.read.values import as_text

_LIMIT_FAILURES = ("RecompileLimitExceeded", "CacheLimitExceeded", "FailOnRecompileLimitHit", "FailOnCacheLimitHit")


def build_compile(
    group: CompileItems,
    compile_id: CompileId,
    recorded: dict[str, Any] | None,
    sources: Sources,
    earlier: EarlierCompiles,
) -> Compile:
    """`recorded` is what the recorder saw of its frame."""
    strings = sources.strings
    attempt = max((item.compile_id.attempt for item in group.items if item.compile_id), default=0)
    compile = Compile(replace(compile_id, attempt=attempt), links=links_of(group))
    compile.dumps = keyed_dumps(group.dumps)
    for item in group.items:
        if item.name == "dynamo_start":
            compile.stack = logged_stack(item.body.get("stack"), strings)
        elif METRICS.get(item.name) == "metrics":
            compile.metrics = _clean(item.body)
        elif METRICS.get(item.name) == "backward_metrics":
            compile.backward_metrics = compile.backward_metrics or _clean(item.body)
    specializations = (reasons.specialization(item, strings) for item in group.items)
    compile.specializations = list(dict.fromkeys(filter(None, specializations)))
    name_compile(compile, group.named(schema.GRAPH), recorded, where_it_stopped(group), sources, earlier)
    add_times(compile, group)
    compile.status = _status(compile, group)
    compile.events = events_of(compile, group, sources, earlier)
    compile.part = wrapper_part(compile)
    return compile


def _clean(metrics: dict[str, Any]) -> dict[str, Any]:
    return {name: as_text(value) if isinstance(value, str) else value for name, value in metrics.items()}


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
