"""One process's execution records, decoded many at a time: quicker than one by one, and flat in memory."""

from typing import Any

from graphtrace.read.events.batches import Entries, decode_records, merge
from graphtrace.read.problems import Problems

_RECORDS_PER_DECODE = 4096


class ExecutionQueue:
    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._singles: list[dict[str, Any]] = []
        self._batches: list[dict[str, Any]] = []
        self._first_line = 0
        self._decoded: list[Entries] = []

    def add(self, body: dict[str, Any], line: int, is_batch: bool = False) -> None:
        self._first_line = self._first_line or line
        (self._batches if is_batch else self._singles).append(body)
        if len(self._singles) + len(self._batches) == _RECORDS_PER_DECODE:
            self._decode()

    def finish(self) -> Entries | None:
        self._decode()
        return merge(self._decoded) if self._decoded else None

    def _decode(self) -> None:
        if self._singles or self._batches:
            entries, faults = decode_records(self._singles, self._batches)
            self._decoded.append(entries)
            for fault in faults:
                self._problems.add("bad-execution", f"here or later: {fault}", self._first_line)
        self._singles, self._batches, self._first_line = [], [], 0
