"""Reading many files: in this process, on all cores, or on an executor that the caller brings."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from graphtrace._cores import process_pool
from graphtrace._machine import usable_cores
from graphtrace.model import TraceError
from graphtrace.read.cluster import Cluster
from graphtrace.read.files.find import InputFile
from graphtrace.read.limits import MIB
from graphtrace.read.log.file import read_file
from graphtrace.read.log.segment import FileContent

Progress = Callable[[int, int], None]  # bytes done, bytes in all
Arguments = TypeVar("Arguments", bound=tuple[Any, ...])
Result = TypeVar("Result")

# Up to this size all text is held, and the trace outlives its files.
_HELD_BYTES = 32 * MIB
# Below this, starting workers and moving their results costs more than it saves.
_PARALLEL_BYTES = 256 * MIB
_COMPRESSION_GUESS = 10
_CHECK_EVERY_S = 0.5


class Workers:
    def __init__(self, files: list[InputFile], executor: Executor | None, progress: Progress | None) -> None:
        self.files, self.executor, self._progress = files, executor, progress
        expanded = sum(file.size * (1 if _looks_plain(file) else _COMPRESSION_GUESS) for file in files)
        self.holds_text, self.has_much_to_read = expanded <= _HELD_BYTES, expanded >= _PARALLEL_BYTES
        self._total, self._done = sum(file.size for file in files), 0

    def read(self, files: Sequence[InputFile]) -> dict[InputFile, FileContent]:
        contents = {}
        for (file, _), content in self.run(read_file, [(file, self.holds_text) for file in files]):
            contents[file] = content
            self.count_as_read([file])
        return contents

    def count_as_read(self, files: Iterable[InputFile]) -> None:
        self._done = min(self._done + sum(file.size for file in files), self._total)
        if self._progress:
            self._progress(self._done, self._total)

    def run(self, function: Callable[..., Result], calls: Sequence[Arguments]) -> Iterator[tuple[Arguments, Result]]:
        """Each call's arguments and result, as it finishes."""
        if self.executor is None:
            yield from ((arguments, function(*arguments)) for arguments in calls)
            return
        finished: SimpleQueue[Future[Result]] = SimpleQueue()
        waiting = {}
        try:
            for arguments in calls:
                future = self.executor.submit(function, *arguments)
                waiting[future] = arguments
                future.add_done_callback(finished.put)
            while waiting:
                future = _next_finished(finished, self.executor)
                yield waiting.pop(future), future.result()
        except BrokenExecutor:
            raise TraceError("a worker died while reading, perhaps for lack of memory; pass fewer files") from None
        finally:
            # A cluster drops its tasks when its client closes. To cancel one, its scheduler would have to answer.
            for future in () if isinstance(self.executor, Cluster) else waiting:
                future.cancel()


@contextmanager
def workers_for(files: list[InputFile], executor: Executor | None, progress: Progress | None) -> Iterator[Workers]:
    workers = Workers(files, executor, progress)
    with _executor_for(
        executor, min(len(files), usable_cores()) if workers.has_much_to_read else 1
    ) as workers.executor:
        yield workers


def _looks_plain(file: InputFile) -> bool:
    return file.name.endswith((".log", ".txt", ".journal", ".html"))


def _next_finished(finished: SimpleQueue[Future[Result]], executor: Executor) -> Future[Result]:
    while True:
        try:
            return finished.get(timeout=_CHECK_EVERY_S)
        except Empty:
            if isinstance(executor, Cluster):
                executor.check()


@contextmanager
def _executor_for(given: Executor | None, workers: int) -> Iterator[Executor | None]:
    if given is not None or workers < 2 or (method := _start_method()) is None:
        yield given
        return
    with process_pool(workers, method) as pool:
        yield pool


def _start_method() -> str | None:
    import multiprocessing

    if multiprocessing.current_process().daemon:
        return None
    if sys.platform == "linux":
        return "fork"
    # Spawning runs the main module again, which only our own command is known to bear.
    return "spawn" if "graphtrace.cli" in sys.modules else None
