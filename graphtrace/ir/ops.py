"""Which FX nodes do work on tensors, and which only name or reshape them."""

from graphtrace.ir.fx import Node

_VIEWS = frozenset(
    """
    _reshape_alias _unsafe_view alias as_strided broadcast_in_dim chunk detach diagonal expand expand_as flatten
    lift_fresh narrow permute reshape select slice split split_with_sizes squeeze t transpose unbind unfold
    unsafe_split unsqueeze view view_as view_as_complex view_as_real view_of
    """.split()  # noqa: SIM905
)


def is_view(node: Node) -> bool:
    return node.op in _VIEWS and node.target.startswith(("torch.ops.aten.", "torch.ops.prims."))
