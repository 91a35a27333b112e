"""What the findings and the report both need to know about a trace, worked out once."""

from __future__ import annotations

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from graphtrace._cores import map_on_cores
from graphtrace.analyze import thresholds
from graphtrace.analyze.graphs.compiles import definition_of
from graphtrace.analyze.graphs.identity import Role, content_key, role
from graphtrace.analyze.graphs.runs import executed_graphs
from graphtrace.analyze.ranks import gaps
from graphtrace.analyze.ranks.differences import OrderDifference, find_differences
from graphtrace.analyze.ranks.order import Order, order_is_reliable, ran_to_end
from graphtrace.analyze.ranks.programs import Alignment, Program, find_programs
from graphtrace.analyze.ranks.stepwise.differences import compare_step_by_step
from graphtrace.analyze.ranks.stepwise.programs import StepwiseProgram, with_comparable_steps
from graphtrace.analyze.steps.alphabet import Alphabet
from graphtrace.analyze.steps.breakdown.parts import StepTime
from graphtrace.analyze.steps.breakdown.step_time import StepTimer
from graphtrace.analyze.steps.recorded.sources import recorded_steps
from graphtrace.analyze.steps.recorded.table import RecordedSteps
from graphtrace.analyze.steps.table import Source, StepCount, StepLayout, StepPlace, Steps
from graphtrace.analyze.watching import Watching
from graphtrace.model import Compile, Graph, Rank, Trace

T = TypeVar("T")


class Analysis:
    def __init__(self, trace: Trace, watching: Watching | None = None) -> None:
        self.trace = trace
        self.watching = watching
        self.alphabet = Alphabet()
        self._content_numbers: dict[tuple[Role, str | None], int] = {}
        self._step_columns: dict[tuple[StepLayout, int], NDArray[np.int32]] = {}
        self._step_timers: dict[int, StepTimer] = {}
        self._evidence: dict[object, Any] = {}

    @cached_property
    def incomplete(self) -> set[int]:
        """The ranks that ran executions which the trace lacks."""
        return {number for number, rank in self.trace.ranks.items() if rank.gaps}

    @cached_property
    def ranks(self) -> dict[int, Rank]:
        """Each rank as far as its record is whole. Orders, and all that is inferred from them, end there."""
        every = self.trace.ranks.items()
        return {number: gaps.before_first_gap(rank) if rank.gaps else rank for number, rank in every}

    @cached_property
    def steps(self) -> dict[int, Steps]:
        """For every rank. Recorded steps go on past a gap where the events' numbers tell them; inferred ones do not."""
        steps: dict[int, Steps] = {}
        for number, rank in self.ranks.items():
            order = self.order_of.get(number)
            if number in self._recorded_steps:
                steps[number] = self._recorded_steps[number]
            elif number in self.alignments:
                steps[number] = Steps(rank, self.alignments[number].layout)
            else:
                steps[number] = Steps(rank, order.layout if order else StepLayout("", []))
        return steps

    @cached_property
    def step_count(self) -> StepCount | None:
        """Of the run: that of the longest rank among those with the best source."""
        for source in Source:
            if alike := [steps for steps in self.steps.values() if steps.source is source and len(steps)]:
                return StepCount(max(map(len, alike)), source, all(map(self.place_at_end, self.incomplete)))
        return None

    @cached_property
    def _recorded_steps(self) -> dict[int, RecordedSteps]:
        ranks = self.trace.ranks.values()
        return recorded_steps(ranks, self.alphabet, {rank.number for rank in ranks if ran_to_end(rank)})

    @cached_property
    def order_groups(self) -> list[list[int]]:
        """Ranks that ran the same functions and directions in the same order, most ranks first."""
        groups: dict[object, list[int]] = {}
        for number, rank in self.trace.ranks.items():
            if len(rank.executions):
                with_gaps = self.alphabet.spell(rank) if rank.gaps else None
                groups.setdefault((self.order_of.get(number), with_gaps), []).append(number)
        return sorted(groups.values(), key=len, reverse=True)

    @cached_property
    def groups(self) -> list[list[int]]:
        """Ranks whose orders agree in graph content too, most ranks first."""
        groups: dict[tuple[Order, object], list[int]] = {}
        for order in self.orders:
            for rank in order.ranks:
                groups.setdefault((order, len(order.ranks) > 1 and self._contents(rank)), []).append(rank.number)
        return sorted(groups.values(), key=lambda numbers: (-len(numbers), numbers[0]))

    def odd_steps(self, number: int) -> list[int]:
        """The steps in which this rank's order is not that of most ranks that run its program."""
        return self._odd_steps.get(self.order_of.get(number), [])

    @cached_property
    def _odd_steps(self) -> dict[Order | None, list[int]]:
        odd: dict[Order | None, set[int]] = {}
        for difference in self.differences:
            for side in () if difference.is_evaluation else difference.blamed or difference.sides:
                for member in side.members:
                    odd.setdefault(member.order, set()).update([] if difference.step is None else [difference.step])
        return {order: sorted(steps) for order, steps in odd.items()}

    @cached_property
    def orders(self) -> list[Order]:
        orders: dict[object, Order] = {}
        for rank in self.ranks.values():
            if len(rank.executions):
                recorded, has_gap = self._recorded_steps.get(rank.number), rank.number in self.incomplete
                text = self.alphabet.spell(rank) if recorded is None else recorded.layout.order[: len(rank.executions)]
                key = (text, None if recorded is None else recorded.borders.key, order_is_reliable(rank), has_gap)
                orders.setdefault(key, Order(text, self.alphabet, [], has_gap, recorded)).ranks.append(rank)
        return sorted(orders.values(), key=lambda order: -len(order.ranks))

    @cached_property
    def order_of(self) -> dict[int, Order]:
        return {number: order for order in self.orders for number in order.numbers}

    @cached_property
    def programs(self) -> list[Program]:
        orders = [order for order in self.orders if order_is_reliable(order.ranks[0])]
        stepwise = with_comparable_steps(orders)
        rest = set(orders).difference(stepwise)
        return [*compare_step_by_step(stepwise), *find_programs([order for order in orders if order in rest])]

    @cached_property
    def alignments(self) -> dict[int, Alignment]:
        members = (member for program in self.programs for member in program.members)
        return {number: member for member in members for number in member.order.numbers}

    @cached_property
    def differences(self) -> list[OrderDifference]:
        found = []
        for program in self.programs:
            found += (
                program.differences if isinstance(program, StepwiseProgram) else find_differences(program, self.step_at)
            )
        return found

    @cached_property
    def counterparts(self) -> list[dict[int, Graph]]:
        """By rank: the first graph compiled for a role, the second, and so on, where several ranks have one."""
        paired: dict[tuple[Role, int], dict[int, Graph]] = defaultdict(dict)
        for rank in self.trace.ranks.values():
            seen: Counter[Role] = Counter()
            for graph in () if gaps.lost_compiles(rank) else rank.graphs:
                key = role(graph)
                seen[key] += 1
                paired[key, seen[key]][rank.number] = graph
        return [by_rank for by_rank in paired.values() if len(by_rank) > 1]

    @cached_property
    def compiling_steps(self) -> NDArray[np.bool_]:
        """Whether any rank compiled in each step, and so may have kept the others waiting."""
        compiling = np.zeros(max(map(len, self.steps.values()), default=0), bool)
        for with_compiles, _ in self._notable_steps.values():
            compiling[with_compiles] = True
        return compiling

    def long_steps(self, rank_number: int) -> NDArray[np.intp]:
        """Those that can count as slow at all."""
        return self._notable_steps[rank_number][1]

    @cached_property
    def _notable_steps(self) -> dict[int, tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """Those with a compile, and the long ones. Both are asked of every rank, and take one look at its times."""
        least = thresholds.SLOW_STEP_LEAST_NS
        return self.by_rank(
            lambda steps: (np.flatnonzero(steps.compile_ns > 0), np.flatnonzero(steps.duration_ns > least))
        )

    def by_rank(self, work: Callable[[Steps], T]) -> dict[int, T]:
        """For work on each rank's times, which other cores can do: see `in_parts`."""
        return dict(zip(self.steps, map_on_cores(work, list(self.steps.values())), strict=True))

    @cached_property
    def disturbed_steps(self) -> NDArray[np.bool_]:
        """Those with a compile, and the next ones, into which the wait for another rank's compile can reach."""
        following = np.append(False, self.compiling_steps)[:-1]
        disturbed: NDArray[np.bool_] = self.compiling_steps | following
        return disturbed

    @cached_property
    def fully_recorded_steps(self) -> NDArray[np.bool_]:
        """False for each step that a gap in any rank's record touches, or hides."""
        recorded = np.ones(len(self.compiling_steps), bool)
        for steps in map(self.steps.__getitem__, self.incomplete):
            recorded &= np.append(steps.whole, np.zeros(len(recorded) - len(steps), bool))
        return recorded

    def usual_step_time(self, rank_number: int | None = None) -> StepTime | None:
        """The one figure for a step, and where it goes. By default that of the first rank that has one.

        None if no step was timed whole without a compile.
        """
        numbers = self.steps if rank_number is None else [rank_number]
        return next(filter(None, (self.step_timer(number).usual for number in numbers)), None)

    def step_timer(self, rank_number: int) -> StepTimer:
        if rank_number not in self._step_timers:
            steps = self.steps[rank_number]
            self._step_timers[rank_number] = StepTimer(steps, self.disturbed_steps)
        return self._step_timers[rank_number]

    def _contents(self, rank: Rank) -> object:
        """Equal for ranks of one order whose graphs have equal content."""
        ran = {content_key(graph) for graph in executed_graphs(rank.executions)}
        if len(ran) == len({own_role for own_role, _ in ran}):
            return frozenset(ran)
        numbers = self._content_numbers
        codes = np.array([numbers.setdefault(content_key(g), len(numbers)) for g in rank.executions.graphs], np.int32)
        return hashlib.sha1(codes[rank.executions.graph_index].tobytes(), usedforsecurity=False).digest()

    def step_column(self, rank_number: int) -> NDArray[np.int32]:
        """The step of each of a rank's executions, read-only; -1 in the warm-up, and where a gap hides it."""
        steps, size = self.steps[rank_number], len(self.trace.ranks[rank_number].executions)
        if (steps.layout, size) not in self._step_columns:
            column = np.full(size, -1, np.int32)
            sizes = steps.end - steps.first
            numbers = np.repeat(np.arange(len(steps), dtype=np.int32), sizes)
            column[np.arange(len(numbers)) + (steps.end - np.cumsum(sizes))[numbers]] = numbers
            column.flags.writeable = False
            self._step_columns[steps.layout, size] = column
        return self._step_columns[steps.layout, size]

    def step_at(self, number: int, index: int | None) -> int | None:
        """The step of an execution. The place after a rank's last execution counts as that execution."""
        column = self.step_column(number)
        step = -1 if index is None or not len(column) else int(column[min(index, len(column) - 1)])
        return None if step < 0 else step

    def step_of_rows(self, rank_number: int, rows: NDArray[np.intp]) -> NDArray[np.int32]:
        """The step of each of these rows of a rank's timeline, or -1. What lies between two steps has the first."""
        if rank_number in self._recorded_steps:
            return self._recorded_steps[rank_number].of_rows(rows)
        rank, column = self.trace.ranks[rank_number], self.step_column(rank_number)
        if not len(column):
            return np.full(len(rows), -1, np.int32)
        # The order tells only of executions. Another event goes with the one that it lies in, or else with the next.
        timeline, executions = rank.timeline, rank.executions
        is_graph = timeline.is_of("graph")
        index, others = np.append(0, is_graph.cumsum())[rows], (~is_graph[rows]).nonzero()[0]
        ends = np.append(0, executions.start_ns + executions.duration_ns)
        index[others] -= timeline.start_ns[rows[others]] < ends[index[others]]
        steps: NDArray[np.int32] = np.append(column, np.int32(-1) if rank.gaps else column[-1])[index]
        return steps

    def place_of_row(self, rank_number: int, row: int) -> StepPlace | None:
        """Tells "at step 7" from "after step 6"."""
        if rank_number in self._recorded_steps:
            return self._recorded_steps[rank_number].place_of_row(row)
        step = int(self.step_of_rows(rank_number, np.array([row]))[0])
        return None if step < 0 else StepPlace(step, after=False)

    def place_at_end(self, rank_number: int) -> StepPlace | None:
        if rank_number in self._recorded_steps:
            return self._recorded_steps[rank_number].place_at_end()
        step = self._inferred_step_after(rank_number, None)
        return None if step is None else StepPlace(step, after=False)

    def step_after(self, number: int, compiling: Compile | None = None) -> int | None:
        """The step that a rank was in at its end: the next one, if it was stopped after it had completed a step."""
        if number not in self._recorded_steps:
            return self._inferred_step_after(number, compiling)
        place = self.place_at_end(number)
        return None if place is None else place.step + (place.after and not ran_to_end(self.trace.ranks[number]))

    def _inferred_step_after(self, number: int, compiling: Compile | None) -> int | None:
        steps = self.steps[number]
        if number in self.incomplete or not len(steps):
            return None
        last = len(steps) - 1
        order = self.order_of[number]
        # Another rank may have run enough steps to know the usual one.
        guide = self.alignments[number].reference if number in self.alignments else order
        usual = guide.usual_step
        if compiling is None and number in self.alignments and self._stopped_at_a_border(self.alignments[number]):
            return last + 1
        if not order.text.endswith(usual[-1], int(steps.first[last])):
            return last
        whole = len(guide.layout) > 1 and steps.end[last] - steps.first[last] >= len(usual)
        opening = self.alphabet.roles[usual[0]].definition
        if compiling is None:
            return last + 1 if whole else last
        again = opening == definition_of(compiling)
        return last + 1 if again and (whole or last == 0) and not compiling.graphs else last

    def _stopped_at_a_border(self, member: Alignment) -> bool:
        """Whether another rank's next step begins just where this order ends."""
        firsts = self.alignments[member.reference.numbers[0]].layout.first
        return member.reach == len(member.order.text) and member.ref_reach in firsts[len(member.layout) :][:1]


def once_per_analysis(work_out: Callable[[Analysis], T]) -> Callable[[Analysis], T]:
    """For evidence that several checks ask for."""

    @wraps(work_out)
    def remembered(analysis: Analysis) -> T:
        if work_out not in analysis._evidence:
            analysis._evidence[work_out] = work_out(analysis)
        result: T = analysis._evidence[work_out]
        return result

    return remembered
