"""One generated kernel's ops as a graph of their own, and a key under which duplicates collapse."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from graphtrace.ir.calls import KernelCall
from graphtrace.ir.fx import FxGraph, Node
from graphtrace.ir.kernels import KernelMap
from graphtrace.ir.ops import base_of, is_view, works_on_tensors
from graphtrace.ir.values import Ref, TensorType, format_arguments, format_value, refs_in
from graphtrace.replay.sizes import Size, evaluate

# Their integer arguments, from this position on, are sizes or places.
_SIZE_ARGUMENTS = {
    **dict.fromkeys(["full", "empty", "empty_strided", "iota", "inductor_random"], 0),
    **dict.fromkeys(["reshape", "view", "_unsafe_view", "expand", "as_strided", "split", "split_with_sizes"], 1),
    "slice": 2,
    "inductor_randint": 2,
    "slice_scatter": 3,
}
_DEVICE_INDEX = re.compile(r", index=\d+\)")


class Slicer:
    """Cuts the calls of one graph, or of one of its subgraphs."""

    def __init__(self, kernels: KernelMap, graph: FxGraph) -> None:
        self.holders, self.graph = kernels.holders, graph
        self.returned = {self._base(name) for name in refs_in(graph.outputs)}
        self.consumers: dict[str, list[Node]] = defaultdict(list)  # of a node, or of its views and parts
        for node in filter(works_on_tensors, graph.nodes.values()):
            for name in node.inputs:
                self.consumers[self._base(name)].append(node)

    def cut(self, call: KernelCall) -> FxGraph | None:
        """None if the trace does not say what the kernel does."""
        # A seed comes in as an input, so that its offset makes no difference.
        ops = [node for node in call.nodes if works_on_tensors(node) and node.op != "inductor_lookup_seed"]
        held = {node.name for node in ops}
        if not held:
            return _copies(call) if call.is_known else None
        results = [name for node in ops for name in self._results(node, held, call)]
        # A template, such as flex attention, has subgraphs inlined.
        used = (self.graph.nodes[name] for op in held for name in self.graph.nodes[op].inputs)
        inlined = [node for node in used if node.kind == "get_attr" and node.target in self.graph.subgraphs]
        inside = held | self._views_inside(held, results) | {node.name for node in inlined}
        body = sorted((self.graph.nodes[name] for name in inside), key=lambda node: node.line)
        inputs = [self.graph.nodes[name] for node in body for name in node.inputs if name not in inside]
        placeholders = [replace(node, kind="placeholder", args=(), kwargs={}) for node in inputs]
        nodes = {node.name: node for node in placeholders + body}
        subgraphs = {node.target: self.graph.subgraphs[node.target] for node in inlined}
        return FxGraph(call.name, nodes, tuple(map(Ref, results)), subgraphs)

    def _base(self, name: str) -> str:
        """A part of a tuple is a value of its own."""
        node = self.graph.nodes[name]
        while (
            (is_view(node) or node.op == "getitem")
            and node.inputs
            and self.graph.nodes[node.inputs[0]].line < node.line
        ):
            parent = self.graph.nodes[node.inputs[0]]
            if node.op == "getitem" and not is_view(parent):
                break
            node = parent
        return node.name

    def _results(self, node: Node, held: set[str], call: KernelCall) -> list[str]:
        """The values of this op that the kernel stores."""
        if node.op == "copy_":
            return []
        names = [node.name] if node.tensor else self._parts(node)
        is_first = self.holders[node][0] is call

        def is_stored(name: str) -> bool:
            consumers = self.consumers[name]
            if not any(consumer.name in held for consumer in consumers):
                return True
            # A kernel that computes the op again does not load it.
            loaders = (other for consumer in consumers for other in self.holders.get(consumer, [None]))
            return is_first and (name in self.returned or any(other not in self.holders[node] for other in loaders))

        return list(filter(is_stored, names))

    def _parts(self, node: Node) -> list[str]:
        return [part.name for part in self.graph.nodes.values() if part.op == "getitem" and part.inputs == [node.name]]

    def _views_inside(self, held: set[str], results: list[str]) -> set[str]:
        """Those between its ops, and those that show one buffer in several ways. Any other view is just an input."""
        used = {name for op in held for name in self.graph.nodes[op].inputs}.union(results)
        ways = Counter(map(self._base, used))
        views = set()
        for name in used:
            origin = base_of(self.graph.nodes[name], self.graph).name
            end = origin if origin in held else self._base(name) if ways[self._base(name)] > 1 else name
            while name != end:
                views.add(name)
                name = self.graph.nodes[name].inputs[0]
        return views


def _copies(call: KernelCall) -> FxGraph | None:
    """A kernel with no op of its own copies values into the layout that an extern call or the caller needs."""
    tensors = (node.tensor for node in (*call.nodes, *call.prepares))
    device = next((tensor.device for tensor in tensors if tensor and tensor.device), None)
    sources = [part or buffer.type for buffer, part in call.reads.items()]
    nodes: list[Node] = []
    for number, written in enumerate(buffer.type for buffer in call.writes):
        source = next((read for read in sources if read and written and read.shape == written.shape), None)
        if source is None or written is None:
            return None
        sources.remove(source)
        names = f"target_{number}", f"source_{number}"
        for name, tensor in zip(names, (written, replace(source, dtype=written.dtype)), strict=True):
            nodes.append(Node(name, "placeholder", name, annotation=_annotation(tensor, device)))
        nodes.append(Node(f"copy_{number}", "call_function", "torch.ops.aten.copy_.default", tuple(map(Ref, names))))
    return FxGraph(call.name, {node.name: node for node in nodes}, ()) if nodes else None


def _annotation(tensor: TensorType, device: str | None) -> str:
    stride = "" if tensor.stride is None else f"[{', '.join(map(str, tensor.stride))}]"
    return f"{tensor}{stride}{device or ''}"


def signature(graph: FxGraph, hints: Mapping[str, int], ignore_shapes: bool = False) -> str:
    """Equal for equal ops, wiring, scalars and input types. Names, device indexes and symbols make no difference."""
    numbers = {name: f"%{number}" for number, name in enumerate(graph.nodes)}
    lines = []
    for node in graph.nodes.values():
        if node.kind == "placeholder":
            lines.append(_input_type(node, hints, ignore_shapes))
        elif node.target in graph.subgraphs:
            lines.append(signature(graph.subgraphs[node.target], hints, ignore_shapes))
        else:
            args = _without_sizes(node) if ignore_shapes else node.args
            lines.append(f"{node.target}({format_arguments(args, node.kwargs, numbers.__getitem__)})")
    lines.append(format_value(graph.outputs, numbers.__getitem__))
    return _DEVICE_INDEX.sub(")", "\n".join(lines))


def _input_type(node: Node, hints: Mapping[str, int], ignore_shapes: bool) -> str:
    def shown(size: Size) -> str:
        return str(size) if isinstance(size, int) else f"dynamic {evaluate(size, hints)}"

    tensor = node.tensor
    if tensor is None:
        is_size = node.annotation and node.annotation.startswith("Sym(") and not ignore_shapes
        return shown(str(node.annotation)[len("Sym(") : -1]) if is_size else "other"
    kind = f"{tensor.dtype} {(tensor.device or '').partition(':')[0]}"
    if ignore_shapes:
        return f"{kind} {len(tensor.shape)}"
    steps = [step for size, step in zip(tensor.shape, tensor.stride or (), strict=False) if size != 1]
    return f"{kind} {list(map(shown, tensor.shape))} {list(map(shown, steps))}"


def _without_sizes(node: Node) -> tuple[Any, ...]:
    def blank(value: Any) -> Any:
        return list(map(blank, value)) if isinstance(value, list) else ... if type(value) is int else value

    first = _SIZE_ARGUMENTS.get(node.op, len(node.args))
    last = first + 1 if node.op in ("full", "split", "split_with_sizes") else len(node.args)
    return (*node.args[:first], *map(blank, node.args[first:last]), *node.args[last:])
