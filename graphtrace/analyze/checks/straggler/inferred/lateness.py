"""Measures of how late each rank is in each step. None of them compares the clocks of two ranks."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.graphs.collective_calls import calls_by_group
from graphtrace.analyze.graphs.launches import runs_on_device
from graphtrace.analyze.medians import median
from graphtrace.analyze.ranks.programs import Alignment, Program
from graphtrace.model import Graph, Rank

Floats = NDArray[np.float64]
Measure = Callable[[Rank], Floats]
_MOST_PEERS = 9
_BARRIERS = ("all_reduce", "all_gather", "reduce_scatter", "all_to_all")


class SharedTimes:
    """The times of the executions that all ranks of a program ran. Events alternate: start, end, start, end.

    A slot is the time that leads up to an event: even slots lie between graphs, odd ones inside.
    """

    def __init__(self, analysis: Analysis, program: Program, ranks: list[Rank]) -> None:
        self.analysis, self.ranks = analysis, ranks
        self.on_device = any(map(runs_on_device, ranks))
        self.peers = ranks[:: -(-len(ranks) // _MOST_PEERS)]
        members = list(dict.fromkeys(analysis.alignments[rank.number] for rank in ranks))
        size = len(program.reference.text)
        ran = sum(np.bincount(m.matched[m.matched >= 0], minlength=size) for m in members)
        shared = np.flatnonzero(np.asarray(ran) == len(members))
        self.reference = program.reference.ranks[0]
        firsts = analysis.steps[self.reference.number].first
        step_of = np.searchsorted(firsts, shared, "right") - 1
        # Where a rank was cut short, the last step that all ranks began has no end.
        keep = (step_of >= 0) & (step_of <= step_of.max(initial=0) - (not all(rank.ended for rank in ranks)))
        self.positions = shared[keep]
        self._indexes: dict[Alignment, NDArray[np.int64]] = {
            m: np.searchsorted(m.furthest_match, self.positions) for m in members
        }
        self.steps, starts = np.unique(step_of[keep], return_index=True)
        self.edges = 2 * starts
        self.ordinary = ~analysis.compiling_steps[self.steps]

    def indexes(self, rank: Rank) -> NDArray[np.int64]:
        return self._indexes[self.analysis.alignments[rank.number]]

    def times(self, rank: Rank) -> Floats:
        indexes, executions = self.indexes(rank), rank.executions
        times, starts = np.empty(2 * len(indexes)), executions.start_ns[indexes]
        starts -= starts[0]
        times[::2], times[1::2] = starts, starts + np.maximum(executions.duration_ns[indexes], 0)
        return times

    def slots(self, rank: Rank) -> Floats:
        return np.diff(self.times(rank), prepend=0.0)

    def typical(self, measure: Measure) -> Floats:
        """The lower median over the ranks: with two ranks, the earlier one."""
        middle = (len(self.peers) - 1) // 2
        return np.array(np.partition([measure(rank) for rank in self.peers], middle, axis=0)[middle])

    def by_step(self, values: Floats, reduce: np.ufunc = np.add) -> Floats:
        reduced: Floats = reduce.reduceat(values, self.edges)
        return reduced

    def inside(self, wanted: Callable[[Graph], bool]) -> NDArray[np.bool_]:
        """The slots inside these graphs."""
        executions = self.reference.executions
        mask = np.zeros(2 * len(self.positions), bool)
        mask[1::2] = np.array([wanted(graph) for graph in executions.graphs])[executions.graph_index[self.positions]]
        return mask

    @cached_property
    def waiting(self) -> NDArray[np.bool_]:
        return self.inside(lambda graph: bool(graph.collectives))

    @cached_property
    def typical_slots(self) -> Floats:
        return self.typical(self.slots)

    @cached_property
    def pace(self) -> Floats:
        """Each step's duration on its slowest rank."""
        return np.array(np.max([self.by_step(self.slots(rank)) for rank in self.peers], axis=0))

    @cached_property
    def quick_ns(self) -> float:
        return float(np.quantile(self.pace[self.ordinary], thresholds.QUICK_STEP_QUANTILE, method="lower"))

    @cached_property
    def threshold_ns(self) -> float:
        return max(thresholds.LATE_LEAST_NS, thresholds.LATE_LEAST_SHARE * self.quick_ns)

    @cached_property
    def quick_events(self) -> NDArray[np.bool_]:
        quick = self.ordinary & (self.pace <= self.quick_ns + self.threshold_ns / 2)
        return np.repeat(quick, np.diff(self.edges, append=2 * len(self.positions)))

    @cached_property
    def barriers(self) -> NDArray[np.bool_] | None:
        """The events at which all ranks leave a collective together."""
        everyone = set.intersection(*(set(calls_by_group(rank.graphs)) for rank in self.ranks))
        found = self.inside(
            lambda graph: any(c.group in everyone and c.op in _BARRIERS and c.waited for c in graph.collectives)
        )
        return found if 2 * np.count_nonzero(found) >= len(self.steps) else None

    def measures(self) -> list[Measure]:
        """The most trustworthy first."""
        if self.on_device:
            return [self.since_quick_steps()]
        if self.barriers is not None:
            return [self.since_barrier(self.barriers)]
        return [self.since_quick_steps(), self.in_graphs(), self.in_one_gap()]

    def since_barrier(self, barriers: NDArray[np.bool_]) -> Measure:
        """The time since all ranks were last together is each rank's own."""
        last = np.maximum.accumulate(np.where(barriers, np.arange(len(barriers)), -1))

        def elapsed(rank: Rank) -> Floats:
            times = self.times(rank)
            return np.where(last >= 0, times - times[last], 0)

        typical = self.typical(elapsed)
        return lambda rank: self.by_step(elapsed(rank) - typical, np.maximum)

    def since_quick_steps(self) -> Measure:
        """The ranks were level in the quick steps, which gives the offsets of their clocks.

        A rank is late by no more than its step is slow, so clocks that drift apart make no straggler.
        """
        base = self.times(self.peers[0])

        def lag(times: Floats) -> Floats:
            offsets = times - base
            return offsets - median(offsets[self.quick_events])

        typical = self.typical(lambda rank: lag(self.times(rank)))

        def late(rank: Rank) -> Floats:
            times = self.times(rank)
            slower: Floats = np.diff(times[np.append(self.edges[1:], len(times)) - 1], prepend=0.0) - self.quick_ns
            if np.count_nonzero(slower > self.threshold_ns) < thresholds.FEWEST_LATE_STEPS:
                return np.zeros_like(slower)  # it cannot be late often enough to count
            return np.minimum(self.by_step(lag(times) - typical, np.maximum), slower)

        return late

    def in_graphs(self) -> Measure:
        computing = self.inside(lambda graph: not graph.collectives)
        return lambda rank: self.by_step((self.slots(rank) - self.typical_slots) * computing)

    def in_one_gap(self) -> Measure:
        between = ~self.inside(lambda _: True)
        return lambda rank: self.by_step((self.slots(rank) - self.typical_slots) * between, np.maximum)
