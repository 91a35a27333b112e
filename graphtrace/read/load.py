"""Loading traces: the reader's entry points."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor

from graphtrace._text import count
from graphtrace.model import Problem, Trace, TraceError
from graphtrace.read.build.profiles.join import add_profiles, bare_trace, is_of_run, runs_of
from graphtrace.read.build.profiles.source import Source, sources_of
from graphtrace.read.build.trace import build_trace
from graphtrace.read.files.find import find_files
from graphtrace.read.log.segment import FileContent
from graphtrace.read.problems import Problems
from graphtrace.read.runs.assembly import Contents, processes_in
from graphtrace.read.runs.liveness import Liveness, liveness_of_writer
from graphtrace.read.runs.process_log import ProcessLog
from graphtrace.read.runs.runs import Run, find_runs
from graphtrace.read.workers import Progress, Workers, workers_for

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def load_trace(path: Paths, *more: Paths, run: int | None = None, executor: Executor | None = None) -> Trace:
    """Reads files, folders or archives, and gives the latest run in them.

    `run` picks another: 1 is the oldest, -1 the latest. `executor` reads the files; its workers must see them.
    """
    return _read_whole(_names([path, *more]), executor).trace(run)


def load_runs(path: Paths, *more: Paths, executor: Executor | None = None) -> list[Trace]:
    """Every run in the files, folders or archives, oldest first."""
    inputs = _read_whole(_names([path, *more]), executor)
    return [inputs.trace(number) for number in range(1, inputs.run_count + 1)]


def load_sparingly(
    paths: Sequence[str], run: int | None, executor: Executor | None, progress: Progress | None
) -> Trace:
    """Like `load_trace`. From a large input or an executor, the timelines are packed, and cannot be changed."""
    problems, read_at_ns = Problems(), time.time_ns()
    with workers_for(find_files(paths, problems), executor, progress) as workers:
        if executor is None and not workers.has_much_to_read:
            return _Inputs(paths, *_contents(workers), problems, read_at_ns).trace(run)
        from graphtrace.read.summaries.collect import SummarisedFiles

        files = SummarisedFiles(workers, run)
        return _Inputs(paths, files.contents, files.liveness, problems, read_at_ns).trace(run, files.build_trace)


class _Inputs:
    """The files, read and sorted into runs. Only a run that is asked for is built."""

    def __init__(
        self,
        paths: Sequence[str],
        contents: Contents,
        liveness: dict[str, Liveness],
        problems: Problems,
        read_at_ns: int,
    ) -> None:
        self._read_at_ns = read_at_ns
        self._files = tuple(file.path for file, content in contents.items() if content.may_hold_trace)
        given = [content for file, content in contents.items() if file.found != "beside-log"]
        processes = processes_in(contents, liveness, problems)
        self._profiles = sources_of([profile for content in given for profile in content.profiles], problems)
        named = (content for file, content in contents.items() if file.found == "named" and not content.segments)
        self._named_profiles = {profile.file for content in named for profile in content.profiles}
        self._runs_of_profiles = [] if processes else runs_of(self._profiles)
        found = problems.all() + _without_unfinished_lines([p for each in given for p in each.problems], processes)
        if not processes and not self._runs_of_profiles:
            raise TraceError(_why_no_trace(paths, given, found))
        self.runs = find_runs(processes)
        self.run_count = len(self.runs or self._runs_of_profiles)
        # By file, with their places in the list. Under None are those of no one run, which each run shows.
        self._problems: dict[str | None, list[tuple[int, Problem]]] = defaultdict(list)
        of_a_run = {file for run in self.runs for file in run.files}
        for place, problem in enumerate(found):
            self._problems[problem.file if problem.file in of_a_run else None].append((place, problem))

    def trace(self, run: int | None, build: Callable[[Run, Problems], Trace] = build_trace) -> Trace:
        total = self.run_count
        number = total if run is None else total + 1 + run if run < 0 else run
        if not 1 <= number <= total:
            choice = "1" if total == 1 else f"1 (the oldest) to {total} (the latest)"
            raise TraceError(f"there is no run {run}: the input holds {count(total, 'run')}; choose {choice}")
        problems, files = Problems(), set()
        if self.runs:
            chosen = self.runs[number - 1]
            trace, files, profiles = build(chosen, problems), chosen.files, self._profiles_for(chosen)
        else:
            trace = bare_trace(profiles := self._runs_of_profiles[number - 1])
            profiles = profiles + [source for source in self._profiles if not source.calls.graphs]
        add_profiles(trace, profiles, problems)
        in_files = sorted(each for file in (None, *files) for each in self._problems[file])
        trace.problems = [problem for _, problem in in_files] + problems.all()
        trace.run, trace.run_count, trace.files, trace.read_at_ns = number, total, self._files, self._read_at_ns
        return trace

    def _profiles_for(self, run: Run) -> list[Source]:
        """One that only lies in the folder, and is of another run there, is left to that run."""
        return [
            source
            for source in self._profiles
            if source.profile.file in self._named_profiles
            or is_of_run(source, run)
            or not any(is_of_run(source, other) for other in self.runs)
        ]


def _names(paths: Iterable[Paths]) -> list[str]:
    return [
        name for path in paths for name in ([os.fspath(path)] if isinstance(path, str | os.PathLike) else _names(path))
    ]


def _read_whole(paths: Sequence[str], executor: Executor | None) -> _Inputs:
    problems, read_at_ns = Problems(), time.time_ns()
    with workers_for(find_files(paths, problems), executor, None) as workers:
        return _Inputs(paths, *_contents(workers), problems, read_at_ns)


def _contents(workers: Workers) -> tuple[Contents, dict[str, Liveness]]:
    """Also tells, by their ids, how the processes that have a journal were doing.

    A job may be writing meanwhile, so the order matters. What has left a journal is in the log by the time that is
    read. And if a process is gone before its log is read, an end that the log lacks will never come.
    """
    contents = workers.read([file for file in workers.files if file.is_recorders_journal])
    journals = (journal for content in contents.values() for _, journal in content.journals)
    liveness = {journal.process: liveness_of_writer(journal) for journal in journals}
    contents |= workers.read([file for file in workers.files if file not in contents])
    return {file: contents[file] for file in workers.files}, liveness


def _without_unfinished_lines(problems: list[Problem], processes: list[ProcessLog]) -> list[Problem]:
    """A log that is being written can end inside a record. Only one that starts inside a record is cut at line 1."""
    growing = {file for process in processes if process.liveness.writing for file in process.files}
    return [p for p in problems if not (p.cause == "truncated" and p.file in growing and p.line != 1)]


def _why_no_trace(paths: Sequence[str], contents: list[FileContent], problems: list[Problem]) -> str:
    if problems:
        return f"no trace could be read: {problems[0]}"
    if profile := next((profile for content in contents for profile in content.profiles), None):
        return f"{profile.file} is a profiler trace with no call of a compiled graph; profile steps that call one"
    if explanation := next((content.explanation for content in contents if content.explanation), None):
        return explanation
    place = paths[0] if len(paths) == 1 else "the input"
    state = "holds no TORCH_TRACE log" if contents else "is empty"
    return f"{place} {state}; run the job as TORCH_TRACE=/tmp/t python train.py, and check that it calls torch.compile"
