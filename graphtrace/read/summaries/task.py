"""What a worker does: it reads the files of some ranks, and builds each rank as if there were no others."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from graphtrace.model import Problem, Rank
from graphtrace.read.build.trace import build_ranks
from graphtrace.read.compiles.graphs import DumpIndex, IndexKey
from graphtrace.read.files.find import InputFile
from graphtrace.read.log.file import read_file
from graphtrace.read.problems import Problems
from graphtrace.read.runs.assembly import Contents, processes_in
from graphtrace.read.runs.liveness import Liveness
from graphtrace.read.runs.process_log import ProcessLog
from graphtrace.read.runs.reduced import reduce_contents
from graphtrace.read.runs.runs import Run, find_runs
from graphtrace.read.summaries.grouping import Group
from graphtrace.read.summaries.packed import PackedTimeline


class RankSummary(NamedTuple):
    rank: Rank  # packed
    problems: list[Problem]
    has: set[IndexKey]  # what other ranks can find in it
    lacks: set[IndexKey]  # what it would have looked for in them


@dataclass
class Summaries:
    contents: Contents = field(default_factory=dict)  # reduced, unless the file cannot be read again
    ranks: dict[Hashable, RankSummary] = field(default_factory=dict)  # by `composition`


def summarise(groups: list[Group], hold_text: bool, liveness: Mapping[str, Liveness], run: int | None) -> Summaries:
    """Where a rank was in several runs, `run` says which one is wanted."""
    found = Summaries()
    for group in groups:
        are_files = all(map(can_be_read_again, group))
        # A running job puts into its log what has left its journal.
        read = {file: read_file(file, hold_text) for file in sorted(group, key=lambda f: not f.is_recorders_journal)}
        contents = {file: read[file] for file in group}
        if are_files:
            processes = processes_in(contents, liveness, Problems())
            for number, logs in _wanted(find_runs(processes), run).items():
                found.ranks[composition(number, logs)] = summary_of(number, {number: logs})
            reduce_contents(contents, processes)
        found.contents |= contents
    return found


def composition(number: int, logs: list[ProcessLog]) -> Hashable:
    """Equal where a rank was put together from the same parts, in the same way."""

    def of_process(log: ProcessLog) -> Hashable:
        segments = tuple((segment.file, segment.first_record, segment.record_count) for segment in log.segments)
        journals = tuple((name, log.liveness.writing) for name, _ in log.journals)
        parent = logs.index(log.parent) if log.parent in logs else None
        return segments, journals, parent, tuple(each.pid for each in log.writers_of_its_strings())

    return number, *map(of_process, logs)


def summary_of(number: int, logs: Mapping[int, list[ProcessLog]]) -> RankSummary:
    """Any other ranks in `logs` supply what this one lacks."""
    index, problems = DumpIndex(), Problems()
    rank = build_ranks([number], logs, index, problems)[number]
    rank.timeline, rank.samples = PackedTimeline(rank.timeline), PackedTimeline(rank.samples)
    for graph in rank.graphs:
        graph.ops_key  # noqa: B018  (cached: with it, the client compares graphs without reading their dumps)
    has = index.keys() | {("process", process.id) for process in rank.processes if process.id}
    return RankSummary(rank, problems.all(), has, index.missed)


def can_be_read_again(file: InputFile) -> bool:
    """A pipe cannot."""
    return os.path.isfile(file.path) or not os.path.exists(file.path)


def _wanted(runs: list[Run], run: int | None) -> dict[int, list[ProcessLog]]:
    """`run` counts all runs, and a rank may have missed some. The nearest is then the best guess."""
    position = run - 1 if run and run > 0 else len(runs) + (run or -1)
    return runs[min(max(position, 0), len(runs) - 1)].ranks if runs else {}
