"""The client's part: it hands out the files, and makes a run of the ranks that come back."""

from collections.abc import Hashable
from dataclasses import replace

from graphtrace.model import Rank, Trace
from graphtrace.read.build.trace import trace_of
from graphtrace.read.compiles.graphs import IndexKey
from graphtrace.read.files.find import InputFile
from graphtrace.read.problems import Problems
from graphtrace.read.runs.assembly import Contents
from graphtrace.read.runs.liveness import Liveness, liveness_of_writer
from graphtrace.read.runs.runs import Run
from graphtrace.read.summaries.grouping import Head, group_by_rank, in_tasks, read_heads
from graphtrace.read.summaries.rebuilding import Rebuilder
from graphtrace.read.summaries.task import RankSummary, composition, summarise
from graphtrace.read.workers import Workers

_HEADS_A_TASK = 512

_Members = tuple[int, ...] | None


class SummarisedFiles:
    """`contents` has just enough to sort the files into runs. `run` says which of those will be built."""

    def __init__(self, workers: Workers, run: int | None) -> None:
        self._workers, heads = workers, _heads(workers)
        # Asked here and now: if a process is gone before its log is read, an end that the log lacks will never come.
        journals = {file: head.journal for file, head in heads.items() if head.journal and file.is_recorders_journal}
        self.liveness = {journal.process: liveness_of_writer(journal) for journal in journals.values()}
        contents: Contents = {}
        self._summaries: dict[Hashable, RankSummary] = {}

        def liveness_in(groups: list[list[InputFile]]) -> dict[str, Liveness]:
            writers = (journals[file].process for group in groups for file in group if file in journals)
            return {process: self.liveness[process] for process in writers}

        tasks = [(groups, workers.holds_text, liveness_in(groups), run) for groups in in_tasks(group_by_rank(heads))]
        known_members: dict[_Members, _Members] = {}
        for _, found in workers.run(summarise, tasks):
            _share_members([summary.rank for summary in found.ranks.values()], known_members)
            contents |= found.contents
            self._summaries |= found.ranks
            workers.count_as_read(found.contents)
        self.contents = {file: contents[file] for file in workers.files}

    def build_trace(self, run: Run, problems: Problems) -> Trace:
        found = {number: self._summaries.pop(composition(number, logs), None) for number, logs in run.ranks.items()}
        self._summaries.clear()
        rebuilder = Rebuilder(run, self.contents, self._workers)
        found |= rebuilder.summaries({number: set() for number, summary in found.items() if summary is None})
        summaries = {number: summary for number, summary in found.items() if summary}
        summaries |= rebuilder.summaries(_helpers(summaries))
        for number, summary in summaries.items():
            problems.extend(summary.problems)
            processes = zip(summary.rank.processes, run.ranks[number], strict=True)
            summary.rank.processes = [replace(process, running=log.liveness.running) for process, log in processes]
        return trace_of({number: summary.rank for number, summary in summaries.items()}, run, problems)


def _heads(workers: Workers) -> dict[InputFile, Head]:
    files, heads = workers.files, {}
    calls = [(files[first : first + _HEADS_A_TASK],) for first in range(0, len(files), _HEADS_A_TASK)]
    for (some,), found in workers.run(read_heads, calls):
        heads.update(dict(zip(some, found, strict=True)))
    return {file: heads[file] for file in files}


def _share_members(ranks: list[Rank], known: dict[_Members, _Members]) -> None:
    """Each task brings its own list of a group's members, which would make memory grow with the square of the ranks."""
    brought = {id(group.members): group.members for rank in ranks for group in rank.groups.values()}
    shared = {key: known.setdefault(members, members) for key, members in brought.items()}
    for rank in ranks:
        rank.groups = {name: replace(group, members=shared[id(group.members)]) for name, group in rank.groups.items()}


def _helpers(summaries: dict[int, RankSummary]) -> dict[int, set[int]]:
    """For each rank that lacks what others have, such as the dumps of a cache hit: the first that have it."""
    lacked = set().union(*(summary.lacks for summary in summaries.values()))
    holders: dict[IndexKey, int] = {}
    for number, summary in reversed(summaries.items()):
        holders |= dict.fromkeys(lacked & summary.has, number)
    found = {number: {holders[key] for key in each.lacks if key in holders} for number, each in summaries.items()}
    return {number: helpers for number, helpers in found.items() if helpers}
