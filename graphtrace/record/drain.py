"""Moves entries from the journal into the log."""

import math
import os

import numpy as np
from numpy.typing import NDArray

from graphtrace import schema
from graphtrace.record import faults
from graphtrace.record.batches import batch_record, single_record
from graphtrace.record.log import Log
from graphtrace.record.ring import SLOTS, Ring, Slot
from graphtrace.schema.slots import SLOT_TYPE, Columns, to_columns

SINGLE_RECORDS = 1000
DEFAULT_MAX_MB = 1024


class Drain:
    """Not safe for threads: its owner holds a lock."""

    def __init__(self, ring: Ring, log: Log) -> None:
        self.compile_ids: dict[int, str | None] = {}  # by graph number
        self.full = False
        self._ring = ring
        self._log = log
        self._process = log.process["process"]
        self._max_mb = _max_mb()
        self._next = 1
        self._awaited = 0
        # The tickets that the log shows as open, each with its slot if its caller has handed that in.
        self._open: dict[int, Slot | None] = {}
        # The graphs of the single records. None once they have been summed up, and batches follow.
        self._singles: list[int] | None = []

    def take_end(self, slot: Slot) -> None:
        """For an execution so long that the ring may have given away its slot."""
        if slot[-1] in self._open:
            self._open[slot[-1]] = slot

    def run(self) -> None:
        slots = self._whole_run(self._ring.since(self._next))
        self._close_ended()
        if len(slots):
            entries = to_columns(slots)
            written = self._write_singles(entries)
            if written < len(slots) and self._has_room():
                self._write_batch(entries[:, written:])
                written = len(slots)
            self._open.update(dict.fromkeys(slots["ticket"][:written][slots["end"][:written] == 0].tolist()))
            self._next = int(slots["ticket"][-1]) + 1
        self._ring.drained_to(self._next)

    def end_singles(self) -> None:
        """tlparse compares ranks by the last artifact whose name holds "graph_execution", in PyTorch's own form."""
        numbers, self._singles = self._singles, None
        if numbers:
            order = [{"compile_id": self.compile_ids[number]} for number in numbers]
            self._log.write_artifact(schema.PYTORCH_ORDER, {"graph_execution_order": order})

    def _whole_run(self, slots: NDArray[np.void]) -> NDArray[np.void]:
        """Stops before a ticket that a thread has taken but not yet stored. Each is waited for once."""
        missing = np.flatnonzero(slots["ticket"] != np.arange(self._next, self._next + len(slots)))
        if len(missing) == 0 or self._awaited == self._next + missing[0]:
            return slots
        self._awaited = self._next + int(missing[0])
        return slots[: missing[0]]

    def _close_ended(self) -> None:
        slots = {ticket: handed_in or self._ring.slot(ticket) for ticket, handed_in in list(self._open.items())}
        ended = {ticket: slot for ticket, slot in slots.items() if slot[-1] == ticket and slot[0]}
        self._open.update(ended)
        if ended and self._write_batch(to_columns(np.array(list(ended.values()), "<i8").ravel().view(SLOT_TYPE))):
            for ticket in ended:
                del self._open[ticket]

    def _write_batch(self, entries: Columns) -> bool:
        return self._log.write(schema.EXECUTION, batch_record(self._process, entries))

    def _write_singles(self, entries: Columns) -> int:
        """Returns how many entries it wrote. Marks go between the executions, so a cut log has no holes."""
        written = 0
        if self._singles is None:
            return written
        for index in np.flatnonzero(entries[schema.KIND] == schema.KIND_EXECUTION).tolist():
            if self._singles is None or not self._has_room():
                break
            if written < index:
                self._write_batch(entries[:, written:index])
            entry = entries[:, index].tolist()
            self._log.write_artifact(schema.EXECUTION, single_record(self._process, entry))
            written = index + 1
            # Kept up to date, so that a KeyboardInterrupt here does not get records written twice.
            self._next = entry[schema.SEQ] + 2
            if entry[schema.OUTCOME] == schema.OPEN:
                self._open[entry[schema.SEQ] + 1] = None
            self._singles.append(entry[schema.NUMBER])
            if len(self._singles) == SINGLE_RECORDS:
                self.end_singles()
        return written

    def _has_room(self) -> bool:
        if not self.full and self._log.size >= self._max_mb * 2**20:
            self.full = True
            message = (
                f"the trace has reached GRAPHTRACE_MAX_MB={self._max_mb:g}, so from here on only the newest "
                f"{SLOTS:,} executions are kept; raise it to keep all"
            )
            faults.warn_once(message)
            self.end_singles()
            self._log.write(schema.NOTICE, {"cause": "size-limit", "message": message})
        return not self.full


def _max_mb() -> float:
    text = os.environ.get("GRAPHTRACE_MAX_MB") or str(DEFAULT_MAX_MB)
    try:
        limit = float(text)
    except ValueError:
        limit = math.nan
    if limit >= 0:
        return limit
    faults.warn_once(f"GRAPHTRACE_MAX_MB={text!r} is not a number of megabytes; using {DEFAULT_MAX_MB}")
    return DEFAULT_MAX_MB
