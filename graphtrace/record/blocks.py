"""Begins and ends the blocks of `recording()`. The first one installs the recorder, and the last removes it."""

import logging
import os
import threading
from functools import cache
from typing import Any

import torch

from graphtrace.record import compat, hooks, patches
from graphtrace.record.excerpt import Excerpt
from graphtrace.record.torch_log import TorchLog

# Only the job's own calls of `recording()` wait for it, never a hook.
_lock = threading.RLock()
_open: list["Block"] = []


class Block:
    def __init__(self, folder: str) -> None:
        self.process: str | None = None  # the id in its log; None if the recorder has stopped on a fault
        self._handler = _handler_class()(folder)
        self._handler.setFormatter(torch._logging._internal.TorchLogsFormatter(trace=True))
        self._excerpt: Excerpt | None = None
        self._has_own_log = False

    def begin(self) -> None:
        with _lock:
            _open.append(self)
            try:
                self._begin()
            except BaseException:
                self.end(None)
                raise

    def flush(self) -> None:
        recorder = hooks.the_recorder()
        recorder.wait_for(recorder.lifecycle.drain)

    def end(self, error: BaseException | None) -> None:
        recorder = hooks.the_recorder()
        with _lock:
            _open.remove(self)
            is_last = not _open and not hooks.is_for_good

            def finish() -> None:
                if self._excerpt or self._has_own_log:
                    recorder.lifecycle.end_block(self._excerpt, error)

            try:
                recorder.wait_for(finish)
                if is_last and hooks.is_installed:
                    recorder.wait_for(recorder.lifecycle.turn_off)
            finally:
                self._detach()
                if is_last:
                    hooks.uninstall()

    def _begin(self) -> None:
        recorder, torch_log = hooks.the_recorder(), TorchLog(self._handler)
        if hooks.is_installed:
            recorder.wait_for(lambda: setattr(self, "_excerpt", recorder.lifecycle.begin_excerpt(torch_log)))
            if self._excerpt:
                self._attach()
            self.process = self._excerpt.log.process["process"] if self._excerpt else None
        else:
            self._has_own_log = True
            hooks.install(torch_log, for_a_block=True)
            self._attach()
            recording = recorder.lifecycle.recording
            self.process = recording.log.process["process"] if recording else None

    def _attach(self) -> None:
        """With tracing off, PyTorch's own handler would take itself away at the first record. It is kept aside."""
        logger, theirs = compat.trace_logger, compat.trace_handler()
        is_idle = theirs in logger.handlers and not theirs.root_dir
        logger.handlers = [self._handler, *(each for each in logger.handlers if not (is_idle and each is theirs))]
        if is_idle:
            patches.on_undo(lambda: None if compat.trace_handler() in logger.handlers else logger.addHandler(theirs))

    def _detach(self) -> None:
        # A new list, as another thread may be going through the old one.
        compat.trace_logger.handlers = [each for each in compat.trace_logger.handlers if each is not self._handler]
        self._handler.is_detached = True
        self._handler.close()


@cache
def _handler_class() -> Any:
    class BlockHandler(torch._logging._internal.LazyTraceHandler):  # type: ignore[misc]
        is_detached = False

        def emit(self, record: logging.LogRecord) -> None:
            # One that has been closed would open another file.
            if not self.is_detached:
                super().emit(record)

    return BlockHandler


def _restart_in_child() -> None:
    """A fork child is recorded where the outermost recording is, and leaves the other blocks to its parent."""
    global _lock
    _lock = threading.RLock()
    for block in _open:
        if block._excerpt:
            block._excerpt, block._handler.is_detached = None, True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_in_child)
