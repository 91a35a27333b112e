"""Reads the part of a journal that its log does not have yet."""

from dataclasses import replace
from typing import IO

import numpy as np

from graphtrace import schema
from graphtrace.read.events.entries import Entries, merge
from graphtrace.read.events.journal import read_journal
from graphtrace.schema.labels import COUNTS_LABEL, LONGEST_BYTES, unpack_labels
from graphtrace.schema.slots import SLOT_TYPE, to_columns

_FIRST_SLOTS = 128
_STATUS_END = schema.JOURNAL_HEADER.size + schema.JOURNAL_STATUS.size


class JournalCursor:
    def __init__(self, path: str) -> None:
        """Raises ValueError if it is no journal, or not a whole one yet."""
        self.path = path
        with open(path, "rb") as file:
            head = file.read(schema.JOURNAL_SLOTS_AT)
        self.journal = read_journal(head)
        self._capacity = schema.JOURNAL_HEADER.unpack_from(head)[2]
        self.heartbeat_ns = 0

    def read(self, first_seq: int, *, with_counts: bool = False) -> None:
        """Leaves in `journal` the entries from this one on. Raises OSError or ValueError if it is gone."""
        with open(self.path, "rb", buffering=0) as file:
            head = file.read(_STATUS_END)
            if len(head) < _STATUS_END:
                raise ValueError("the journal is cut off inside its header")
            self.heartbeat_ns, rank, world_size = schema.JOURNAL_STATUS.unpack_from(head, schema.JOURNAL_HEADER.size)
            if (entries := self._entries_from(file, first_seq + 1)) is None:
                file.seek(0)
                self.journal = read_journal(file.read())
                return
            labels = {}
            if with_counts and file.seek(0, 2) >= schema.JOURNAL_SLOTS_AT + LONGEST_BYTES:
                file.seek(-LONGEST_BYTES, 2)
                labels = {n: text for n, text in unpack_labels(file.read()).items() if n == COUNTS_LABEL}
        if 0 <= rank < world_size:
            self.journal.record["rank"], self.journal.record["world_size"] = rank, world_size
        self.journal = replace(self.journal, entries=entries, labels=labels, damage=None)

    def _entries_from(self, file: IO[bytes], first_ticket: int) -> Entries | None:
        """None if the ring has come round since."""
        parts, ticket, count = [], first_ticket, _FIRST_SLOTS
        while ticket < first_ticket + self._capacity:
            index = ticket % self._capacity
            count = min(count, self._capacity - index)
            file.seek(schema.JOURNAL_SLOTS_AT + index * schema.JOURNAL_SLOT_BYTES)
            data = file.read(count * schema.JOURNAL_SLOT_BYTES)
            slots = np.frombuffer(data, SLOT_TYPE, len(data) // schema.JOURNAL_SLOT_BYTES)
            ahead = slots["ticket"] - np.arange(ticket, ticket + len(slots))
            stored = int(ahead.nonzero()[0][0]) if ahead.any() else len(slots)
            if stored < len(slots) and ahead[stored] > 0:
                return None
            parts.append(slots[:stored])
            if stored < count:
                break
            ticket, count = ticket + count, max(4 * count, _FIRST_SLOTS)
        return merge([Entries.of(to_columns(part)) for part in parts])
