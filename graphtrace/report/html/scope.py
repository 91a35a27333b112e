"""Which part of a trace the report holds, and how much of it in full."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from graphtrace import _text
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.finding import Finding
from graphtrace.model import Dump, Executions, Rank, TraceError

DUMP_BUDGET_BYTES = 128_000_000
MOST_LEADING_RANKS = 8
MOST_RANKS = 1024  # of a run whose report holds them all unasked
SAMPLED_RANKS = 256


@dataclass(frozen=True)
class Window:
    """The steps, the executions and the rows of one rank's timeline that the report holds."""

    steps: range
    indexes: range
    rows: range


class Scope:
    def __init__(
        self,
        analysis: Analysis,
        findings: list[Finding],
        ranks: Iterable[int] | None = None,
        steps: slice | None = None,
    ) -> None:
        self.analysis = analysis
        self.trace = analysis.trace
        self.findings = findings
        self.origin_ns = self.trace.start_ns or 0
        self.ranks = self._chosen_ranks(ranks)
        self.covered = self.ranks  # by the groups and the heat map, also where `ranks` are only a sample
        self.has_order = any(rank.order_source for rank in self.ranks.values())
        self.steps = None if steps is None else self._chosen_steps(steps)

    def sample(self, outliers: Sequence[int]) -> Scope:
        """With the ranks that tell the most: of findings, of each order and content, these, and some from all over."""
        numbers = list(self.ranks)
        blamed = (number for finding in self.findings for number in finding.ranks[:MOST_LEADING_RANKS])
        unlike = [group[0] for group in self.analysis.groups][: SAMPLED_RANKS // 4]
        wanted = [*self._foremost[: SAMPLED_RANKS // 4], *blamed, *unlike, *outliers[: SAMPLED_RANKS // 4]]
        wanted = list(dict.fromkeys(number for number in wanted if number in self.ranks))[: SAMPLED_RANKS - 1]
        spread = numbers[:: -(-len(numbers) // (SAMPLED_RANKS - len(wanted)))]
        sample = Scope(self.analysis, self.findings, [*wanted, *spread])
        sample.covered, sample.steps = self.ranks, self.steps
        return sample

    def window(self, rank: Rank) -> Window:
        steps = self.analysis.steps[rank.number]
        if self.steps is None:
            return Window(range(len(steps)), range(len(rank.executions)), range(len(rank.timeline)))
        held = range(len(steps))[self.steps.start : self.steps.stop]
        if not held:
            return Window(held, range(0), range(0))
        starts = rank.timeline.start_ns
        first_row = starts.searchsorted(steps.start_ns[held[0]]) if held[0] else 0
        end_row = starts.searchsorted(steps.start_ns[held.stop]) if held.stop < len(steps) else len(starts)
        indexes = range(steps.first[held[0]] if held[0] else 0, steps.end[held[-1]])
        return Window(held, indexes, range(first_row, end_row))

    def executions(self, rank: Rank) -> Executions:
        indexes = self.window(rank).indexes
        return rank.executions[indexes.start : indexes.stop]

    @cached_property
    def groups(self) -> list[list[int]]:
        """Ranks that ran the same functions in the same order, largest group first."""
        groups = ([number for number in group if number in self.covered] for group in self.analysis.order_groups)
        return [group for group in groups if group]

    @cached_property
    def named_ranks(self) -> list[int]:
        """Those that a finding singles out, most important first."""
        serious = [finding for finding in self.findings if finding.severity != "info"]
        few = (finding.ranks for finding in serious if len(finding.ranks) <= MOST_LEADING_RANKS)
        return [number for number in dict.fromkeys(n for ranks in few for n in ranks) if number in self.ranks]

    @cached_property
    def by_priority(self) -> list[Rank]:
        return [self.ranks[number] for number in dict.fromkeys([*self._foremost, *self.ranks])]

    @cached_property
    def _foremost(self) -> list[int]:
        """One of the largest group, those that findings name or lead to, then one of each other group."""
        spots = [finding.spot.rank for finding in self.findings if finding.spot]
        held = filter(None, ([number for number in group if number in self.ranks] for group in self.groups))
        firsts = [next((n for n in group if n not in self.named_ranks), group[0]) for group in held]
        return [
            number
            for number in dict.fromkeys([*firsts[:1], *self.named_ranks, *spots, *firsts])
            if number in self.ranks
        ]

    @cached_property
    def leading(self) -> list[Rank]:
        """The ranks whose guards and source lines are taken apart."""
        return self.complete[:MOST_LEADING_RANKS]

    @cached_property
    def complete(self) -> list[Rank]:
        """The ranks whose dumps, metrics and stacks fit the budget. The first two always do, to be compared."""
        sizes: dict[str, int] = {}
        spent = 0
        for position, rank in enumerate(self.by_priority):
            new = {dump.digest: dump.size for dump in dumps_of(rank) if dump.digest not in sizes}
            sizes |= new
            spent += sum(new.values())
            if position > 1 and spent > DUMP_BUDGET_BYTES:
                return self.by_priority[:position]
        return self.by_priority

    def _chosen_ranks(self, wanted: Iterable[int] | None) -> dict[int, Rank]:
        if wanted is None:
            return self.trace.ranks
        numbers = set(wanted)
        chosen = {number: rank for number, rank in self.trace.ranks.items() if number in numbers}
        if not chosen:
            raise TraceError(f"none of the chosen ranks is in this run; choose from {_text.ranks(self.trace.ranks)}")
        return chosen

    def _chosen_steps(self, wanted: slice) -> range:
        most = max((len(self.analysis.steps[number]) for number in self.ranks), default=0)
        chosen = range(most)[wanted.start : wanted.stop]
        if not most:
            raise TraceError("no steps were found in this run; drop --steps")
        if not chosen:
            raise TraceError(f"none of the chosen steps is in this run; choose from 0:{most}")
        return chosen


def dumps_of(rank: Rank) -> list[Dump]:
    """Each once, in log order."""
    owners = (*(compile.dumps for compile in rank.compiles), *(graph.dumps for graph in rank.graphs), rank.dumps)
    return list(dict.fromkeys(dump for dumps in owners for dump in dumps.values()))
