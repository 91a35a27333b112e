"""Gathering a compile's breaks, recompiles and failures from its items."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from graphtrace.model import Compile, CompileEvent, Frame
from graphtrace.read.compiles import reasons
from graphtrace.read.compiles.autograd import autograd_recompile
from graphtrace.read.compiles.frames import original_function
from graphtrace.read.compiles.group import CompileItems
from graphtrace.read.compiles.locations import Sources
from graphtrace.read.compiles.naming import EarlierCompiles
from graphtrace.read.compiles.nearest import nearest_first
from graphtrace.read.compiles.symbols import Derivations
from graphtrace.read.log.dump_kinds import METRICS
from graphtrace.read.values import as_text, as_texts

_WITH_TRACEBACKS = ("graph-break", "recompile", "recompile-limit", "failure")


def where_it_stopped(group: CompileItems) -> tuple[Frame, ...]:
    """The traceback of the compile's break or failure."""
    texts = (
        item.dump.text
        for name in ("dynamo_graph_break_reason", "dynamo_error")
        for item in group.named(name)
        if item.dump
    )
    return next(filter(None, map(reasons.user_stack, texts)), ())


def events_of(compile: Compile, group: CompileItems, sources: Sources, earlier: EarlierCompiles) -> list[CompileEvent]:
    earlier.functions.add((compile.filename, (compile.function or "").rpartition(".")[2]))
    if wrapper := compile.wrapper:
        earlier.functions.add((wrapper.filename, original_function(wrapper.function or "")[0]))
    return [
        replace(event, location=sources.location_of(event, compile, earlier.functions))
        if event.kind in _WITH_TRACEBACKS
        else event
        for event in _as_logged(compile, group, sources.strings, earlier)
    ]


def _as_logged(
    compile: Compile, group: CompileItems, strings: Mapping[int, str], earlier: EarlierCompiles
) -> list[CompileEvent]:
    frame = Frame(compile.filename, compile.line, compile.function) if compile.filename else None
    found = _logged_events(group, strings, lambda guards: nearest_first(guards, compile, earlier.latest_by_id))
    metrics, end_ns = compile.metrics, next((i.time_ns for i in group.named("compilation_metrics")), None)
    if "recompile_reasons" not in group.names and compile.compile_id.frame_compile_id:
        found.insert(0, reasons.recompile([as_text(metrics.get("recompile_reason")) or ""], compile.start_ns))
    elif again := autograd_recompile(compile, earlier):
        found.insert(0, again)
    for index, event in enumerate(found):
        if event.kind == "recompile":
            kind = "recompile-limit" if compile.status == "limit" else "recompile"
            found[index] = replace(event, kind=kind, location=event.location or frame)
    breaks = [event for event in found if event.kind == "graph-break"]
    headlines, details = {event.reason for event in breaks}, "\n".join(event.detail for event in breaks)
    for reason in as_texts(metrics.get("restart_reasons")):
        headline = reasons.first_line(reason)
        if not (breaks and (headline in headlines or headline in details)):
            found.append(reasons.restart(reason, frame, end_ns))
    error_text = "\n".join(item.dump.text for item in group.named("dynamo_error") if item.dump)
    if compile.status == "failed":
        found.append(reasons.failure(metrics, error_text, frame, end_ns))
    for item in group.items:
        if METRICS.get(item.name) == "backward_metrics" and item.body.get("fail_type"):
            found.append(reasons.failure(item.body, "", frame, item.time_ns))
    return found


def _logged_events(
    group: CompileItems, strings: Mapping[int, str], cause_first: Callable[[Sequence[str]], list[str]] = list
) -> list[CompileEvent]:
    found: dict[tuple[str, str, Frame | None], CompileEvent] = {}
    derivations = Derivations(group.items, strings)
    for item in group.items:
        if item.name == "dynamo_graph_break_reason" and item.dump:
            event: CompileEvent | None = reasons.graph_break(item.dump.text, item.time_ns)
        elif item.name == "recompile_reasons" and item.dump:
            event = reasons.recompile(cause_first(reasons.failed_guards(item.dump.text)), item.time_ns)
        elif event := reasons.export_event(item, strings):
            event = replace(event, detail=event.detail + derivations.explain(item))
        if event:
            # Each attempt meets the same break again.
            found.setdefault((event.kind, event.reason, event.location), event)
    return list(found.values())


def events_outside_compiles(group: CompileItems, strings: Mapping[int, str]) -> list[CompileEvent]:
    failed = (item for item in group.named("compilation_metrics") if item.body.get("fail_type"))
    return _logged_events(group, strings) + [reasons.failure(item.body, "", None, item.time_ns) for item in failed]
