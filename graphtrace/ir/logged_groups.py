"""Which ops each kernel holds, from what PyTorch logs by itself. What these sources leave open stays unknown."""

from __future__ import annotations

import json
from collections import Counter, defaultdict

from graphtrace.ir.calls import KernelCall
from graphtrace.ir.collectives import is_wait
from graphtrace.ir.fx import FxGraph, Node
from graphtrace.ir.ops import base_of, works_on_tensors
from graphtrace.ir.syntax import ParseError


def read_provenance(text: str, table: str) -> dict[str, list[str]]:
    """One table of the artifact, such as "cppCodeToPost"."""
    try:
        return {key: [str(name) for name in names] for key, names in json.loads(text).get(table, {}).items()}
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise ParseError("the provenance artifact is damaged") from error


def apply_provenance(mapping: dict[str, list[str]], calls: list[KernelCall], graphs: dict[str, FxGraph]) -> bool:
    """Returns whether it told anything."""
    uses = Counter(call.name for call in calls)
    for call in calls:
        # Before there were handles, one entry held the ops of all the calls of a kernel.
        key = call.handle if call.handle in mapping else call.name if uses[call.name] == 1 else None
        graph = graphs.get(call.subgraph)
        if key in mapping and graph:
            nodes = [graph.nodes[name] for name in mapping[key] if name in graph.nodes]
            call.nodes = nodes if call.kind == "generated" else _own_op(nodes, call)
    return any(call.nodes for call in calls)


def _own_op(nodes: list[Node], call: KernelCall) -> list[Node]:
    """An extern call's entry can also name the ops that made its arguments, or a later wait for its result."""
    ops = [node for node in nodes if works_on_tensors(node) and is_wait(node.target) == (call.kind == "wait")]
    return sorted(ops, key=lambda node: node.line)[-1:]


def apply_comments(calls: list[KernelCall], graphs: dict[str, FxGraph]) -> bool:
    """A Triton kernel's "Graph fragment" comment is written when it is first needed. Returns whether any was of use."""
    seen = set()
    used = False
    for call in calls:
        graph = graphs.get(call.subgraph)
        if call.definition and graph and call.name not in seen and not call.nodes:
            found = ((graph.nodes.get(name), target) for name, target in call.definition.fragment)
            call.nodes = [node for node, target in found if node and node.target == target]
            used |= bool(call.nodes)
        seen.add(call.name)
    return used


def apply_parameter_names(calls: list[KernelCall], graphs: dict[str, FxGraph]) -> None:
    """The calls of a user's Triton kernel are, in turn, the nodes that name its pointers."""
    by_pointers: dict[tuple[str, int, frozenset[str]], list[KernelCall]] = defaultdict(list)
    for call in calls:
        if call.definition and call.definition.is_users and call.subgraph in graphs:
            pointers = frozenset(parameter.name for parameter in call.definition.parameters if parameter.dtype)
            by_pointers[call.subgraph, call.invocation, pointers].append(call)
    for (subgraph, _, pointers), alike in by_pointers.items():
        launches = (node for node in graphs[subgraph].nodes.values() if node.op.startswith("triton_kernel_wrapper"))
        nodes = [node for node in launches if pointers.issubset(node.kwargs.get("kwargs") or ())]
        if len(nodes) == len(alike):
            for call, node in zip(alike, nodes, strict=True):
                call.nodes = call.nodes or [node]


def apply_arguments(calls: list[KernelCall], graphs: dict[str, FxGraph]) -> None:
    """An extern call is the node with its op and its arguments, if there is just one such node."""
    taken = {node for call in calls if call.kind != "generated" for node in call.nodes}
    by_op: dict[tuple[str, str], list[Node]] = defaultdict(list)
    for subgraph, graph in graphs.items():
        for node in graph.nodes.values():
            by_op[subgraph, node.op.rstrip("_")].append(node)
    for call in calls:
        if call.kind != "generated" and not call.nodes:
            candidates = (node for node in by_op[call.subgraph, call.op.rstrip("_")] if node not in taken)
            fitting = [node for node in candidates if _takes_arguments_of(node, call, graphs[call.subgraph])]
            if len(fitting) == 1:
                call.nodes = fitting
                taken.update(fitting)


def _takes_arguments_of(node: Node, call: KernelCall, graph: FxGraph) -> bool:
    bases = {base_of(graph.nodes[name], graph) for name in node.inputs if graph.nodes[name].tensor}
    origins = [
        set(buffer.writer.nodes) if buffer.writer else {base for base in bases if base.name == buffer.name}
        for buffer in call.reads
    ]
    # A kernel that only copies an argument into another layout is logged as holding the op itself.
    explained = all(origin & bases or node in origin for origin in origins)
    return explained and all(any(base in origin or node in origin for origin in origins) for base in bases)
