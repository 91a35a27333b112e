"""Sorts the matched collectives into those where lateness can be judged, and those where it cannot."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from graphtrace._cores import map_on_cores
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks.straggler.arrivals import Arrivals
from graphtrace.analyze.checks.straggler.rank_time import RankTime
from graphtrace.analyze.collectives.table import CallTable, State
from graphtrace.analyze.evidence.pipeline_stages import are_stages
from graphtrace.analyze.graphs.launches import runs_on_device
from graphtrace.analyze.steps.waiting import tells_only_launches


class Meetings:
    def __init__(self, analysis: Analysis, tables: list[CallTable]) -> None:
        ranks = analysis.trace.ranks
        self.launch_only = {
            number for number, rank in ranks.items() if tells_only_launches(rank) or runs_on_device(rank)
        }
        timed = [table for table in tables if len(table.lines_in(State.MATCHED))]
        timed = [table for table in timed if len(table.members) > 1 and self.launch_only.isdisjoint(table.members)]
        numbers = sorted({number for table in timed for number in table.members})
        self.times = {number: RankTime(analysis, ranks[number]) for number in numbers}
        self.among_replicas: list[Arrivals] = []
        self.stages: set[int] = set()  # ranks that wait for each other by design
        pipeline_of, program_of = _pipelines(tables), _programs(analysis)
        for table in timed:
            pipelines = [pipeline_of.get(number) for number in table.members]
            in_one_pipeline = None not in pipelines and len(set(pipelines)) < len(pipelines)
            if in_one_pipeline or len({program_of[n] for n in table.members if n in program_of}) > 1:
                self.stages.update(table.members)
            else:
                self._add_replicas(table)

    @cached_property
    def step_count(self) -> int:
        return 1 + max(
            map_on_cores(lambda time: int(time.steps.max(initial=-1)), list(self.times.values())), default=-1
        )

    def _add_replicas(self, table: CallTable) -> None:
        arrivals = Arrivals([self.times[number] for number in table.members], table)
        if arrivals.can_be_lined_up:
            self.among_replicas.append(arrivals)
            for member in arrivals.members:
                member.time.groups.append(member)


def _pipelines(tables: list[CallTable]) -> dict[int, int]:
    """For each rank that sends or receives, the lowest rank that such links lead to."""
    peers = defaultdict(set)
    for sender, receiver in (table.members for table in tables if table.is_channel):
        peers[sender].add(receiver)
        peers[receiver].add(sender)
    pipeline_of: dict[int, int] = {}
    for lowest in sorted(peers):
        reached = [lowest]
        while reached:
            if (number := reached.pop()) not in pipeline_of:
                pipeline_of[number] = lowest
                reached += peers[number]
    return pipeline_of


def _programs(analysis: Analysis) -> dict[int, tuple[int, int | None]]:
    """Equal for ranks that do the same work."""
    return {
        number: (position, number if takes_turns else None)
        for position, program in enumerate(analysis.programs)
        for takes_turns in [are_stages(analysis, program)]
        for number in program.numbers
    }
