"""A graph's kernel calls, each with the post-grad nodes that it holds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from graphtrace.ir.calls import KernelCall, Program
from graphtrace.ir.collectives import may_communicate
from graphtrace.ir.fx import FxGraph, Node, parse_graph
from graphtrace.ir.logged_groups import (
    apply_arguments,
    apply_comments,
    apply_parameter_names,
    apply_provenance,
    read_provenance,
)
from graphtrace.ir.ops import works_on_tensors
from graphtrace.ir.recorded_groups import Group, apply_groups, mutations_of, read_groups
from graphtrace.ir.sizes import UNKNOWN_DTYPE
from graphtrace.ir.syntax import ParseError
from graphtrace.ir.wrapper import parse_output_code

_Dump = TypeVar("_Dump")
# The dumps that `map_kernels` looks at.
DUMP_KINDS = ("output_code", "post_grad_graph", "aot_graph", "fusion_groups", "provenance")
RECORDED, PROVENANCE, COMMENTS = "recorded fusion groups", "PyTorch's provenance", "Triton comments"


@dataclass(eq=False)
class KernelMap:
    program: Program
    graph_kind: str | None = None  # the dump that the nodes are from: "post_grad_graph", else "aot_graph"
    graphs: dict[str, FxGraph] = field(default_factory=dict)  # by `KernelCall.subgraph`; empty without such a dump
    sources: list[str] = field(default_factory=list)  # of the calls' nodes: RECORDED, PROVENANCE, COMMENTS
    free: set[Node] = field(default_factory=set)  # ops that need no kernel, such as a concatenation in place
    problems: list[str] = field(default_factory=list)

    @property
    def calls(self) -> list[KernelCall]:
        return self.program.calls

    @cached_property
    def holders(self) -> dict[Node, list[KernelCall]]:
        """The calls that compute each node."""
        holders = defaultdict(list)
        for call in self.calls:
            for node in call.nodes:
                holders[node].append(call)
        return dict(holders)

    @cached_property
    def ops(self) -> list[Node]:
        """The nodes that need a kernel. A subgraph that is inlined into a kernel, such as a mask, has none."""
        called = {"", *(call.subgraph for call in self.calls)}
        nodes = (node for name, graph in self.graphs.items() if name in called for node in graph.nodes.values())
        return [node for node in nodes if works_on_tensors(node) and (node not in self.free or node in self.holders)]

    @property
    def covered(self) -> int:
        """How many of `ops` have a known kernel."""
        return sum(node in self.holders for node in self.ops)

    @property
    def coverage(self) -> str:
        """One sentence on the source of the calls' nodes and on how much it covers."""
        if not self.graphs:
            return "The trace has no FX graph for this code, so the ops of its kernels are unknown."
        if not self.sources:
            return "The trace does not say which ops each kernel holds. Record with graphtrace on a cold cache to see."
        known = sum(call.is_known for call in self.calls)
        share = f" ({self.covered * 100 // len(self.ops)}%)" if self.ops else ""
        return (
            f"From {' and '.join(self.sources)}: {self.covered:,} of {len(self.ops):,} ops{share}"
            f" and {known:,} of {len(self.calls):,} kernel calls."
        )

    @property
    def remarks(self) -> str:
        """The coverage, and what could not be read."""
        return " ".join([self.coverage, *(f"{problem[0].upper()}{problem[1:]}." for problem in self.problems)])


def kernel_dumps(dumps: Mapping[str, _Dump]) -> dict[str, _Dump]:
    """Those of a graph's dumps that `map_kernels` needs."""
    unneeded = "aot_graph" if "post_grad_graph" in dumps else None
    return {kind: dumps[kind] for kind in DUMP_KINDS if kind in dumps and kind != unneeded}


def map_kernels(dumps: Mapping[str, str]) -> KernelMap:
    """`dumps` has the texts of those DUMP_KINDS that there are. Raises ParseError if the output code is unusable."""
    if "output_code" not in dumps:
        raise ParseError("the trace has no output code for it")
    try:
        return _map_kernels(dumps)
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        # Each release of PyTorch writes new forms, and one of them must not cost the user the other graphs.
        raise ParseError(f"its code has a form that graphtrace does not know ({error!r})") from error


def _map_kernels(dumps: Mapping[str, str]) -> KernelMap:
    problems: list[str] = []
    groups = _groups(dumps, problems)
    result = KernelMap(parse_output_code(dumps["output_code"], mutations_of(groups)), problems=problems)
    _read_graph(result, dumps)
    if groups:
        result.free = apply_groups(groups, result.calls, result.graphs)
        result.sources += [RECORDED] * bool(result.free or any(call.nodes for call in result.calls))
    if not result.sources:
        _fall_back(result, dumps)
    for call in result.calls:
        call.nodes = sorted(set(call.nodes), key=lambda node: (node.line, node.name))
    _set_apart_prepared_ops(result.calls)
    _complete_types(result)
    return result


def _set_apart_prepared_ops(calls: list[KernelCall]) -> None:
    """Inductor counts an extern op among the origins of the kernel that writes its argument."""
    others = [call for call in calls if call.kind != "generated" or (call.definition and call.definition.is_users)]
    theirs = {node for call in others if not call.ends_a_reduction for node in call.nodes}
    # One of PyTorch's own ops can be generated in one place and called in another.
    called = {call.name for call in others if not call.name.startswith(("torch.ops.aten.", "torch.ops.prims."))}
    for call in calls:
        if call.kind == "generated" and not (call.definition and call.definition.is_users):
            call.prepares = [n for n in call.ops if n in theirs or n.target in called or may_communicate(n.target)]
            call.nodes = [node for node in call.nodes if node not in call.prepares]
        for writer in (buffer.writer for buffer in call.inputs if buffer.writer):
            if writer.name == "Tensor.zero_" and not writer.is_known:  # it clears the kernel's workspace
                writer.prepares = call.ops[-1:]


def _groups(dumps: Mapping[str, str], problems: list[str]) -> list[Group]:
    try:
        return read_groups(dumps.get("fusion_groups", "[]"))
    except ParseError as error:
        problems.append(str(error))
        return []


def _read_graph(result: KernelMap, dumps: Mapping[str, str]) -> None:
    for kind in ("post_grad_graph", "aot_graph"):
        if kind in dumps:
            try:
                graph = parse_graph(dumps[kind])
            except ParseError as error:
                result.problems.append(str(error))
                continue
            result.graph_kind = kind
            # Inductor names a subgraph's function by its path.
            result.graphs = {path.replace(".", "_"): subgraph for path, subgraph in graph.walk()}
            if kind == "aot_graph":
                result.problems.append("there is no post-grad graph, so the ops are those of the AOT graph")
            return


def _fall_back(result: KernelMap, dumps: Mapping[str, str]) -> None:
    try:
        mapping = read_provenance(dumps.get("provenance", "{}"), "cppCodeToPost")
    except ParseError as error:
        mapping = {}
        result.problems.append(str(error))
    if apply_provenance(mapping, result.calls, result.graphs):
        result.sources.append(PROVENANCE)
    if apply_comments(result.calls, result.graphs):
        result.sources.append(COMMENTS)
    if result.sources:
        apply_parameter_names(result.calls, result.graphs)
        apply_arguments(result.calls, result.graphs)


def _complete_types(result: KernelMap) -> None:
    """Where the code is silent, the graph knows the types of the inputs and of an extern call's one result."""
    inputs = result.graphs[""].nodes if result.graphs else {}
    for call in result.calls:
        known = [(buffer, inputs.get(buffer.name)) for buffer in call.inputs if buffer.writer is None]
        if call.kind != "generated" and len(call.writes) == len(call.nodes) == 1:
            known.append((call.writes[0], call.nodes[0]))
        for buffer, node in known:
            if node and node.tensor and (buffer.type is None or buffer.type.dtype == UNKNOWN_DTYPE):
                buffer.type = replace(buffer.type or node.tensor, dtype=node.tensor.dtype)
