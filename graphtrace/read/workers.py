"""Reading many files: in this process, on all cores, or on an executor that the caller brings."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from queue import Empty, SimpleQueue

from graphtrace._machine import usable_cores
from graphtrace.model import TraceError
from graphtrace.read.cluster import Cluster
from graphtrace.read.files.find import InputFile
from graphtrace.read.limits import MIB
from graphtrace.read.log.file import read_file
from graphtrace.read.log.segment import FileContent

Progress = Callable[[int, int], None]  # bytes done, bytes in all
ReadFiles = Callable[[Sequence[InputFile]], dict[InputFile, FileContent]]

# Up to this size all text is held, and the trace outlives its files.
_HELD_BYTES = 32 * MIB
# Below this, starting workers and moving their results costs more than it saves.
_PARALLEL_BYTES = 256 * MIB
_COMPRESSION_GUESS = 10
_CHECK_EVERY_S = 0.5


@contextmanager
def file_reader(
    files: Sequence[InputFile], executor: Executor | None, progress: Progress | None
) -> Iterator[ReadFiles]:
    """Gives a function that reads some of `files`, and returns when all of those have been read."""
    total = sum(file.size for file in files)
    expanded = sum(file.size * (1 if _looks_plain(file) else _COMPRESSION_GUESS) for file in files)
    hold_text = expanded <= _HELD_BYTES
    done = 0

    def read(some: Sequence[InputFile]) -> dict[InputFile, FileContent]:
        nonlocal done
        contents = {}
        for file, content in _results(some, hold_text, chosen):
            contents[file] = content
            done += file.size
            if progress:
                progress(done, total)
        return contents

    with _executor_for(executor, min(len(files), usable_cores()) if expanded >= _PARALLEL_BYTES else 1) as chosen:
        yield read


def _looks_plain(file: InputFile) -> bool:
    return file.name.endswith((".log", ".txt", ".journal", ".html"))


def _results(
    files: Sequence[InputFile], hold_text: bool, executor: Executor | None
) -> Iterator[tuple[InputFile, FileContent]]:
    if executor is None:
        yield from ((file, read_file(file, hold_text)) for file in files)
        return
    finished: SimpleQueue[Future[FileContent]] = SimpleQueue()
    waiting = {}
    try:
        for file in files:
            future = executor.submit(read_file, file, hold_text)
            waiting[future] = file
            future.add_done_callback(finished.put)
        while waiting:
            future = _next_finished(finished, executor)
            yield waiting.pop(future), future.result()
    except BrokenExecutor:
        raise TraceError("a worker died while reading, perhaps for lack of memory; pass fewer files") from None
    finally:
        # A cluster drops its tasks when its client closes. Cancelling each would wait for a scheduler that may be gone.
        for future in () if isinstance(executor, Cluster) else waiting:
            future.cancel()


def _next_finished(finished: SimpleQueue[Future[FileContent]], executor: Executor) -> Future[FileContent]:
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
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    others = set(multiprocessing.active_children())
    ignore_ctrl_c = (signal.SIGINT, signal.SIG_IGN)
    with ProcessPoolExecutor(workers, multiprocessing.get_context(method), signal.signal, ignore_ctrl_c) as pool:
        try:
            yield pool
        except BaseException:
            # Leaving the pool would wait for files that are being read.
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            raise


def _start_method() -> str | None:
    import multiprocessing

    if multiprocessing.current_process().daemon:
        return None
    if sys.platform == "linux":
        return "fork"
    # Spawning runs the main module again, which only our own command is known to bear.
    return "spawn" if "graphtrace.cli" in sys.modules else None
