"""Writes records into PyTorch's own log."""

import json
import logging
import time
from collections.abc import Mapping
from typing import Any

from graphtrace import schema
from graphtrace.record import compat, faults

_PREFIX_BYTES = 80


class Destination:
    """What is known of PyTorch's log. A fork child inherits it, as on torch 2.8 it inherits the file."""

    def __init__(self) -> None:
        self._handler = compat.trace_handler()
        self._torch_has_logged = False
        self._torch_rank: int | None = None

    @property
    def handler(self) -> Any:
        self._handler = compat.trace_handler() or self._handler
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


class Log:
    """One process's records. It goes past the logger, which dictConfig disables, straight to the handler."""

    def __init__(self, destination: Destination, process: schema.ProcessRecord) -> None:
        self.process = process
        self.size = 0
        self.last_write_ns = time.monotonic_ns()
        self.failed = False
        self._destination = destination
        self._group_rank: int | None = None
        self._announced: schema.ProcessRecord | None = None
        self._announced_in: object = None
        self._announcing = False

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

    def write(self, key: str, body: Mapping[str, Any]) -> None:
        self._write({key: {"process": self.process["process"], **body}}, None)

    def write_artifact(self, name: str, content: Mapping[str, Any]) -> None:
        payload = json.dumps(content)
        self._write({"artifact": {"name": name, "encoding": "json"}, "has_payload": compat.md5(payload)}, payload)

    def _write(self, envelope: dict[str, Any] | None, payload: str | None) -> None:
        if self.failed:
            return
        handler = self._destination.handler
        try:
            with handler.lock:
                self._announce(handler)
                if envelope:
                    self._emit(handler, envelope, payload, self._destination.envelope_rank(self._group_rank))
        except OSError as error:
            faults.report(error, "cannot write to the trace, so only the newest executions are kept")
            self.failed = True

    def _announce(self, handler: Any) -> None:
        same_file = handler.stream is not None and handler.stream is self._announced_in
        if self._announcing or (same_file and self._announced is self.process):
            return
        # PyTorch follows a file's first record with one that has no rank, so the first must have none either.
        rank = self._destination.envelope_rank(self._group_rank) if compat.has_open_file(handler) else None
        process = self.process
        self._announcing = True
        try:
            self._emit(handler, {schema.PROCESS: process}, None, rank)
        finally:
            self._announcing = False
        self._announced, self._announced_in = process, handler.stream

    def _emit(self, handler: Any, envelope: dict[str, Any], payload: str | None, rank: int | None) -> None:
        record = logging.LogRecord(compat.trace_logger.name, logging.DEBUG, "graphtrace", 0, "", None, None)
        record.metadata = envelope if rank is None else {**envelope, "rank": rank}
        record.payload = payload
        # The handler would print a traceback for every record that it fails to write.
        handler.handleError = _raise_again
        try:
            handler.emit(record)
        finally:
            vars(handler).pop("handleError", None)
        self.size += _PREFIX_BYTES + len(repr(envelope)) + len(payload or "")
        self.last_write_ns = time.monotonic_ns()


def _raise_again(_record: logging.LogRecord) -> None:
    raise
