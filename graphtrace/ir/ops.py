"""Which FX nodes do work on tensors, and which only name or reshape them."""

from graphtrace.ir.fx import FxGraph, Node

_VIEWS = frozenset(
    """
    _reshape_alias _unsafe_view alias as_strided broadcast_in_dim chunk detach diagonal expand expand_as flatten
    lift_fresh narrow permute reshape select slice split split_with_sizes squeeze t transpose unbind unfold
    unsafe_split unsqueeze view view_as view_as_complex view_as_real view_of
    """.split()  # noqa: SIM905
)

_ALLOCATING = ("empty", "new_empty", "_reinterpret_tensor", "_alloc_from_pool")
_BOOKKEEPING = ("getitem", "_local_scalar_dense", "_functional_assert_async", "_make_token", "_sink_tokens")


def moves_no_data(profiled_op: str) -> bool:
    """Whether an op, as a profile names it, only makes a view or allocates."""
    namespace, _, op = profiled_op.partition("::")
    return namespace in ("aten", "inductor") and (op in _VIEWS or op.startswith(_ALLOCATING))


def is_view(node: Node) -> bool:
    return node.op in _VIEWS and node.target.startswith(("torch.ops.aten.", "torch.ops.prims."))


def works_on_tensors(node: Node) -> bool:
    """Whether it is an op that needs a kernel: no input, view, part of a tuple, size or assertion."""
    if node.kind in ("placeholder", "get_attr") or is_view(node) or node.op in _BOOKKEEPING:
        return False
    sized = (node.annotation or "").startswith("Sym(") or node.op.startswith(("sym_", "_assert_"))
    return not sized and (node.tensor is not None or node.target.startswith("torch.ops."))


def base_of(node: Node, graph: FxGraph) -> Node:
    """The node whose result this one is a view or a part of."""
    while (is_view(node) or node.op == "getitem") and node.inputs:
        base = graph.nodes[node.inputs[0]]
        if base.line > node.line or base is node:
            break
        node = base
    return node
