"""The calls that a graph's generated code makes, and the buffers that they pass."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from graphtrace.ir.definitions import Definition
from graphtrace.ir.fx import Node
from graphtrace.ir.ops import works_on_tensors
from graphtrace.ir.sizes import evaluate_type
from graphtrace.ir.values import TensorType


@dataclass(eq=False, slots=True)
class Buffer:
    """One value. Memory that is reused or changed in place holds a new Buffer each time."""

    name: str
    type: TensorType | None = None  # its dtype is "?" where the code does not say
    writer: KernelCall | None = field(default=None, repr=False)  # None for an input or a constant


@dataclass(eq=False, slots=True)
class KernelCall:
    index: int  # in the order of the code, from 0
    name: str  # in full: "cpp_fused_add_0", "extern_kernels.mm"
    kind: str  # "generated", "extern", "collective", "wait" or "control" (a branch or a loop)
    line: int  # in the output code, from 1
    subgraph: str = ""  # the function that makes the call, such as "true_graph_0"; "" for the main graph
    invocation: int = 0  # tells apart the uses of one subgraph
    definition: Definition | None = field(default=None, repr=False)
    control: KernelCall | None = field(default=None, repr=False)  # the branch or loop that it runs under
    reads: dict[Buffer, TensorType | None] = field(default_factory=dict, repr=False)  # with the part that is read
    updates: list[Buffer] = field(default_factory=list, repr=False)  # what it writes over, maybe in part
    writes: list[Buffer] = field(default_factory=list, repr=False)
    written_names: set[str] = field(default_factory=set, repr=False)  # also earlier names of memory reused in place
    handle: str | None = field(default=None, repr=False)  # its key in PyTorch's provenance
    nodes: list[Node] = field(default_factory=list, repr=False)  # in graph order; empty if unknown
    prepares: list[Node] = field(default_factory=list, repr=False)  # other calls' ops, whose arguments it lays out

    @property
    def op(self) -> str:
        """An extern call's name without namespace and overload: "mm"."""
        parts = self.name.removeprefix("torch.ops.").split(".")
        return parts[min(1, len(parts) - 1)]

    @property
    def ops(self) -> list[Node]:
        """Its nodes without views, unless it does nothing but copy one."""
        ops = [node for node in self.nodes if works_on_tensors(node)]
        return ops if ops or self.prepares else [node for node in self.nodes if node.kind == "call_function"]

    @property
    def ends_a_reduction(self) -> bool:
        """A mix-order kernel leaves partial results in a workspace, and the wrapper reduces and converts those."""
        return self.name in ("Tensor.sum", "Tensor.amax", "Tensor.amin", "Tensor.prod", "Tensor.to")

    @property
    def is_known(self) -> bool:
        """Whether the trace says what it does."""
        return bool(self.nodes or self.prepares)

    @property
    def inputs(self) -> list[Buffer]:
        return list(dict.fromkeys([*self.reads, *self.updates]))


@dataclass(eq=False)
class Program:
    calls: list[KernelCall] = field(default_factory=list)
    outputs: list[Buffer] = field(default_factory=list)
    sizes: dict[str, int] = field(default_factory=dict)  # each symbol's value in the call that was compiled
    _bytes: dict[TensorType, int | None] = field(default_factory=dict, repr=False)

    def bytes_read(self, call: KernelCall) -> int | None:
        """As if each element of each argument were read once. None if a type or size is unknown."""
        return _total(self._least(buffer.type, part) for buffer, part in call.reads.items() if call.kind != "wait")

    def bytes_written(self, call: KernelCall) -> int | None:
        return _total(self._least(buffer.type) for buffer in call.writes if call.kind != "wait")

    def _least(self, *types: TensorType | None) -> int | None:
        for type_ in types:
            if type_ and type_ not in self._bytes:
                self._bytes[type_] = evaluate_type(type_, self.sizes).nbytes
        sizes = [self._bytes[type_] for type_ in types if type_]
        return min((size for size in sizes if size is not None), default=None)


def _total(sizes: Iterable[int | None]) -> int | None:
    listed = list(sizes)
    return None if None in listed else sum(filter(None, listed))
