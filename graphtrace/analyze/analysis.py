"""What the findings and the report both need to know about a trace, worked out once."""

from __future__ import annotations

import hashlib
from collections import Counter, defaultdict
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from graphtrace._text import base_name
from graphtrace.analyze.graphs.identity import Alphabet, Role, content_key, role
from graphtrace.analyze.ranks.differences import Parting, find_partings
from graphtrace.analyze.ranks.order import Order
from graphtrace.analyze.ranks.programs import Alignment, Family, find_families
from graphtrace.analyze.steps.table import Layout, Steps, marked_steps
from graphtrace.model import Compile, Graph, Rank, Trace


class Analysis:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.alphabet = Alphabet()
        self._content_numbers: dict[tuple[Role, str | None], int] = {}

    @cached_property
    def steps(self) -> dict[int, Steps]:
        """For every rank; it has none if its order was not recorded."""
        steps = {}
        for number, rank in self.trace.ranks.items():
            order = self.order_of.get(number)
            if rank.step_marks:
                steps[number] = marked_steps(rank, order.text if order else "")
            elif number in self.alignments:
                steps[number] = Steps(rank, self.alignments[number].layout)
            else:
                steps[number] = Steps(rank, order.layout if order else Layout("", []))
        return steps

    @cached_property
    def order_groups(self) -> list[list[int]]:
        """Ranks that ran the same functions and directions in the same order, most ranks first."""
        return [order.numbers for order in self.orders]

    @cached_property
    def groups(self) -> list[list[int]]:
        """Ranks whose orders agree in graph content too, most ranks first."""
        groups: dict[tuple[Order, bytes], list[int]] = {}
        for order in self.orders:
            for rank in order.ranks:
                contents = self.contents(rank)[rank.executions.graph_index] if len(order.ranks) > 1 else np.empty(0)
                digest = hashlib.sha1(contents.tobytes(), usedforsecurity=False).digest()
                groups.setdefault((order, digest), []).append(rank.number)
        return sorted(groups.values(), key=lambda numbers: (-len(numbers), numbers[0]))

    def odd_steps(self, number: int) -> list[int]:
        """The steps in which this rank's order is not that of most ranks that run its program."""
        return self._odd_steps.get(self.order_of.get(number), [])

    @cached_property
    def _odd_steps(self) -> dict[Order | None, list[int]]:
        odd: dict[Order | None, set[int]] = {}
        for parting in self.partings:
            for side in parting.blamed or parting.sides:
                for member in side.members:
                    odd.setdefault(member.order, set()).update([] if parting.step is None else [parting.step])
        return {order: sorted(steps) for order, steps in odd.items()}

    @cached_property
    def orders(self) -> list[Order]:
        orders: dict[object, Order] = {}
        for rank in self.trace.ranks.values():
            if len(rank.executions):
                text = self.alphabet.spell(rank)
                marks = tuple(mark.index for mark in rank.step_marks)
                key = (text, marks, order_is_reliable(rank), rank.gaps[0].index if rank.gaps else None)
                orders.setdefault(key, Order(text, self.alphabet, [])).ranks.append(rank)
        return sorted(orders.values(), key=lambda order: -len(order.ranks))

    @cached_property
    def order_of(self) -> dict[int, Order]:
        return {number: order for order in self.orders for number in order.numbers}

    @cached_property
    def families(self) -> list[Family]:
        return find_families([order for order in self.orders if order_is_reliable(order.ranks[0])])

    @cached_property
    def alignments(self) -> dict[int, Alignment]:
        members = (member for family in self.families for member in family.members)
        return {number: member for member in members for number in member.order.numbers}

    @cached_property
    def partings(self) -> list[Parting]:
        return [parting for family in self.families for parting in find_partings(family, self.step_at)]

    @cached_property
    def counterparts(self) -> list[dict[int, Graph]]:
        """By rank: the first graph compiled for a role, the second, and so on, where several ranks have one."""
        paired: dict[tuple[Role, int], dict[int, Graph]] = defaultdict(dict)
        for rank in self.trace.ranks.values():
            seen: Counter[Role] = Counter()
            for graph in rank.graphs:
                key = role(graph)
                seen[key] += 1
                paired[key, seen[key]][rank.number] = graph
        return [by_rank for by_rank in paired.values() if len(by_rank) > 1]

    @cached_property
    def compiling_steps(self) -> NDArray[np.bool_]:
        """Whether any rank compiled in each step, and so may have kept the others waiting."""
        compiling = np.zeros(max(map(len, self.steps.values()), default=0), bool)
        for steps in self.steps.values():
            compiling[: len(steps)] |= steps.compile_ns > 0
        return compiling

    @cached_property
    def disturbed_steps(self) -> NDArray[np.bool_]:
        """Those with a compile, and the next ones, into which the wait for another rank's compile can reach."""
        following = np.append(False, self.compiling_steps)[:-1]
        disturbed: NDArray[np.bool_] = self.compiling_steps | following
        return disturbed

    def contents(self, rank: Rank) -> NDArray[np.int32]:
        """A number for each of `rank.executions.graphs`, equal across ranks for equal content."""
        numbers = self._content_numbers
        return np.array([numbers.setdefault(content_key(g), len(numbers)) for g in rank.executions.graphs], np.int32)

    def step_at(self, number: int, index: int | None) -> int | None:
        """The step of an execution. Past lost executions, the count of steps is lost too."""
        gaps = self.trace.ranks[number].gaps
        if index is None or (gaps and index >= gaps[0].index):
            return None
        return self.steps[number].step_of(index)

    def step_after(self, number: int, compiling: Compile | None = None) -> int | None:
        """The step that a rank was in after its last execution: the next one, if that execution completed a step."""
        rank, steps = self.trace.ranks[number], self.steps[number]
        if rank.gaps or not len(steps):
            return None
        last = len(steps) - 1
        if steps.marked:
            return last
        order = self.order_of[number]
        # Another rank may have run enough steps to know the usual one.
        guide = self.alignments[number].reference if number in self.alignments else order
        usual = guide.segmenter.usual
        if compiling is None and number in self.alignments and self._stopped_at_a_border(self.alignments[number]):
            return last + 1
        if not order.text.endswith(usual[-1], int(steps.first[last])):
            return last
        whole = len(guide.layout) > 1 and steps.end[last] - steps.first[last] >= len(usual)
        opening = self.alphabet.roles[usual[0]].definition
        if compiling is None:
            return last + 1 if whole else last
        again = opening == (compiling.function, base_name(compiling.filename), compiling.line)
        return last + 1 if again and (whole or last == 0) and not compiling.graphs else last

    def _stopped_at_a_border(self, member: Alignment) -> bool:
        """Whether another rank's next step begins just where this order ends."""
        firsts = self.alignments[member.reference.numbers[0]].layout.first
        return member.reach == len(member.order.text) and member.ref_reach in firsts[len(member.layout) :][:1]


def order_is_reliable(rank: Rank) -> bool:
    """PyTorch's own record of the order names the wrong compile, or none, after a cache hit."""
    if rank.order_source != "pytorch":
        return True
    hits = any(entry.cache in ("hit", "mixed") for entry in rank.compiles)
    return not hits and all(graph.compile_id for graph in rank.executions.graphs)
