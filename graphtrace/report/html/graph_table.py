"""How often and how long each graph ran: on each rank, and on all ranks together."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from statistics import median_low
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.graphs.estimates import Estimates
from graphtrace.analyze.graphs.identity import content_key, role
from graphtrace.analyze.graphs.kernel_times import profiled_calls
from graphtrace.model import Graph, Rank
from graphtrace.report.html.scope import Scope

COLOURS = 8
# Past this, a graph differs from rank to rank (by a shard's offset, say), and one row for each would say nothing.
_MOST_VARIANTS = 4
_DURATION_BITS = 44  # about five hours; a longer call counts as that long in the median and p99


class Timing(NamedTuple):
    calls: int = 0
    total: int | None = None
    median: int | None = None
    p99: int | None = None
    device_median: int | None = None

    @property
    def device_total(self) -> int | None:
        """A profile covers only some calls, so the rest are taken to be like those."""
        return self.device_median and (self.device_median * self.calls or None)

    def with_profiles_of(self, graphs: Iterable[Graph]) -> Timing:
        times = [call.device_ns for call in profiled_calls(graphs)]
        return self._replace(device_median=median_low(times)) if times else self


@dataclass(eq=False)
class GraphRow:
    """Graphs of several ranks that are the same graph."""

    number: int
    members: list[tuple[int, Graph]] = field(default_factory=list)
    timing: Timing = field(default_factory=Timing)

    @property
    def graph(self) -> Graph:
        return self.members[0][1]

    @property
    def ranks(self) -> list[int]:
        return sorted(number for number, _ in self.members)

    @property
    def cache(self) -> str | None:
        states = {graph.cache for _, graph in self.members if graph.cache}
        return "mixed" if len(states) > 1 else next(iter(states), None)

    @property
    def compile_ns(self) -> int | None:
        times = [graph.compile_ns for _, graph in self.members if graph.compile_ns is not None]
        return median_low(times) if times else None


class GraphTable:
    def __init__(self, scope: Scope) -> None:
        self.rows = _merged_rows(scope.by_priority)
        self.row_of = {graph: row for row in self.rows for _, graph in row.members}
        self.timing: dict[Graph, Timing] = {}
        self._measure(scope)
        self.estimates = Estimates()
        self._colours = self._assign_colours()

    def colour(self, graph: Graph) -> int:
        return self._colours.get(role(graph).definition, 0)

    def _measure(self, scope: Scope) -> None:
        row_numbers, durations = [], []
        for rank in scope.ranks.values():
            graphs, executions = graphs_of(rank), scope.executions(rank)
            timings = _timings(executions.graph_index, executions.duration_ns, len(graphs))
            self.timing.update(zip(graphs, timings, strict=True))
            row_numbers.append(
                np.array([self.row_of[graph].number for graph in graphs], np.int32)[executions.graph_index]
            )
            durations.append(executions.duration_ns)
        if len(scope.ranks) > 1:
            timings = _timings(np.concatenate(row_numbers), np.concatenate(durations), len(self.rows))
        else:
            timings = [self.timing[row.graph] for row in self.rows]
        for row, timing in zip(self.rows, timings, strict=True):
            row.timing = timing
        if scope.trace.profiles:
            self.timing = {graph: timing.with_profiles_of([graph]) for graph, timing in self.timing.items()}
            for row in self.rows:
                row.timing = row.timing.with_profiles_of(graph for _, graph in row.members)

    def _assign_colours(self) -> dict[Hashable, int]:
        """In order of appearance, so that they stay the same from run to run; past eight, the most used first."""
        calls: Counter[Hashable] = Counter()
        for row in self.rows:
            calls[role(row.graph).definition] += row.timing.calls
        functions = list(calls) if len(calls) <= COLOURS else [function for function, _ in calls.most_common()]
        return {function: position % COLOURS for position, function in enumerate(functions)}


def graphs_of(rank: Rank) -> list[Graph]:
    """With the stand-ins for graphs that ran but that the log does not describe."""
    return rank.executions.graphs or rank.graphs


def _merged_rows(ranks: list[Rank]) -> list[GraphRow]:
    roles = {graph: role(graph) for rank in ranks for graph in graphs_of(rank)}
    keys: dict[Graph, Hashable] = {graph: content_key(graph) if len(ranks) > 1 else None for graph in roles}
    variants: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
    for graph, key in keys.items():
        variants[roles[graph]].add(key)
    most_on_a_rank: Counter[Hashable] = Counter()
    for rank in ranks:
        most_on_a_rank |= Counter(roles[graph] for graph in graphs_of(rank))
    rows: dict[Hashable, GraphRow] = {}
    for rank in ranks:
        seen: Counter[Hashable] = Counter()
        for graph in graphs_of(rank):
            by_content = len(variants[roles[graph]]) <= _MOST_VARIANTS * most_on_a_rank[roles[graph]]
            key = (roles[graph], keys[graph] if by_content else None)
            seen[key] += 1
            rows.setdefault((key, seen[key]), GraphRow(len(rows))).members.append((rank.number, graph))
    return list(rows.values())


def _timings(owners: NDArray[np.int32], durations: NDArray[np.int64], count: int) -> list[Timing]:
    calls = np.bincount(owners, minlength=count).tolist()
    timed = durations >= 0
    if not timed.any():
        return [Timing(number) for number in calls]
    if not timed.all():
        owners, durations = owners[timed], durations[timed]
    totals = np.bincount(owners, durations, minlength=count).tolist()
    # One sort of one column, by owner and then by duration.
    longest = (1 << _DURATION_BITS) - 1
    ordered = owners.astype(np.int64) << _DURATION_BITS
    ordered |= np.minimum(durations, longest)
    ordered.sort()
    sizes = np.bincount(owners, minlength=count)
    firsts = np.cumsum(sizes) - sizes
    places = firsts + np.array([(sizes - 1) // 2, sizes // 2, (sizes * 99 + 99) // 100 - 1])
    lower, upper, p99 = (ordered.take(places, mode="clip") & longest).tolist()
    return [
        Timing(calls[at], int(totals[at]), (lower[at] + upper[at]) // 2, p99[at]) if size else Timing(calls[at])
        for at, size in enumerate(sizes.tolist())
    ]
