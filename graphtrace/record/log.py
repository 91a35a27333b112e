"""One process's records in PyTorch's log. They are written even if its logger is off, and wait out a full disk."""

import json
import logging
import os
import time
from collections.abc import Mapping
from typing import Any

from graphtrace import schema
from graphtrace.record import compat, faults
from graphtrace.record.log_file import LogFile, Outbox
from graphtrace.record.torch_log import TorchLog

CANNOT_WRITE = "cannot write to the trace folder, so the trace may be incomplete"
_PREFIX_BYTES = 45
_MOST_UNWRITTEN_BYTES = 16 << 20


class Log:
    """The job's threads only read its flags."""

    def __init__(self, torch_log: TorchLog, process: schema.ProcessRecord, *, is_late: bool = False) -> None:
        """`is_late` says that PyTorch may have logged, or compiled, before this log began."""
        self.process = process
        self.copies: list[Log] = []  # those of blocks that are being recorded meanwhile
        self._is_late = is_late
        self._has_ended = False
        self.folder = ""
        self.size = 0
        self.last_record_ns = time.monotonic_ns()
        self.started = False  # whether a file has been asked for, which fixes the rank in its name
        self.is_failing = False
        self._is_opening = False
        self._torch_log = torch_log
        self._group_rank: int | None = None
        self._file: LogFile | None = None
        self._outbox = Outbox()
        self._follow_folder()

    @property
    def is_backed_up(self) -> bool:
        return self._outbox.size > _MOST_UNWRITTEN_BYTES

    def set_group(self, rank: int, world_size: int) -> None:
        self._group_rank = rank
        for copy in self.copies:
            copy.set_group(rank, world_size)
        if (rank, world_size) != (self.process["rank"], self.process["world_size"]):
            self.process = {**self.process, "rank": rank, "world_size": world_size}
            if self._file:
                self.add_envelope({schema.PROCESS: self.process})

    def add(self, key: str, body: Mapping[str, Any]) -> None:
        for log in (self, *self.copies):
            log.add_here(key, body)

    def add_here(self, key: str, body: Mapping[str, Any]) -> None:
        """For a record that is not true of the copies."""
        self.add_envelope({key: {"process": "", **body} | {"process": self.process["process"]}})

    def add_artifact(self, name: str, content: Mapping[str, Any]) -> None:
        self.add_envelope({"artifact": {"name": name, "encoding": "json"}}, json.dumps(content))

    def add_envelope(self, envelope: Mapping[str, Any], payload: str | None = None) -> None:
        rank = self._torch_log.envelope_rank(self._group_rank)
        if payload is not None:
            envelope = {**envelope, "has_payload": compat.md5(payload)}
        self._add(envelope if rank is None else {**envelope, "rank": rank}, payload)

    def that_is_opening(self) -> "Log | None":
        """This log or a copy, while it makes its file."""
        return next((log for log in (self, *self.copies) if log._is_opening), None)

    def add_opening_record(self, record: logging.LogRecord) -> None:
        """One that PyTorch logs as it opens a file."""
        self._add(vars(record)["metadata"], vars(record)["payload"])

    def has_lost_its_file(self) -> bool:
        return self._file is not None and (self._file.is_lost() or self._folder_has_changed())

    def was_removed_after(self, monotonic_ns: int) -> bool:
        removed_at = self._file.removed_at_ns() if self._file else None
        return removed_at is not None and removed_at > monotonic_ns + time.time_ns() - time.monotonic_ns()

    def drop_file(self) -> list[bytes]:
        """The next flush begins another. Returns the records that were still to be written."""
        if self._file:
            self._file.close()
        unwritten, self._file, self._outbox = list(self._outbox.records), None, Outbox()
        if self._folder_has_changed():
            self._follow_folder()
        return unwritten

    def end(self) -> None:
        """From here on, records go only to the copies."""
        self.drop_file()
        self._has_ended, self.is_failing = True, False

    def add_again(self, records: list[bytes]) -> None:
        for record in records:
            self._outbox.add(record)

    def flush(self, *, after_failure: bool = False) -> None:
        """`after_failure` says that a write of PyTorch's may have left half a line."""
        for copy in self.copies:
            copy.flush()
        if self._has_ended:
            return
        try:
            file = self._file = self._file or self._open()
            # dictConfig closes PyTorch's stream, and tlparse shows only one file for each rank.
            if not compat.has_open_file(self._torch_log.find_handler()):
                self._torch_log.share(os.fdopen(os.dup(file.descriptor), "w+"), file.path)
            file.write(self._outbox, after_failure=after_failure or self.is_failing)
        except OSError as error:
            self.is_failing = True
            faults.warn_once(CANNOT_WRITE, error)
        else:
            self.is_failing = False

    def _open(self) -> LogFile:
        handler, waiting = self._torch_log.find_handler(), self._outbox
        is_first, self.started = not self.started, True
        self._outbox, self._is_opening = Outbox(), True
        try:
            # PyTorch follows a file's first record with one that has no rank, so the first must have none either.
            if is_first and compat.has_open_file(handler):
                self.add_envelope({schema.PROCESS: self.process})
                file = LogFile(self._torch_log.borrow(), None)
            else:
                self._add({schema.PROCESS: self.process}, None)
                stream, path = compat.open_log(handler, self.folder)
                file = LogFile(os.dup(stream.fileno()), path)
                self._torch_log.share(stream, path)
                if self._is_late or not is_first:
                    for name in compat.interned_names():
                        self._add(name, None)
        except OSError:
            self._outbox = Outbox()
            raise
        finally:
            self._is_opening = False
            self.add_again(list(waiting.records))
        return file

    def _add(self, envelope: Mapping[str, Any], payload: str | None) -> None:
        if self._has_ended:
            return
        text = json.dumps(envelope) if payload is None else "\n\t".join([json.dumps(envelope), *payload.split("\n")])
        self._outbox.add(f"{text}\n".encode(errors="replace"))
        self.size += _PREFIX_BYTES + len(text)
        self.last_record_ns = time.monotonic_ns()

    def _folder_has_changed(self) -> bool:
        return self._torch_log.folder not in (self._folder_as_given, None)

    def _follow_folder(self) -> None:
        """The job may change its directory later."""
        self._folder_as_given = self._torch_log.folder or ""
        self.folder = os.path.abspath(self._folder_as_given)
