"""The collectives that a rank really issued on one process group, in order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.graphs.collective_calls import ANY_SIZE, POINT_TO_POINT, Call, calls_by_group
from graphtrace.ir.summary import Collective
from graphtrace.model import Graph, Rank

_MOST_COMPARED = 4_000_000


@dataclass(eq=False)
class IssuedCollectives:
    """One sequence of calls, and the ranks that issued it."""

    group: str
    batches: list[tuple[Call, ...]]  # each distinct graph's calls, in a list that the whole group shares
    order: NDArray[np.int32]  # into `batches`, for each execution that has a call
    ranks: list[Rank] = field(default_factory=list)

    @property
    def numbers(self) -> list[int]:
        return [rank.number for rank in self.ranks]

    @cached_property
    def totals(self) -> NDArray[np.int64]:
        return np.cumsum(np.array(list(map(len, self.batches)), np.int64)[self.order])

    def __len__(self) -> int:
        return int(self.totals[-1])

    def locate(self, position: int) -> tuple[int, Graph, Collective]:
        """The execution, on the first of its ranks, that issued this call."""
        executions = self.ranks[0].executions
        issuing = np.array([self.group in calls_by_group([graph]) for graph in executions.graphs])
        number = int(np.searchsorted(self.totals, position, "right"))
        index = int(np.flatnonzero(issuing[executions.graph_index])[number])
        graph = executions[index].graph
        own = [c for c in graph.collectives if c.group == self.group and c.op not in POINT_TO_POINT]
        return index, graph, own[position - int(self.totals[number])]

    def call(self, position: int) -> Call:
        number = int(np.searchsorted(self.totals, position, "right"))
        return self.batches[int(self.order[number])][position - int(self.totals[number])]

    def first_difference(self, other: IssuedCollectives) -> int | None:
        """The first call that cannot match. Simply having issued more is none."""
        size = min(len(self.order), len(other.order))
        unequal = np.flatnonzero(self.order[:size] != other.order[:size])
        if not len(unequal):
            return None
        start = int(self.totals[unequal[0] - 1]) if unequal[0] else 0
        end = min(len(self), len(other))
        for first in range(start, end, _MOST_COMPARED):
            positions = np.arange(first, min(first + _MOST_COMPARED, end))
            (what, elements), (other_what, other_elements) = self._columns(positions), other._columns(positions)
            sized = (elements != ANY_SIZE) & (other_elements != ANY_SIZE)
            if (different := (what != other_what) | (sized & (elements != other_elements))).any():
                return first + int(different.argmax())
        return None

    def _columns(self, positions: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        calls = [call for batch in self.batches for call in batch]
        codes = {what: code for code, what in enumerate(dict.fromkeys(call.what for call in calls))}
        numbers = np.searchsorted(self.totals, positions, "right")
        flat = np.cumsum(list(map(len, self.batches)))[self.order[numbers]] + positions - self.totals[numbers]
        return np.array([codes[call.what] for call in calls])[flat], np.array([call.elements for call in calls])[flat]


def issued_by_group(ranks: Iterable[Rank]) -> dict[str, list[IssuedCollectives]]:
    """Most ranks first."""
    numbers: dict[str, dict[tuple[Call, ...], int]] = defaultdict(dict)
    batches: dict[str, list[tuple[Call, ...]]] = defaultdict(list)
    issued: dict[str, dict[bytes, IssuedCollectives]] = defaultdict(dict)
    for rank in ranks:
        calls = [calls_by_group([graph]) for graph in rank.executions.graphs]
        holders: dict[str, list[int]] = defaultdict(list)
        for position, found in enumerate(calls):
            for group in found:
                holders[group].append(position)
        codes = np.full(len(calls), -1, np.int32)
        for group, positions in holders.items():
            known = numbers[group]
            codes[positions] = [known.setdefault(calls[position][group], len(known)) for position in positions]
            batches[group] += list(known)[len(batches[group]) :] if len(known) > len(batches[group]) else []
            order = codes[rank.executions.graph_index]
            codes[positions] = -1
            if len(order := order[order >= 0]):
                alike = issued[group].setdefault(order.tobytes(), IssuedCollectives(group, batches[group], order))
                alike.ranks.append(rank)
    return {group: sorted(issued[group].values(), key=lambda s: (-len(s.ranks), -len(s))) for group in sorted(issued)}
