"""The collectives in a graph, reduced to what must agree between ranks."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from graphtrace.ir.summary import Collective
from graphtrace.model import Graph

# These pair two ranks, so the ranks of a group need not agree on them.
POINT_TO_POINT = ("send", "recv", "batch_p2p")
ANY_SIZE = -1


class Call(NamedTuple):
    """What must be equal on all ranks for a collective to match."""

    what: tuple[str, str | None, str | None, int | None]
    elements: int


def calls_by_group(graphs: Iterable[Graph]) -> dict[str, tuple[Call, ...]]:
    calls = defaultdict(list)
    for graph in graphs:
        for collective in graph.collectives:
            if collective.group is not None and collective.op not in POINT_TO_POINT:
                calls[collective.group].append(_call(collective))
    return {group: tuple(found) for group, found in calls.items()}


def _call(collective: Collective) -> Call:
    shape = collective.shape
    sizes = [size for size in shape or () if isinstance(size, int)]
    known = shape is not None and len(sizes) == len(shape) and collective.op != "all_to_all"
    what = (collective.op, collective.dtype, collective.reduce_op, collective.root)
    return Call(what, math.prod(sizes) if known else ANY_SIZE)
