"""When a compile ran, and where its time went."""

from dataclasses import replace
from typing import Any

from graphtrace import schema
from graphtrace.model import Compile, CompileId, Span
from graphtrace.read.compiles.group import CompileItems
from graphtrace.read.log.dump_kinds import METRICS
from graphtrace.read.log.segment import BACKWARD_START, Item
from graphtrace.read.values import as_ns

# Each holds the next: (phase, its metric in microseconds, the older one in seconds).
_NESTED_PHASES = (
    ("dynamo", "dynamo_cumulative_compile_time_us", "entire_frame_compile_time_s"),
    ("aot_autograd", "aot_autograd_cumulative_compile_time_us", "backend_compile_time_s"),
    ("inductor", "inductor_cumulative_compile_time_us", "inductor_compile_time_s"),
    ("codegen", "inductor_code_gen_cumulative_compile_time_us", "code_gen_time_s"),
)
_FIRST_CALL_SPANS = {"autotune": "autotune", "cudagraph_capture": "CUDA graph capture"}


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


def add_times(compile: Compile, group: CompileItems) -> None:
    compile_id = compile.compile_id
    own = next(filter(None, (_span("compile", item, compile_id) for item in group.named("compilation_metrics"))), None)
    start = group.items[0].time_ns
    if own is None and group.items[0].name == schema.GRAPH:
        # Only its graphs tell of it, so it is over, and how long it took is not known.
        compile.start_ns = start
    elif own is None and start is not None:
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
            backward_start = None
            if span := _span("backward compile", item, compile.compile_id):
                phases = {"backward": span.duration_ns or 0}
                if kind == "runtime_metrics":
                    phases = _first_call_phases(item.body, span.duration_ns or 0)
                    span = replace(span, name=" and ".join(_FIRST_CALL_SPANS[phase] for phase in phases))
                compile.spans.append(span)
                for phase, ns in phases.items():
                    compile.phases[phase] = compile.phases.get(phase, 0) + ns
    if backward_start is not None:
        compile.spans.append(Span("backward compile", backward_start, None, compile.compile_id))


def _first_call_phases(metrics: dict[str, Any], total_ns: int) -> dict[str, int]:
    """PyTorch logs in one record all that a graph's call spent on tuning its kernels and on capturing them."""
    capture_ns = min(as_ns(metrics.get("runtime_cudagraphify_time_us"), 1000) or 0, total_ns)
    if capture_ns and not metrics.get("runtime_triton_autotune_time_us"):
        return {"cudagraph_capture": total_ns}
    return {"autotune": total_ns - capture_ns} | ({"cudagraph_capture": capture_ns} if capture_ns else {})
