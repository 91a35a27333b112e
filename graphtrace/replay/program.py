"""A graph, or a piece of one, with all that is needed to run it again."""

from __future__ import annotations

import copy
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from graphtrace.ir.collectives import Collective, find_collectives
from graphtrace.ir.fx import FxGraph, Node, parse_graph
from graphtrace.ir.ops import works_on_tensors
from graphtrace.ir.sizes import evaluate_type
from graphtrace.ir.syntax import ParseError
from graphtrace.ir.values import Ref, TensorType
from graphtrace.model import Graph
from graphtrace.replay import recorded_setup
from graphtrace.replay.domains import Domain, find_domains
from graphtrace.replay.sizes import SYMBOL, CannotReplay

_GUESSED_SIZE = 8
# With a fake group, other collectives return whatever was in memory.
_DEFINED_WHEN_FAKE = ("all_reduce", "all_gather", "broadcast")


class Origin:
    """What the trace says about one graph. Raises CannotReplay."""

    def __init__(self, graph: Graph, world_size: int) -> None:
        self.graph, self.world_size = graph, world_size
        kind = next((kind for kind in ("post_grad_graph", "aot_graph") if kind in graph.dumps), None)
        if kind is None and graph.backend != "inductor":
            raise CannotReplay(f"its backend, {graph.backend}, logs no ATen ops; record it with aot_eager or Inductor")
        if kind is None:
            raise CannotReplay("the trace does not hold this graph's ops")
        try:
            self.annotated = parse_graph(graph.dumps[kind].text)
        except ParseError as error:
            raise CannotReplay(str(error)) from error
        self.is_post_grad = kind == "post_grad_graph"
        self.tf32 = "cuda" in graph.devices and recorded_setup.allows_tf32(graph.dumps)
        self.runnable = self._text("runnable")
        self.recorded_hints = recorded_setup.size_hints(self.annotated, self.runnable, self._text("output_code"))
        self.hints = dict.fromkeys(_symbols(self.annotated), _GUESSED_SIZE) | self.recorded_hints

    @cached_property
    def domains(self) -> dict[str, Domain]:
        return find_domains(self.annotated, self.hints)

    def within(self, graph: FxGraph) -> Origin:
        """For pieces of `graph`, which is this graph or one of its subgraphs."""
        origin = copy.copy(self)
        origin.annotated, origin.hints = graph, dict.fromkeys(_symbols(graph), _GUESSED_SIZE) | self.hints
        origin.domains = find_domains(graph, origin.hints)
        return origin

    def whole(self) -> Program:
        """Preferably the graph as Inductor got it: its passes add ops that only Inductor can run."""
        with suppress(ParseError, CannotReplay):
            return Program(self, self._annotated_runnable(), self.graph.kind, after_passes=False)
        return Program(self, constants_as_inputs(self.annotated), self.graph.kind, self.is_post_grad)

    def _annotated_runnable(self) -> FxGraph:
        """The dump has neither types nor, in most releases, subgraphs."""
        # Where it has subgraphs, their classes come first.
        graph = parse_graph(self.runnable[max(self.runnable.find("\nclass Repro("), 0) :])
        for node in graph.nodes.values():
            if node.kind in ("placeholder", "get_attr"):
                twin = self.annotated.nodes.get(node.name)
                if twin is None or (twin.kind, twin.target) != (node.kind, node.target):
                    raise CannotReplay
                if node.kind == "get_attr" and twin.tensor is None:
                    raise CannotReplay
                node.annotation = twin.annotation
        return constants_as_inputs(graph)

    def _text(self, kind: str) -> str:
        return self.graph.dumps[kind].text if kind in self.graph.dumps else ""


@dataclass(eq=False)
class Program:
    origin: Origin
    graph: FxGraph  # its placeholders have annotations, and the names they have in the origin
    kind: str
    after_passes: bool
    is_kernel: bool = False

    @cached_property
    def inputs(self) -> list[Node]:
        return [node for node in self.graph.nodes.values() if node.kind == "placeholder"]

    @cached_property
    def sizes(self) -> dict[str, int]:
        names = {name for node in self.inputs for name in SYMBOL.findall(node.annotation or "")}
        return {name: self.origin.hints[name] for name in sorted(names) if name in self.origin.hints}

    @cached_property
    def device(self) -> str:
        """The type of its accelerator, if it uses one."""
        known = self.origin.annotated.nodes
        tensors = [known.get(name, node).tensor for name, node in self.graph.nodes.items()]
        types = [tensor.device.partition(":")[0] for tensor in tensors if tensor and tensor.device]
        usable = (name for name in types or self.origin.graph.devices if name.isidentifier())
        return next((name for name in usable if name not in ("cpu", "meta")), "cpu")

    @property
    def settings(self) -> dict[str, Any]:
        settings = recorded_setup.inductor_settings(self.origin.runnable)
        # These passes have run, and assume a graph without the in-place ops that they left in it.
        return settings | ({"pattern_matcher": False, "reorder_for_locality": False} if self.after_passes else {})

    @cached_property
    def collectives(self) -> list[Collective]:
        return find_collectives(self.graph)

    @property
    def groups(self) -> dict[str, int]:
        if not self.collectives:
            return {}
        stated = {found.group: found.group_size for found in self.collectives if found.group_size}
        known = recorded_setup.group_sizes(self.origin.runnable) | stated
        names = [found.group for found in self.collectives if found.group is not None]
        return {name: known.get(name, self.origin.world_size) for name in names}

    @cached_property
    def outputs(self) -> list[Any]:
        return list(self.graph.outputs) if isinstance(self.graph.outputs, list | tuple) else [self.graph.outputs]

    @property
    def undefined_outputs(self) -> list[int]:
        return [n for n, value in enumerate(self.outputs) if isinstance(value, Ref) and self._is_undefined(value.name)]

    @property
    def incomparable(self) -> str | None:
        undefined = [found.op for found in self.collectives if found.op not in _DEFINED_WHEN_FAKE]
        return f"a fake {undefined[0]} returns no data" if undefined else None

    @property
    def notes(self) -> list[str]:
        guessed = [name for name in self.sizes if name not in self.origin.recorded_hints]
        recorded = [f"{name}={value}" for name, value in self.sizes.items() if name not in guessed]
        has_tf32 = self.origin.tf32 and not self.is_kernel
        has_flex = any(node.op.startswith("flex_attention") for node in self.graph.nodes.values())
        return [
            *(["a block mask that is an input was made dense"] if has_flex else []),
            *(["TF32 is allowed on CUDA, as in the job"] if has_tf32 else []),
            *(["fake process group: no communication was timed"] if self.collectives else []),
            *([f"dynamic sizes, run at {', '.join(recorded)}"] if recorded else []),
            *([f"the trace has no value for {', '.join(guessed)}: run at {_GUESSED_SIZE}"] if guessed else []),
        ]

    @property
    def bytes_made(self) -> int:
        nodes = filter(works_on_tensors, self.origin.annotated.nodes.values())
        return sum(self.nbytes(node.tensor) for node in nodes if node.tensor)

    def nbytes(self, tensor: TensorType) -> int:
        return evaluate_type(tensor, self.origin.hints).nbytes or 0

    def _is_undefined(self, name: str) -> bool:
        node = self.graph.nodes[name]
        if node.op == "getitem" and isinstance(node.args[0], Ref):
            # On a GPU, attention returns a random state that it sets only for dropout.
            twin = self.origin.annotated.nodes.get(name)
            is_float = twin and twin.tensor and "f" in twin.tensor.dtype
            maker = self.graph.nodes[node.args[0].name].op
            if maker.startswith("_scaled_dot_product"):
                return node.args[1] not in (0, 1) and not (is_float and maker.endswith("backward"))
            return maker.startswith("_embedding_bag") and node.args[1] != 0
        return node.kind == "call_function" and node.op.startswith(("empty", "new_empty"))


def constants_as_inputs(graph: FxGraph) -> FxGraph:
    nodes = {
        name: replace(node, kind="placeholder") if node.kind == "get_attr" and node.tensor else node
        for name, node in graph.nodes.items()
    }
    return replace(graph, nodes=nodes)


def _symbols(graph: FxGraph) -> set[str]:
    annotations = " ".join({node.annotation or "" for node in graph.nodes.values()})
    return {name for name in SYMBOL.findall(annotations) if not name.startswith("z")}
