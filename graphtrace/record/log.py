"""Writes records into PyTorch's own log."""

import json
import logging
import os
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from graphtrace import schema
from graphtrace.record import compat, faults

_PREFIX_BYTES = 50
_CANNOT_WRITE = "cannot write to the trace folder, so the trace is incomplete"


class Destination:
    """What is known of PyTorch's log. A fork child inherits it, as on torch 2.8 it inherits the file."""

    def __init__(self) -> None:
        self._handler: Any = None
        self._torch_has_logged = False
        self._torch_rank: int | None = None
        self.find_handler()

    def find_handler(self) -> Any:
        """The last one seen, if the job has detached it."""
        handler = compat.trace_handler()
        if handler is not None and handler is not self._handler:
            self._handler = handler
            handler.handleError = partial(_warn_of_full_disk, handler.handleError)
        return self._handler

    def observe(self, envelope: Mapping[str, Any]) -> None:
        """Takes note of one of PyTorch's own records."""
        if "str" not in envelope and envelope.get("artifact", {}).get("name") != "torch_version":
            self._torch_has_logged = True
            if self._torch_rank is None:
                self._torch_rank = envelope.get("rank")

    def envelope_rank(self, rank: int | None) -> int | None:
        """tlparse rejects all records that differ from the first rank it sees, so PyTorch's records have the say."""
        return self._torch_rank if self._torch_has_logged else rank


def outlast_logging_config(logger: logging.Logger) -> None:
    """dictConfig and fileConfig disable every logger that they do not name, and the dumps would end there."""

    class TraceLogger(type(logger)):  # type: ignore[misc]
        def __setattr__(self, name: str, value: object) -> None:
            if name != "disabled" or sys._getframe(1).f_globals.get("__name__") != "logging.config":
                super().__setattr__(name, value)

    logger.__class__ = TraceLogger


class _SpareDescriptor:
    """dictConfig closes the log, and PyTorch would start another. tlparse shows only one file for each rank."""

    def __init__(self, handler: Any) -> None:
        self._folder = handler.root_dir
        self._descriptor = os.dup(handler.stream.fileno())
        self._file = os.fstat(self._descriptor)

    def resume(self, handler: Any) -> None:
        # The job may have closed the descriptor, and given its number to another file.
        with suppress(OSError):
            now = os.fstat(self._descriptor)
            if handler.root_dir == self._folder and os.path.samestat(now, self._file) and now.st_nlink:
                compat.give_file(handler, os.dup(self._descriptor))


class Log:
    """One process's records. They go straight to the handler, so they are written even if the logger is off."""

    def __init__(self, destination: Destination, process: schema.ProcessRecord) -> None:
        self.process = process
        self.size = 0
        self.last_write_ns = time.monotonic_ns()
        self.has_failed = False
        self._destination = destination
        self._group_rank: int | None = None
        self._announced: schema.ProcessRecord | None = None
        self._announced_in: object = None
        self._announcing = False
        self._spare: _SpareDescriptor | None = None

    @property
    def started(self) -> bool:
        return self._announced is not None

    def set_group(self, rank: int, world_size: int) -> None:
        self._group_rank = rank
        if (rank, world_size) != (self.process["rank"], self.process["world_size"]):
            self.process = {**self.process, "rank": rank, "world_size": world_size}

    def announce(self) -> None:
        """Writes the process record, unless this file has it as it is now."""
        self._write(None, None)

    def write(self, key: str, body: Mapping[str, Any]) -> bool:
        return self._write({key: {"process": self.process["process"], **body}}, None)

    def write_artifact(self, name: str, content: Mapping[str, Any]) -> None:
        payload = json.dumps(content)
        self._write({"artifact": {"name": name, "encoding": "json"}, "has_payload": compat.md5(payload)}, payload)

    def _write(self, envelope: dict[str, Any] | None, payload: str | None) -> bool:
        handler = self._destination.find_handler()
        try:
            with handler.lock:
                self._announce(handler)
                if envelope:
                    self._emit(handler, envelope, payload, self._destination.envelope_rank(self._group_rank))
        except OSError as error:
            faults.report(error, _CANNOT_WRITE)
            self.has_failed = True
            return False
        return True

    def _announce(self, handler: Any) -> None:
        same_file = handler.stream is not None and handler.stream is self._announced_in
        if self._announcing or (same_file and self._announced is self.process):
            return
        if handler.stream is None and self._spare:
            self._spare.resume(handler)
        # PyTorch follows a file's first record with one that has no rank, so the first must have none either.
        rank = self._destination.envelope_rank(self._group_rank) if compat.has_open_file(handler) else None
        process = self.process
        self._announcing = True
        try:
            self._emit(handler, {schema.PROCESS: process}, None, rank)
        finally:
            self._announcing = False
        self._announced, self._announced_in = process, handler.stream
        self._spare = self._spare or _SpareDescriptor(handler)

    def _emit(self, handler: Any, envelope: dict[str, Any], payload: str | None, rank: int | None) -> None:
        record = logging.LogRecord(compat.trace_logger.name, logging.DEBUG, "graphtrace", 0, "", None, None)
        record.metadata = envelope if rank is None else {**envelope, "rank": rank}
        record.payload = payload
        usual, handler.handleError = handler.handleError, _raise_again
        try:
            handler.emit(record)
        finally:
            handler.handleError = usual
        self.size += _PREFIX_BYTES + len(repr(envelope)) + len(payload or "")
        self.last_write_ns = time.monotonic_ns()


def _warn_of_full_disk(usual: Callable[[logging.LogRecord], None], record: logging.LogRecord) -> None:
    """The handler would print a traceback for every record that it fails to write."""
    error = sys.exc_info()[1]
    if isinstance(error, OSError):
        faults.report(error, _CANNOT_WRITE)
    else:
        usual(record)


def _raise_again(_record: logging.LogRecord) -> None:
    raise
