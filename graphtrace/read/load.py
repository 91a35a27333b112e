"""Loading traces: the reader's entry points."""

import os
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor

from graphtrace._text import count
from graphtrace.model import Problem, Trace, TraceError
from graphtrace.read.build.trace import build_trace
from graphtrace.read.files.find import InputFile, find_files
from graphtrace.read.log.segment import FileContent, Segment
from graphtrace.read.problems import Problems
from graphtrace.read.runs.processes import ProcessLog, find_processes
from graphtrace.read.runs.runs import find_runs
from graphtrace.read.values import as_int
from graphtrace.read.workers import Progress, read_files

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def load_trace(path: Paths, *more: Paths, run: int | None = None, executor: Executor | None = None) -> Trace:
    """Reads files, folders or archives, and gives the latest run in them.

    `run` picks another: 1 is the oldest, -1 the latest. `executor` reads the files; its workers must see them.
    """
    return Folder(_names([path, *more]), executor).trace(run)


def load_runs(path: Paths, *more: Paths, executor: Executor | None = None) -> list[Trace]:
    """Every run in the files, folders or archives, oldest first."""
    folder = Folder(_names([path, *more]), executor)
    return [folder.trace(number) for number in range(1, len(folder.runs) + 1)]


class Folder:
    """The inputs, read and sorted into runs. Only a run that is asked for is built."""

    def __init__(self, paths: Sequence[str], executor: Executor | None, progress: Progress | None = None) -> None:
        problems = Problems()
        self._read_at_ns = time.time_ns()
        self._files = find_files(paths, problems)
        contents = read_files(self._files, executor, progress)
        named = [content for file, content in zip(self._files, contents, strict=True) if not file.sidecar]
        processes = find_processes([segment for content in contents for segment in content.segments], problems)
        _attach_journals(self._files, contents, processes, problems)
        self._problems = problems.all() + [problem for content in named for problem in content.problems]
        if not processes:
            raise TraceError(_why_no_trace(paths, named, self._problems))
        self.runs = find_runs(processes)

    def trace(self, run: int | None) -> Trace:
        total = len(self.runs)
        number = total if run is None else total + 1 + run if run < 0 else run
        if not 1 <= number <= total:
            choice = "1" if total == 1 else f"1 (the oldest) to {total} (the latest)"
            raise TraceError(f"there is no run {run}: the input holds {count(total, 'run')}; choose {choice}")
        problems = Problems()
        trace = build_trace(self.runs[number - 1], problems)
        own = {file for process in self.runs[number - 1].processes for file in process.files}
        others = {file for other in self.runs for process in other.processes for file in process.files} - own
        trace.problems = [problem for problem in self._problems if problem.file not in others] + problems.all()
        trace.run, trace.run_count, trace.files = number, total, tuple(file.path for file in self._files)
        trace.read_at_ns = self._read_at_ns
        return trace


def _names(paths: Iterable[Paths]) -> list[str]:
    return [
        name for path in paths for name in ([os.fspath(path)] if isinstance(path, str | os.PathLike) else _names(path))
    ]


def _attach_journals(
    files: Sequence[InputFile], contents: Sequence[FileContent], processes: list[ProcessLog], problems: Problems
) -> None:
    by_id = {process.text("process"): process for process in processes}
    for file, content in zip(files, contents, strict=True):
        for name, journal in content.journals:
            if journal.process not in by_id and not file.sidecar:
                problems.add("journal-alone", "is a journal whose .log is missing; its graphs are unknown", file=name)
                if journal.record:
                    record = dict(journal.record)
                    processes.append(ProcessLog([Segment(name, as_int(record.get("pid")) or 0, b"", process=record)]))
                    by_id[journal.process] = processes[-1]
            if process := by_id.get(journal.process):
                process.journals.append((name, journal))
    processes.sort(key=lambda process: process.start_ns)


def _why_no_trace(paths: Sequence[str], contents: list[FileContent], problems: list[Problem]) -> str:
    if problems:
        return f"no trace could be read: {problems[0]}"
    if explanation := next((content.explanation for content in contents if content.explanation), None):
        return explanation
    place = paths[0] if len(paths) == 1 else "the input"
    state = "holds no TORCH_TRACE log" if contents else "is empty"
    return f"{place} {state}; run the job as TORCH_TRACE=/tmp/t python train.py, and check that it calls torch.compile"
