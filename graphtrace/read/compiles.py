"""From the items of one compile id to a Compile."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from graphtrace import schema
from graphtrace.model import Compile, CompileEvent, CompileId, Dump, Frame, Link, Span
from graphtrace.read import events
from graphtrace.read.dump_kinds import METRICS
from graphtrace.read.segment import BACKWARD_START, Item
from graphtrace.read.stacks import innermost_user_frame, logged_stack, original_function
from graphtrace.read.values import as_int, as_ns, as_text, as_texts

COMPILED_AUTOGRAD = "compiled autograd"
_OPENERS = ("dynamo_start", "recompile_reasons", "compilation_metrics")
_LIMIT_FAILURES = ("RecompileLimitExceeded", "CacheLimitExceeded", "FailOnRecompileLimitHit", "FailOnCacheLimitHit")
# Each holds the next: (phase, its metric in microseconds, the older one in seconds).
_NESTED_PHASES = (
    ("dynamo", "dynamo_cumulative_compile_time_us", "entire_frame_compile_time_s"),
    ("aot_autograd", "aot_autograd_cumulative_compile_time_us", "backend_compile_time_s"),
    ("inductor", "inductor_cumulative_compile_time_us", "inductor_compile_time_s"),
    ("codegen", "inductor_code_gen_cumulative_compile_time_us", "code_gen_time_s"),
)


@dataclass(eq=False)
class CompileItems:
    compile_id: CompileId | None  # None for what was logged outside any compile
    items: list[Item] = field(default_factory=list)
    names: set[str] = field(default_factory=set)

    def named(self, name: str) -> list[Item]:
        return [item for item in self.items if item.name == name] if name in self.names else []


def group_items(items: Iterable[Item]) -> list[CompileItems]:
    """The first group is that of no compile. An id that opens again, as after `_dynamo.reset()`, is a new compile."""
    groups = [CompileItems(None)]
    current: dict[CompileId | None, CompileItems] = {None: groups[0]}
    for item in items:
        compile_id = parse_compile_id(item.body.get("compile_id")) if item.name == schema.GRAPH else item.compile_id
        group = current.get(compile_id)
        if item.name == schema.GRAPH and compile_id is None:
            group = _sole_writer(as_text(item.body.get("code_md5")), groups) or group
        if group is None or (compile_id and item.name in _OPENERS and _is_over(group, item)):
            group = current[compile_id] = CompileItems(compile_id)
            groups.append(group)
        group.items.append(item)
        group.names.add(item.name)
    return groups


def _sole_writer(code_md5: str | None, groups: list[CompileItems]) -> CompileItems | None:
    """A graph that is registered only at its first call, as after an asynchronous compile, has no compile id."""
    writers = [g for g in groups if any(item.logged_md5 == code_md5 for item in g.named("inductor_output_code"))]
    return writers[0] if code_md5 and len(writers) == 1 else None


def _is_over(group: CompileItems, opener: Item) -> bool:
    restarts = opener.name == "dynamo_start" and opener.compile_id and not opener.compile_id.attempt
    return "compilation_metrics" in group.names or bool(restarts and "dynamo_start" in group.names)


def parse_compile_id(text: Any) -> CompileId | None:
    parts = text.partition("_")[0].removeprefix("!").split("/") if isinstance(text, str) else []
    if not parts or not all(part.isdecimal() and len(part) < 18 for part in parts):
        return None
    numbers = list(map(int, parts))
    autograd = numbers.pop(0) if text.startswith("!") else None
    if len(numbers) == 2:
        return CompileId(numbers[0], numbers[1], autograd)
    return CompileId(None, None, autograd) if not numbers else None


def keyed_dumps(dumps: Iterable[Dump]) -> dict[str, Dump]:
    """The plain key goes to the first dump of its kind in the last attempt that has one."""
    dumps = list(dumps)
    plain: dict[str, Dump] = {}
    for dump in dumps:
        if dump.kind not in plain or _preference(dump) > _preference(plain[dump.kind]):
            plain[dump.kind] = dump
    keyed, counts = {}, Counter[str]()
    for dump in dumps:
        key = dump.kind
        while key in keyed or (key in plain and plain[key] is not dump):
            counts[dump.kind] += 1
            key = f"{dump.kind}#{counts[dump.kind] + 1}"
        keyed[key] = dump
    return keyed


def _preference(dump: Dump) -> tuple[int, bool]:
    return dump.attempt, dump.name != "dynamo_guards"  # the tree of guards says more than their old list


def links_of(group: CompileItems) -> list[Link]:
    return [Link(as_text(i.body.get("name")) or "link", as_text(i.body.get("url")) or "") for i in group.named("link")]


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
        elif (found := events.specialization(item, strings)) and found not in compile.specializations:
            compile.specializations.append(found)
    _name(compile, earlier)
    _time(compile, group)
    compile.status = _status(compile, group)
    compile.events = _events(compile, group, strings)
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


def _metric_ns(metrics: dict[str, Any], microseconds: str, seconds: str) -> int | None:
    return as_ns(metrics.get(microseconds), 1000) or as_ns(metrics.get(seconds), 10**9)


def _span(name: str, item: Item, compile_id: CompileId) -> Span | None:
    metrics = item.body
    duration = _metric_ns(metrics, "duration_us", "entire_frame_compile_time_s")
    duration = duration or _metric_ns(metrics, "backward_cumulative_compile_time_us", "inductor_compile_time_s")
    start = _metric_ns(metrics, "start_time_us", "start_time")
    if start is None and item.time_ns is not None and duration is not None:
        start = item.time_ns - duration
    if duration is None and start is not None and item.time_ns is not None:
        duration = max(0, item.time_ns - start)
    return None if start is None else Span(name, start, duration, compile_id)


def _time(compile: Compile, group: CompileItems) -> None:
    compile_id = compile.compile_id
    own = next(filter(None, (_span("compile", item, compile_id) for item in group.named("compilation_metrics"))), None)
    if own is None and (start := group.items[0].time_ns) is not None:
        # Compiled autograd's capture logs no metrics, and its graph is the last thing that it logs.
        ends = group.named("compilation_metrics") or group.named("compiled_autograd_graph")
        own = Span("compile", start, max(0, (ends[-1].time_ns or start) - start) if ends else None, compile_id)
    if own:
        compile.start_ns, compile.duration_ns, compile.spans = own.start_ns, own.duration_ns, [own]
    totals = [_metric_ns(compile.metrics, *metrics) or 0 for _, *metrics in _NESTED_PHASES]
    inner = 0
    for (phase, *_), total in reversed(list(zip(_NESTED_PHASES, totals, strict=True))):
        if total > inner:
            compile.phases, inner = {phase: total - inner} | compile.phases, total
    _add_later_spans(compile, group)


def _add_later_spans(compile: Compile, group: CompileItems) -> None:
    finished, backward_start = False, None
    for item in group.items:
        kind = METRICS.get(item.name)
        if kind == "metrics":
            finished = True
        elif item.name == BACKWARD_START and finished:
            backward_start = item.time_ns
        elif kind and finished:
            name, phase = ("backward compile", "backward") if kind == "backward_metrics" else ("autotune", "autotune")
            backward_start = None
            if span := _span(name, item, compile.compile_id):
                compile.spans.append(span)
                compile.phases[phase] = compile.phases.get(phase, 0) + (span.duration_ns or 0)
    if backward_start is not None:
        compile.spans.append(Span("backward compile", backward_start, None, compile.compile_id))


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


def _events(compile: Compile, group: CompileItems, strings: dict[int, str]) -> list[CompileEvent]:
    frame = Frame(compile.filename, compile.line, compile.function) if compile.filename else None
    found = _logged_events(group, strings)
    metrics, end_ns = compile.metrics, next((i.time_ns for i in group.named("compilation_metrics")), None)
    if "recompile_reasons" not in group.names and compile.compile_id.frame_compile_id:
        found.insert(0, events.recompile(as_text(metrics.get("recompile_reason")) or "", compile.start_ns))
    for index, event in enumerate(found):
        if event.kind == "recompile":
            kind = "recompile-limit" if compile.status == "limit" else "recompile"
            found[index] = replace(event, kind=kind, location=event.location or frame)
    for reason in as_texts(metrics.get("restart_reasons")):
        if not any(event.kind == "graph-break" and events.first_line(reason) in event.detail for event in found):
            found.append(events.restart(reason, frame, end_ns))
    error_text = "\n".join(item.dump.text for item in group.named("dynamo_error") if item.dump)
    if compile.status == "failed":
        found.append(events.failure(metrics, error_text, frame, end_ns))
    for item in group.items:
        if METRICS.get(item.name) == "backward_metrics" and item.body.get("fail_type"):
            found.append(events.failure(item.body, "", frame, item.time_ns))
    return found


def _logged_events(group: CompileItems, strings: dict[int, str]) -> list[CompileEvent]:
    found: dict[tuple[str, str, Frame | None], CompileEvent] = {}
    for item in group.items:
        if item.name == "dynamo_graph_break_reason" and item.dump:
            event: CompileEvent | None = events.graph_break(item.dump.text, item.time_ns)
        elif item.name == "recompile_reasons" and item.dump:
            event = events.recompile(item.dump.text, item.time_ns)
        else:
            event = events.export_event(item, strings)
        if event:
            # Each attempt meets the same break again.
            found.setdefault((event.kind, event.reason, event.location), event)
    return list(found.values())


def events_outside_compiles(group: CompileItems, strings: dict[int, str]) -> list[CompileEvent]:
    failed = (item for item in group.named("compilation_metrics") if item.body.get("fail_type"))
    return _logged_events(group, strings) + [events.failure(item.body, "", None, item.time_ns) for item in failed]
