"""Joins the scheduler's groups, as the recorder logged them, to the calls in the output code."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from graphtrace.ir.calls import KernelCall
from graphtrace.ir.fx import FxGraph, Node
from graphtrace.ir.ops import base_of, is_view, works_on_tensors
from graphtrace.ir.sizes import UNKNOWN_DTYPE
from graphtrace.ir.syntax import ParseError
from graphtrace.ir.values import TensorType, parse_tensor_type, short_dtype
from graphtrace.ir.wrapper import USERS_KERNEL, Mutations

# Inductor's names for what allocates or names memory, and runs nothing.
_NO_CALL = ("MultiOutput", "ConcatKernel", "ComputedBuffer")
# What leaves no buffer's name in the code is found by the kind or the name of its call.
_UNNAMED = {"Conditional": "control", "Switch": "control", "WhileLoop": "control", "DynamicScalar": "Tensor.item"}


@dataclass(eq=False)
class Group:
    subgraph: str
    nodes: set[str]
    writes: dict[str, str | None]
    reads: list[str]
    mutates: list[str]
    ir: str  # "" for a generated kernel
    call: str
    types: dict[str, str]
    held: set[str] = field(default_factory=set)  # `nodes` without those that it only reads


def read_groups(text: str) -> list[Group]:
    try:
        return [_group(entry) for entry in json.loads(text)]
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise ParseError("the recorded fusion groups are damaged") from error


def _group(entry: dict[str, Any]) -> Group:
    return Group(
        subgraph=str(entry.get("subgraph", "")),
        nodes=set(map(str, entry.get("nodes", ()))),
        writes={name: str(value) if value else None for name, value in entry.get("writes", {}).items()},
        reads=list(map(str, entry.get("reads", ()))),
        mutates=list(map(str, entry.get("mutates", ()))),
        ir=str(entry.get("ir", "")),
        call=str(entry.get("call", "")),
        types={name: str(value) for name, value in entry.get("types", {}).items()},
    )


def mutations_of(groups: list[Group]) -> Mutations:
    mutations = defaultdict(list)
    for group in groups:
        if group.call or group.ir == USERS_KERNEL:
            mutations[group.subgraph, group.call or USERS_KERNEL].append(group.mutates)
    return mutations


def apply_groups(groups: list[Group], calls: list[KernelCall], graphs: dict[str, FxGraph]) -> set[Node]:
    """Gives each call its nodes. Returns the ops that the scheduler dealt with and that need no call."""
    _complete_types(groups, calls)
    free: set[Node] = set()
    for subgraph, graph in graphs.items():
        own = [group for group in groups if group.subgraph == subgraph]
        _prune(own, graph)
        inside = sorted((call for call in calls if call.subgraph == subgraph), key=lambda call: call.invocation)
        for _, invocation in groupby(inside, lambda call: call.invocation):
            for group, call in join(own, list(invocation)):
                call.nodes += [graph.nodes[name] for name in group.held]
        _name_last_steps(own, inside, graph)
        without_call = (group for group in own if group.ir in _NO_CALL or group.ir == "InvokeSubgraph")
        free.update(graph.nodes[name] for group in without_call for name in group.held)
    return free


def _name_last_steps(groups: list[Group], calls: list[KernelCall], graph: FxGraph) -> None:
    """The wrapper's own calls that end a reduction and convert its result have no group, but the result has one."""
    values = {name: value or "" for group in groups for name, value in group.writes.items()}
    for call in reversed(calls):
        if not call.ends_a_reduction:
            continue
        if not call.nodes:
            call.nodes = [graph.nodes[values[n]] for n in call.written_names if values.get(n, "") in graph.nodes]
        for writer in (buffer.writer for buffer in call.inputs):
            if writer and writer.ends_a_reduction:
                writer.nodes = list(call.nodes)


def join(groups: list[Group], calls: list[KernelCall]) -> list[tuple[Group, KernelCall]]:
    """Both are in the order of execution. A group belongs to the next call that writes one of its buffers."""
    places: dict[str, list[KernelCall]] = defaultdict(list)
    for call in calls:
        for key in {*call.written_names, call.name, call.kind}:
            places[key].append(call)
    pairs = []
    last = None
    for group in groups:
        keys = [*group.writes, *group.mutates]
        if group.ir in _UNNAMED:
            keys = [_UNNAMED[group.ir]]
        elif group.call and group.call in places:
            keys = [group.call]
        found = [call for key in keys for call in places.get(key, ()) if _can_follow(last, call, group)]
        if found and group.ir not in _NO_CALL:
            last = min(found, key=lambda call: call.index)
            pairs.append((group, last))
    return pairs


def _can_follow(last: KernelCall | None, call: KernelCall, group: Group) -> bool:
    if not group.ir and call.kind != "generated":
        return False
    if call is last:
        # One C++ function holds all the loops between two extern calls.
        return not group.ir and call.definition is not None and call.definition.language == "cpp"
    return last is None or call.index > last.index


def _complete_types(groups: list[Group], calls: list[KernelCall]) -> None:
    stated = {name: text for group in groups for name, text in group.types.items()}
    for buffer in (buffer for call in calls for buffer in call.writes):
        if buffer.type is None or buffer.type.dtype == UNKNOWN_DTYPE:
            earlier = [old.type for old in buffer.writer.updates if old.name == buffer.name] if buffer.writer else []
            buffer.type = _recorded_type(stated.get(buffer.name)) or next(iter(earlier), None) or buffer.type


def _recorded_type(text: str | None) -> TensorType | None:
    tensor = parse_tensor_type(text) if text else None
    return tensor and TensorType(short_dtype(tensor.dtype), tensor.shape)


def _prune(groups: list[Group], graph: FxGraph) -> None:
    """Inductor's origins include ops that a group reads the result of. Those must not count as recomputed."""
    writers: dict[str, Group] = {}
    computed: set[str] = set()
    named = {name for group in groups for name in group.nodes}
    for group in groups:
        origins = {graph.nodes[name] for name in group.nodes if name in graph.nodes}
        nodes = sorted(origins if group.ir else _with_inlined(origins, named, graph), key=lambda node: node.line)
        ops = [node.name for node in nodes if works_on_tensors(node)]
        certain = {node.name for node in nodes if node.name not in computed or node.name in group.writes.values()}
        if group.ir or certain.isdisjoint(ops):
            # It is there for its last op, also if an earlier kernel prepared or began that.
            certain.update(ops[-1:])
        group.held = certain if group.ir else _with_recomputed(group, certain, nodes, writers, graph)
        computed.update(name for name in group.held if works_on_tensors(graph.nodes[name]))
        writers |= dict.fromkeys(group.writes, group)


def _with_inlined(origins: set[Node], named: set[str], graph: FxGraph) -> set[Node]:
    """Torch 2.8 loses origins behind a view. An op that no group names has no buffer, so its user computes it."""
    found = set(origins)
    # A template such as flex attention can ignore some of its arguments.
    pending = [node for node in origins if "higher_order" not in node.target]
    while pending:
        for node in (graph.nodes[name] for name in pending.pop().inputs):
            if node not in found and (is_view(node) or (node.name not in named and works_on_tensors(node))):
                found.add(node)
                pending.append(node)
    return found


def _with_recomputed(
    group: Group, certain: set[str], nodes: list[Node], writers: dict[str, Group], graph: FxGraph
) -> set[str]:
    """Adds the earlier groups' ops that this one has the inputs for, needs, and does not load."""
    loaded = {writers[name].writes[name] for name in group.reads if name in writers}
    at_hand = {value for name in group.reads for value in _values_in(name, writers.get(name), group.subgraph, graph)}
    possible = set()
    for node in nodes:
        bases = [base_of(graph.nodes[name], graph) for name in node.inputs]
        needs = {base.name for base in bases if base.kind != "get_attr" and (base.tensor or works_on_tensors(base))}
        if node.name in certain or (node.name not in loaded and needs <= at_hand):
            possible.add(node.name)
            at_hand.add(node.name)
    held = {name for name in certain if works_on_tensors(graph.nodes[name])} or set(certain)
    for node in reversed(nodes):
        if node.name in held:
            held.update(possible.intersection(node.inputs))
    return held


def _values_in(buffer: str, writer: Group | None, subgraph: str, graph: FxGraph) -> set[str]:
    """The nodes whose value a buffer may hold."""
    inputs = [buffer] if writer is None else writer.mutates
    values = {name.removeprefix(f"{subgraph}_") if subgraph else name for name in inputs}
    if writer is None:
        return values
    value = graph.nodes.get(writer.writes[buffer] or "")
    if value and base_of(value, graph).name in writer.held:
        return values | {base_of(value, graph).name}
    # Where Inductor does not say, it is one of the writer's results, or an argument laid out for one.
    held = [graph.nodes[name] for name in writer.held]
    used = {name for node in held for name in node.inputs}
    results = [node for node in held if node.name not in used]
    arguments = [graph.nodes[name] for node in results for name in node.inputs]
    return values | {base_of(node, graph).name for node in results + arguments}
