"""The fix for a failed guard, as far as the trace shows that it can help and has not been tried."""

from __future__ import annotations

import re

import numpy as np

from graphtrace._text import duration
from graphtrace.analyze import thresholds
from graphtrace.analyze.checks.recompile.guard_sorts import SIZES, Sort, sort_of
from graphtrace.analyze.evidence.compile_events import PlacedEvent
from graphtrace.analyze.graphs.compiles import dynamo_settings, is_inside_a_package
from graphtrace.analyze.graphs.launches import runs_on_device
from graphtrace.model import Compile, Frame, Rank

_PAD = "pad to a few fixed sizes"
_FIXES = {
    Sort.MODE: "One recompile between training and evaluation is normal; keep the mode the same otherwise.",
    Sort.AUTOCAST: "Call it always inside torch.autocast, or always outside.",
    Sort.SETTING: "Change that setting of PyTorch's before the first call, and then leave it.",
    Sort.REQUIRES_GRAD: "Give that tensor the same requires_grad in every call, with detach() or requires_grad_().",
    Sort.PARAMETER_SIZE: (
        "Layers of other sizes need graphs of their own, unless torch._dynamo.config.force_parameter_static_shapes is "
        "False."
    ),
    Sort.SMALL_SIZE: "Sizes 0 and 1 get a graph of their own, even if dynamic, so this dies down by itself.",
    Sort.SIZE: f"Mark the size that varies with torch._dynamo.mark_dynamic, or {_PAD}.",
    Sort.DYNAMIC_SIZE: f"The size is dynamic already, but the graph holds only under that condition; {_PAD}.",
    Sort.STRIDE: "Give that tensor one layout, for instance with contiguous().",
    Sort.DIMENSIONS: "Give that tensor the same number of dimensions in every call.",
    Sort.DTYPE: "Pass tensors of one dtype and device.",
    Sort.OBJECT: "Reuse one object; a new module, function or class on each call needs a new graph.",
    Sort.TYPE: "Pass a value of the same type in every call.",
    Sort.LENGTH: "Keep the container's length and keys fixed, or stack its items into a tensor.",
    Sort.LEARNING_RATE: "Give the optimizer its learning rate as a tensor: lr=torch.tensor(...).",
    Sort.NUMBER: "Pass the number as a tensor, so that its value is no part of the graph.",
    Sort.VALUE: "Keep the value that changes out of the compiled function: branch on it outside, or pass a bool.",
    Sort.GRADIENTS: "Call zero_grad() in every step or, to add up gradients, accept one more compile.",
}
_AFTER_AUTOMATIC_DYNAMIC = (
    "PyTorch makes a size dynamic once it has changed, so this dies down by itself. To save these compiles, call "
    "torch._dynamo.mark_dynamic on the input before the first call; sizes 0 and 1 always get a graph of their own."
)
# Where a package made that choice, the user has no line to change.
_IN_OWN_CODE_ONLY = (Sort.OBJECT, Sort.TYPE, Sort.LENGTH, Sort.NUMBER, Sort.VALUE, Sort.DIMENSIONS, Sort.STRIDE)
_RESIZED = re.compile(r"tensor '(.*)' size mismatch at index (\d+)")
_LOCAL = re.compile(r"L\['(\w+)'\]")


def fix_for(placed: PlacedEvent) -> str | None:
    entry, guard = placed.compile, placed.event.reason
    sort = sort_of(guard)
    if sort in SIZES and is_inside_a_package(entry):
        return None
    if sort is Sort.SIZE:
        return _where_marking_fails(placed) or _FIXES[sort]
    if sort in _IN_OWN_CODE_ONLY and Frame(entry.filename or "", None).in_library:
        return None
    if sort is Sort.VALUE and guard.endswith(("== True", "== False")):
        return None  # a flag has only two graphs
    if sort is Sort.TYPE and re.match(r"___check_type_id\(self\b", guard):
        return None  # each class of module needs its own
    return _FIXES.get(sort)


def fix_after_automatic_dynamic(newest: PlacedEvent) -> str | None:
    if is_inside_a_package(newest.compile):
        return None
    frame = newest.compile.compile_id.frame_id
    earlier = (entry for entry in newest.rank.compiles[: newest.position] if entry.compile_id.frame_id == frame)
    first = next((entry for entry in earlier if entry.function == newest.compile.function), None)
    before, after = _usual_call_ns(newest.rank, first), _usual_call_ns(newest.rank, newest.compile)
    if before and after and after >= thresholds.SLOWER_DYNAMIC_GRAPH_RATIO * before:
        times = f"The dynamic graph takes {duration(after)} a call, where the first took {duration(before)}"
        return f"{times}. If only a few sizes occur, compile with dynamic=False, so that each keeps a graph of its own."
    return _where_marking_fails(newest) or _AFTER_AUTOMATIC_DYNAMIC


def _where_marking_fails(placed: PlacedEvent) -> str | None:
    entries = (placed.compile, *placed.rank.compiles[max(placed.position - 8, 0) : placed.position][::-1])
    if resized := _RESIZED.match(placed.event.reason):
        size = f"{resized[1]}.size()[{resized[2]}]"
        alike = (entry for entry in entries if entry.compile_id.frame_id == placed.compile.compile_id.frame_id)
        for fixed in (each for entry in alike for each in entry.specializations):
            if fixed.symbol and size in (_LOCAL.sub(r"\1", source, count=1) for source in fixed.sources):
                where = f" at {fixed.location}" if fixed.location and not fixed.location.in_torch else ""
                return (
                    f"The code{where} needs that size as a constant, so it cannot be dynamic; change that, or {_PAD}."
                )
    if dynamo_settings(placed.compile).get("automatic_dynamic_shapes") is False:
        return f"With dynamic=False each size gets a graph of its own. If there are many, leave that out, or {_PAD}."
    return None


def _usual_call_ns(rank: Rank, entry: Compile | None) -> int | None:
    executions = rank.executions
    if entry is None or runs_on_device(rank):
        return None
    own = [n for n, graph in enumerate(executions.graphs) if graph.compile is entry and graph.kind != "backward"]
    times = executions.duration_ns[np.isin(executions.graph_index, own) & (executions.duration_ns > 0)]
    # A graph's first call also loads its kernels.
    return int(np.median(times[1:])) if len(times) > 2 else None
