"""`recording()`: a stretch of a running process, and its trace."""

from __future__ import annotations

import atexit
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING

import graphtrace

if TYPE_CHECKING:
    from graphtrace.model import Trace
    from graphtrace.record.blocks import Block


def recording(folder: str | os.PathLike[str] | None = None) -> RecordedRun:
    """Records a `with` block. Without a folder it uses a temporary one, which is removed when Python exits."""
    return RecordedRun(folder)


class RecordedRun:
    folder: Path

    def __init__(self, folder: str | os.PathLike[str] | None) -> None:
        self._given_folder = folder
        self._block: Block | None = None
        self._has_ended = False
        self._trace: Trace | None = None

    def __enter__(self) -> RecordedRun:
        from graphtrace.record.blocks import Block

        if self._block is not None:
            raise RuntimeError("a recording can be entered once; call graphtrace.recording() again")
        given = self._given_folder
        self.folder = Path(tempfile.mkdtemp(dir=_scratch_folder(os.getpid())) if given is None else given).absolute()
        self.folder.mkdir(parents=True, exist_ok=True)
        # Raises here, where the recorder would only warn: a test must not pass on an empty trace.
        tempfile.TemporaryFile(dir=self.folder).close()
        self._block = Block(str(self.folder))
        self._block.begin()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._has_ended = True
        if self._block:
            # Other exceptions, such as SystemExit and pytest's skip, are a way to leave and no failure.
            self._block.end(error if isinstance(error, Exception | KeyboardInterrupt) else None)

    @property
    def trace(self) -> Trace:
        """Inside the block, what has happened so far."""
        if self._block is None:
            raise graphtrace.TraceError("nothing was recorded; use `with graphtrace.recording() as run:`")
        if not self._has_ended:
            self._block.flush()
            return self._load(self._block)
        self._trace = self._trace or self._load(self._block)
        return self._trace

    def _load(self, block: Block) -> Trace:
        """The folder can hold other runs, and other ranks of this one."""

        def is_ours(trace: Trace) -> bool:
            return any(each.id == block.process for rank in trace.ranks.values() for each in rank.processes)

        if block.process is not None and is_ours(latest := graphtrace.load_trace(self.folder)):
            return latest
        if block.process is not None and (found := next(filter(is_ours, graphtrace.load_runs(self.folder)), None)):
            return found
        raise graphtrace.TraceError(f"{self.folder} lacks this block's log; see the warning that graphtrace printed")


@cache
def _scratch_folder(pid: int) -> str:
    """It outlasts each run, since a trace reads large dumps from their files only when they are used."""
    folder = tempfile.mkdtemp(prefix="graphtrace-")
    atexit.register(lambda: shutil.rmtree(folder, ignore_errors=True) if os.getpid() == pid else None)
    return folder
