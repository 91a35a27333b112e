"""PyTorch's side of the log: its handler, its logger, and what its records have said."""

import logging
import os
import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from graphtrace.record import compat, patches


class TorchLog:
    """A fork child inherits it, as on torch 2.8 it inherits the file."""

    def __init__(self, own_handler: Any = None) -> None:
        """Without a handler of its own, it follows the one that TORCH_TRACE gives PyTorch."""
        self._own_handler = own_handler
        self.failed_write: OSError | None = None
        self._handler: Any = None
        self._has_logged = False
        self._rank: int | None = None
        self._given_file: os.stat_result | None = None
        self._retired_streams: list[object] = []
        self.find_handler()

    def find_handler(self) -> Any:
        """The last one seen, if the job has detached it. Safe on the job's threads."""
        handler = self._own_handler or compat.trace_handler()
        if handler is not None and handler is not self._handler:
            self._handler = handler
            handler.handleError = partial(self._note_failed_write, handler.handleError)
        return self._handler

    @property
    def folder(self) -> str | None:
        """None while tracing is off."""
        return getattr(self.find_handler(), "root_dir", None)

    def is_news(self, envelope: Mapping[str, Any]) -> bool:
        """Whether this record of PyTorch's changes the rank that ours must have."""
        return "str" not in envelope and (not self._has_logged or (self._rank is None and "rank" in envelope))

    def observe(self, envelope: Mapping[str, Any]) -> None:
        if self.is_news(envelope):
            self._has_logged, self._rank = True, envelope.get("rank")

    def envelope_rank(self, rank: int | None) -> int | None:
        """tlparse rejects all records that differ from the first rank it sees, so PyTorch's records have the say."""
        return self._rank if self._has_logged else rank

    def share(self, stream: Any, path: str | None) -> None:
        """Makes PyTorch write to this stream's file, at its offset. Takes the stream over."""
        handler, file = self.find_handler(), os.fstat(stream.fileno())
        theirs = handler.stream and handler.stream.fileno()
        # Another thread may be writing to the old stream, so that stays, and only its descriptor is turned.
        if theirs is not None and self._given_file and is_same_file(theirs, self._given_file):
            with stream:
                os.dup2(stream.fileno(), theirs, inheritable=False)
        else:
            # If the job has given the old stream's number to another file, freeing the stream would close that.
            self._retired_streams += filter(None, [handler.stream])
            handler.stream = stream
        self._given_file = file
        compat.mark_file_as_open(handler, path)

    def borrow(self) -> int:
        """A descriptor for the file that PyTorch has open."""
        descriptor = os.dup(self.find_handler().stream.fileno())
        self._given_file = os.fstat(descriptor)
        return descriptor

    def _note_failed_write(self, usual: Callable[[logging.LogRecord], None], record: logging.LogRecord) -> None:
        """On a full disk, the handler would print a traceback for every record."""
        error = sys.exc_info()[1]
        if isinstance(error, OSError) and error.errno is not None:
            self.failed_write = OSError(error.errno, error.strerror)
        else:
            usual(record)


def is_same_file(descriptor: int, file: os.stat_result) -> bool:
    """The job may have closed the descriptor, and given its number to another file."""
    try:
        return os.path.samestat(os.fstat(descriptor), file)
    except OSError:
        return False


def outlast_logging_config(logger: logging.Logger) -> None:
    """dictConfig and fileConfig disable every logger that they do not name, and the dumps would end there."""

    class TraceLogger(type(logger)):  # type: ignore[misc]
        def __setattr__(self, name: str, value: object) -> None:
            if name != "disabled" or sys._getframe(1).f_globals.get("__name__") != "logging.config":
                super().__setattr__(name, value)

    patches.on_undo(partial(setattr, logger, "__class__", type(logger)))
    logger.__class__ = TraceLogger
