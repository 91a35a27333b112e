"""Which FX nodes Inductor's scheduler put together, noted at compile time.

The groups are kept on the compiled graph as plain built-in data. So they go into PyTorch's caches and come back on a
hit, and a process without graphtrace can still load those entries. No cache key depends on them.
"""

import functools
from typing import Any

from graphtrace.record import faults, patches
from graphtrace.record.worker import Task, Worker

# Cache entries outlive releases: a change of format needs a new name.
_KEPT = "_graphtrace_fusion_1"
_PATCHED = "_graphtrace_notes_fusion"


def patch(debug_module: Any, worker: Worker) -> None:
    """Takes `torch._inductor.debug`, whose logging hook sees each graph's final schedule."""
    original, compiling = debug_module.log_ir_post_fusion, debug_module.V
    if hasattr(original, _PATCHED):
        return

    def note_schedule(lowering: Any, nodes: Any) -> None:
        # Inductor keeps the current graph for each thread.
        with compiling.set_graph_handler(lowering):
            _note_schedule(lowering, nodes)

    @functools.wraps(original)
    def log_ir_post_fusion(nodes: Any, *args: Any, **kwargs: Any) -> Any:
        worker.call(Task(functools.partial(note_schedule, getattr(compiling, "graph", None), nodes), warn))
        return original(nodes, *args, **kwargs)

    setattr(log_ir_post_fusion, _PATCHED, True)
    patches.replace(debug_module, "log_ir_post_fusion", log_ir_post_fusion)


def patch_output_code(output_code_module: Any) -> None:
    """Takes `torch._inductor.output_code`. Hands the groups from the lowering to the graph, before that is cached."""
    graph_class = output_code_module.CompiledFxGraph
    original = graph_class.__init__
    if hasattr(original, _PATCHED):
        return

    @functools.wraps(original)
    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        lowering = kwargs.get("graph", args[1] if len(args) > 1 else None)
        if schedules := getattr(lowering, _KEPT, None):
            # A copy, as a worker that was too slow to be waited for may still add to them.
            setattr(self, _KEPT, [group for groups in list(schedules.values()) for group in groups])

    setattr(__init__, _PATCHED, True)
    patches.replace(graph_class, "__init__", __init__)


def warn(error: Exception) -> None:
    faults.warn_once("not recording which ops each kernel holds", error)


def groups_of(compiled_graph: Any) -> list[dict[str, Any]] | None:
    """None for a cache entry that was compiled without graphtrace."""
    return getattr(compiled_graph, _KEPT, None)


def _note_schedule(lowering: Any, nodes: Any) -> None:
    root = lowering
    while getattr(root, "parent", None) is not None:
        root = root.parent
    subgraph = "" if root is lowering else str(lowering.name)
    # By name, since a C++ wrapper for a GPU schedules each graph twice.
    vars(root).setdefault(_KEPT, {})[subgraph] = [_group(node, lowering.graph, subgraph) for node in nodes]


def _group(scheduled: Any, fx_graph: Any, subgraph: str) -> dict[str, Any]:
    """Only reads attributes: asking the IR for sizes or strides could fix a layout or add a guard."""

    def own(fx_node: Any) -> bool:
        # A subgraph's origins include the parent's node that calls it.
        return getattr(fx_node, "graph", None) is fx_graph

    operations = [member.node for member in scheduled.get_nodes() if member.node is not None]
    outputs = [output for member in scheduled.get_nodes() for output in member.get_outputs()]
    values: dict[str, Any] = {str(output.get_name()): getattr(output.node, "origin_node", None) for output in outputs}
    real_names = scheduled.scheduler.mutation_real_name
    # A weak dependency orders two kernels, and passes no data.
    reads = {str(read.name) for read in scheduled.read_writes.reads if type(read).__name__ != "WeakDep"}
    group = {
        "subgraph": subgraph,
        "nodes": sorted({str(origin.name) for operation in operations for origin in operation.origins if own(origin)}),
        "writes": {name: str(value.name) if own(value) else None for name, value in values.items()},
        "reads": sorted(reads - set(values)),
        "mutates": sorted({str(real_names.get(name, name)) for output in outputs for name in output.get_mutations()}),
    }
    if scheduled.is_extern() or type(scheduled).__name__ == "NopKernelSchedulerNode":
        group |= _unfused(operations[0], outputs)
    return {key: value for key, value in group.items() if value}


def _unfused(operation: Any, outputs: list[Any]) -> dict[str, Any]:
    """What is no generated kernel: the generated code does not state the types of its results."""
    layouts: dict[str, Any] = {str(output.get_name()): getattr(output.node, "layout", None) for output in outputs}
    return {
        "ir": type(operation).__name__,
        "call": str(getattr(operation, "python_kernel_name", None) or ""),
        "types": {
            name: f"{str(layout.dtype).removeprefix('torch.')}[{', '.join(map(str, layout.size))}]"
            for name, layout in layouts.items()
            if type(layout).__name__ in ("FixedLayout", "FlexibleLayout", "CommBufferLayout")
        },
    }
