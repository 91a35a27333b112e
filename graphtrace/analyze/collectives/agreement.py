"""What the members of a group must agree on when they enter a collective."""

from __future__ import annotations

from collections.abc import Hashable
from math import prod

from graphtrace.ir.collectives import Collective

POINT_TO_POINT = ("send", "recv")
ANY_SIZE = -1
_EQUALLY_SIZED = ("all_reduce", "broadcast", "reduce", "reduce_scatter")


def form(call: Collective) -> Hashable:
    """All but the size. A send has the form of its receive."""
    return None if call.op in POINT_TO_POINT else (call.op, call.dtype, call.reduce_op, call.root)


def binding_size(call: Collective) -> int:
    """The number of elements, where all members must bring as many. Only gloo refuses an uneven all_gather."""
    binds = call.op in _EQUALLY_SIZED or (call.op == "all_gather" and call.device == "cpu")
    return prod(map(int, call.shape)) % 2**63 if binds and call.shape is not None else ANY_SIZE
