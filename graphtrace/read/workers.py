"""Reading many files: in this process, on all cores, or on an executor that the caller brings."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from contextlib import contextmanager

from graphtrace._machine import usable_cores
from graphtrace.model import TraceError
from graphtrace.read.files.find import InputFile
from graphtrace.read.limits import MIB
from graphtrace.read.log.file import read_file
from graphtrace.read.log.segment import FileContent

Progress = Callable[[int, int], None]  # bytes done, bytes in all

# Up to this size all text is held, and the trace outlives its files.
_HELD_BYTES = 32 * MIB
# Below this, starting workers and moving their results costs more than it saves.
_PARALLEL_BYTES = 256 * MIB
_COMPRESSION_GUESS = 10


def read_files(files: Sequence[InputFile], executor: Executor | None, progress: Progress | None) -> list[FileContent]:
    total = sum(file.size for file in files)
    expanded = sum(file.size * (1 if file.name.endswith((".log", ".txt")) else _COMPRESSION_GUESS) for file in files)
    hold_text = expanded <= _HELD_BYTES
    contents: dict[int, FileContent] = {}
    done = 0
    with _executor_for(executor, min(len(files), usable_cores()) if expanded >= _PARALLEL_BYTES else 1) as chosen:
        for index, content in _results(files, hold_text, chosen):
            contents[index] = content
            done += files[index].size
            if progress:
                progress(done, total)
    return [contents[index] for index in range(len(files))]


def _results(
    files: Sequence[InputFile], hold_text: bool, executor: Executor | None
) -> Iterator[tuple[int, FileContent]]:
    if executor is None:
        yield from enumerate(read_file(file, hold_text) for file in files)
        return
    futures = {executor.submit(read_file, file, hold_text): index for index, file in enumerate(files)}
    try:
        for future in as_completed(futures):
            yield futures[future], future.result()
    except BrokenExecutor:
        raise TraceError("a worker died while reading, perhaps for lack of memory; pass fewer files") from None
    finally:
        for future in futures:
            future.cancel()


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
