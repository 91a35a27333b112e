"""The collectives of an FX graph."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from graphtrace.ir.fx import FxGraph, Node
from graphtrace.ir.ops import base_of, is_view
from graphtrace.ir.values import Ref, format_value, refs_in

_NAMESPACES = re.compile(r"torch\.ops\.(_?c10d\w*|_dtensor|symm_mem)\.")
# The short name, the spellings, and the functional op's parameters after its input.
_KINDS = (
    ("reduce_scatter", "reduce_scatter", ("reduce_op", "group_size", "group_name")),
    ("all_reduce", "all_?reduce", ("reduce_op", "group_name")),
    ("all_gather", "all_?gather", ("group_size", "group_name")),
    ("all_to_all", "all_?to_?all", ("output_split_sizes", "input_split_sizes", "group_name")),
    ("broadcast", "broadcast", ("src", "group_name")),
    ("send", "^i?send", ("dst", "tag", "group_name")),
    ("recv", "^i?recv", ("src", "tag", "group_name")),
    ("batch_p2p", "batch_p2p", ("op_list", "peer_list", "tag_list", "tensors", "group_name")),
    ("barrier", "barrier", ()),
)
_REDUCTIONS = ("sum", "avg", "product", "min", "max", "band", "bor", "bxor", "premul_sum")


@dataclass(frozen=True, slots=True)
class Collective:
    op: str  # "all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast", "send", "recv", ...
    group: str | None  # the process group's name; None where the graph takes the group as a value
    shape: tuple[int | str, ...] | None  # of its input; of the first, if it has several
    dtype: str | None
    waited: bool  # whether this graph waits for it
    reduce_op: str | None = None
    group_size: int | None = None  # only all_gather and reduce_scatter state it
    filename: str | None = None
    line: int | None = None
    returned: bool = False  # whether the graph returns it unwaited, so that the caller may wait
    root: int | None = None  # a broadcast's source, or the peer of a send or recv
    tensors: int = 1  # more for a coalesced one
    # Only a recorded call tells these.
    tag: int | None = None  # of a send or recv
    device: str | None = None  # its type


def collective_kind(target: str) -> str | None:
    """The short name of the collective that `torch.ops...` names, if it names one."""
    namespace = _NAMESPACES.match(target)
    name = target[namespace.end() :] if namespace else ""
    return next((kind for kind, spelling, _ in _KINDS if re.search(spelling, name)), None) if name else None


def may_communicate(text: str) -> bool:
    """A quick look at a printed graph. If not, it has no collectives and need not be parsed for them."""
    return _NAMESPACES.search(text) is not None


def is_wait(target: str) -> bool:
    return bool(_NAMESPACES.match(target)) and ".wait_tensor" in target


def find_collectives(graph: FxGraph) -> list[Collective]:
    """In order. Those of a subgraph stand at each place that uses it."""
    found: list[Collective] = []
    users: dict[str, list[Node]] = defaultdict(list)
    for node in graph.nodes.values():
        for inner in (each for subgraph in _subgraphs_of(node, graph) for each in find_collectives(subgraph)):
            if inner.returned:
                users = users or _users(graph)
                waited, returned = _fate(node, _results(node, [], users), graph, users)
                inner = replace(inner, waited=waited, returned=returned)
            found.append(inner)
        if kind := collective_kind(node.target):
            users = users or _users(graph)
            found.append(_describe(node, kind, graph, users))
    return found


def _subgraphs_of(node: Node, graph: FxGraph) -> list[FxGraph]:
    given = [graph.nodes[name].target for name in node.inputs if graph.nodes[name].kind == "get_attr"]
    names = [node.target] if node.kind == "call_module" else given
    return [graph.subgraphs[name] for name in names if name in graph.subgraphs]


def _fate(node: Node, results: set[str], graph: FxGraph, users: dict[str, list[Node]]) -> tuple[bool, bool]:
    """Whether the graph waits for these results of the node and, if not, whether it returns one."""
    later = (user for name in results for user in users[name] if user.line > node.line)
    waited = any(_waits_for_an_argument(user, graph) for user in later)
    return waited, not waited and not results.isdisjoint(refs_in(graph.outputs))


def _waits_for_an_argument(node: Node, graph: FxGraph) -> bool:
    return is_wait(node.target) or any(
        base_of(subgraph.nodes[name], subgraph).kind == "placeholder"
        for subgraph in _subgraphs_of(node, graph)
        for inner in subgraph.nodes.values()
        if _waits_for_an_argument(inner, subgraph)
        for name in inner.inputs
    )


def _users(graph: FxGraph) -> dict[str, list[Node]]:
    users = defaultdict(list)
    for node in graph.nodes.values():
        for name in node.inputs:
            users[name].append(node)
    return users


def _describe(node: Node, kind: str, graph: FxGraph, users: dict[str, list[Node]]) -> Collective:
    functional = "c10d_functional" in node.target or "_dtensor" in node.target
    parameters = next(parameters for name, _, parameters in _KINDS if name == kind) if functional else ()
    named: dict[str, Any] = dict(zip(parameters, node.args[1:], strict=False)) | node.kwargs
    words = [arg for arg in node.args if isinstance(arg, str)]
    group = named.get("group_name", next((word for word in reversed(words) if word not in _REDUCTIONS), None))
    reduce_op = named.get("reduce_op", next((word for word in words if word in _REDUCTIONS), None))
    inputs = list(refs_in(node.args[:1] or list(node.kwargs.values())[:1]))
    tensor = graph.nodes[inputs[0]].tensor if inputs else None
    waited, returned = _fate(node, _results(node, inputs, users), graph, users) if functional else (True, False)
    root = named.get("src", named.get("dst"))
    return Collective(
        op=kind,
        group=_word(group),
        shape=tensor.shape if tensor else None,
        dtype=tensor.dtype if tensor else None,
        waited=waited,
        reduce_op=_word(reduce_op),
        group_size=size if isinstance(size := named.get("group_size"), int) else None,
        filename=node.source.filename if node.source else None,
        line=node.source.line if node.source else None,
        returned=returned,
        root=root if isinstance(root, int) else None,
        tensors=max(len(inputs), 1),
    )


def _results(node: Node, inputs: list[str], users: dict[str, list[Node]]) -> set[str]:
    """The nodes that name what the collective writes."""
    pending = [node.name, *refs_in(node.kwargs.get("out")), *(inputs if node.op.endswith("_") else ())]
    results: set[str] = set()
    while pending:
        if (name := pending.pop()) not in results:
            results.add(name)
            pending += [user.name for user in users[name] if is_view(user) or user.op == "getitem"]
    return results


def _word(value: Any) -> str | None:
    if value is None or isinstance(value, Ref):
        return None
    return value if isinstance(value, str) else format_value(value)
