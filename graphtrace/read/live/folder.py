"""A trace folder that is being written: its processes, their runs, and a trace of what is kept of them."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from glob import escape, glob

from graphtrace.model import Problem, Trace
from graphtrace.read.build.trace import build_trace
from graphtrace.read.files.find import is_journal_name
from graphtrace.read.limits import LimitExceeded
from graphtrace.read.live.journal_cursor import JournalCursor
from graphtrace.read.live.log_cursor import LogCursor
from graphtrace.read.live.process import LATEST_NEWS_NS, LiveProcess
from graphtrace.read.live.window import Window
from graphtrace.read.log.segment import Segment
from graphtrace.read.problems import Problems
from graphtrace.read.runs.process_log import ProcessLog
from graphtrace.read.runs.processes import find_processes
from graphtrace.read.runs.runs import Run, find_runs

_LOG_PREFIX = "dedicated_log_torch_trace"
_DEEPEST_FOLDER = 3


@dataclass(eq=False)
class LiveRun:
    ranks: dict[int, list[LiveProcess]]  # the main one first
    _logs: dict[LiveProcess, ProcessLog]

    @property
    def processes(self) -> list[LiveProcess]:
        return [process for processes in self.ranks.values() for process in processes]

    @property
    def mains(self) -> list[LiveProcess]:
        return [processes[0] for processes in self.ranks.values()]

    def left_out(self) -> dict[int, int]:
        """By rank, how many executions its windows have let go."""
        return {n: sum(window.executions_left_out for window in own[0].windows) for n, own in self.ranks.items()}

    def running(self, now_ns: int) -> list[bool]:
        """For each rank."""
        return [process.may_be_running(now_ns) for process in self.mains]


class LiveFolder:
    """`now_ns` is the reader's wall clock."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.problems = Problems()
        self.runs: list[LiveRun] = []  # oldest first
        self._processes: dict[object, LiveProcess] = {}
        self._logs: dict[str, LogCursor] = {}
        self._windows: dict[int, tuple[Window, LiveProcess]] = {}  # by the id() of their segments
        self._done: set[str] = set()  # files that need no more reading
        self._journals: set[str] = set()
        self._holes_since: dict[str, int] = {}
        self._who_is_who: object = None

    def read(self, now_ns: int) -> None:
        files = [path for path in _trace_files(self.path) if path not in self._done]
        for path in files:
            if path not in self._journals and is_journal_name(path):
                self._add_journal(path, now_ns)
        # Journals first: what has left one is in the log by the time that is read.
        for process in self._processes.values():
            if not process.has_ended:
                process.look_for_it()
                process.read_journal(process.next_seq)
        for path in dict.fromkeys([*self._logs, *(path for path in files if not is_journal_name(path))]):
            self._read_log(path, now_ns)
        for process in self._processes.values():
            process.take_stock(now_ns)
        self._sort_into_runs()

    def read_for_the_checks(self, run: LiveRun) -> None:
        """What only they need of the journals: the ends of older entries, and the counts."""
        for process in run.processes:
            if process.windows and not process.has_ended:
                process.read_journal_again(process.windows[-1].oldest_open())

    def trace(self, run: LiveRun, now_ns: int, *, is_over: bool = False, first_rank_only: bool = False) -> Trace:
        ranks = dict(list(run.ranks.items())[: 1 if first_rank_only else None])
        logs = {process: ProcessLog(self._segments(process)) for own in ranks.values() for process in own}
        by_old_log = {run._logs[process]: log for process, log in logs.items()}
        for process, log in logs.items():
            log.journals = list(filter(None, [process.journal()]))
            log.liveness = process.liveness(process.may_be_running(now_ns) and not is_over)
            log.parent = next((by_old_log[old] for old in run._logs[process].ancestors() if old in by_old_log), None)
        problems = Problems()
        trace = build_trace(Run({number: [logs[p] for p in own] for number, own in ranks.items()}), problems)
        trace.problems, trace.read_at_ns = [*self._reading_problems(), *problems.all()], now_ns
        return trace

    def holds_only_packed_logs(self) -> bool:
        """No job writes those, so there is nothing to wait for."""
        return (
            not self._processes
            and not self._done
            and any(glob(os.path.join(escape(self.path), f"{_LOG_PREFIX}*.log.*")))
        )

    def forget(self, runs: list[LiveRun]) -> None:
        """For those that are over."""
        gone = {process for run in runs for process in run.processes}
        shared = {window.segment.file for window, process in self._windows.values() if process not in gone}
        self._done |= {window.segment.file for process in gone for window in process.windows} - shared
        self._done |= {process.cursor.path for process in gone if process.cursor}
        self._logs = {path: cursor for path, cursor in self._logs.items() if path not in self._done}
        self._drop(gone)
        self._sort_into_runs()

    def _drop(self, gone: Collection[LiveProcess]) -> None:
        self._processes = {key: process for key, process in self._processes.items() if process not in gone}
        self._windows = {key: pair for key, pair in self._windows.items() if pair[0].segment.file in self._logs}

    def _reading_problems(self) -> list[Problem]:
        return [*self.problems.all(), *(each for cursor in self._logs.values() for each in cursor.problems.all())]

    def _add_journal(self, path: str, now_ns: int) -> None:
        # One that cannot be read may be only half made, so it is tried again.
        with suppress(OSError, ValueError):
            cursor = JournalCursor(path)
            self._processes.setdefault(cursor.journal.process, LiveProcess(now_ns)).cursor = cursor
            self._journals.add(path)

    def _read_log(self, path: str, now_ns: int) -> None:
        cursor = self._logs.get(path) or self._logs.setdefault(path, LogCursor(path))
        try:
            for segments in cursor.read(past_holes=now_ns - self._holes_since.get(path, now_ns) >= LATEST_NEWS_NS):
                self._holes_since.pop(path, None)
                for segment in segments:
                    self._window_of(segment, now_ns).take_news()
        except FileNotFoundError:
            self._lose_log(path)
        except (OSError, LimitExceeded) as error:
            self.problems.add("unreadable", f"cannot be read: {getattr(error, 'strerror', None) or error}", file=path)
        if cursor.is_at_a_hole:
            self._holes_since.setdefault(path, now_ns)

    def _window_of(self, segment: Segment, now_ns: int) -> Window:
        if id(segment) not in self._windows:
            process = self._processes.setdefault(segment.process_id or id(segment), LiveProcess(now_ns))
            process.windows.append(Window(segment))
            process.look_for_it()
            self._windows[id(segment)] = process.windows[-1], process
        return self._windows[id(segment)][0]

    def _lose_log(self, path: str) -> None:
        """Its dumps cannot be read any more. A process that lives on begins another log."""
        del self._logs[path]
        for process in self._processes.values():
            process.windows = [window for window in process.windows if window.segment.file != path]
        self._drop([each for each in self._processes.values() if not (each.windows or each.exists)])

    def _segments(self, process: LiveProcess) -> list[Segment]:
        if process.windows or process.cursor is None:
            return [window.snapshot() for window in process.windows]
        record = process.record
        return [Segment(process.cursor.path, record.get("pid") or 0, process.cursor.path.encode(), process=record)]

    def _sort_into_runs(self) -> None:
        every = [each for each in self._processes.values() if each.windows or each.cursor]
        who_is_who = [(each, each.record.get("rank"), [w.segment.rank for w in each.windows]) for each in every]
        if who_is_who == self._who_is_who:
            return
        self._who_is_who = who_is_who
        owners = {id(segment): (segment, process) for process in every for segment in self._segments(process)}
        logs = find_processes([segment for segment, _ in owners.values()], Problems())
        process_of = {log: owners[id(log.segments[0])][1] for log in logs}
        self.runs = [
            LiveRun(
                {number: [process_of[log] for log in own] for number, own in run.ranks.items()},
                {process_of[log]: log for log in run.processes},
            )
            for run in find_runs(logs)
        ]


def _trace_files(folder: str, depth: int = _DEEPEST_FOLDER) -> Iterator[str]:
    """Only under the names that PyTorch and the recorder give them. Hosts may each have a folder."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    for entry in entries:
        if (entry.name.startswith(_LOG_PREFIX) and entry.name.endswith(".log")) or is_journal_name(entry.name):
            yield entry.path
        elif depth and entry.is_dir():
            yield from _trace_files(entry.path, depth - 1)
