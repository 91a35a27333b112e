"""The journal: a ring of entries in a memory-mapped file, which outlives the process however it dies."""

import json
import mmap
import os
import threading
import time
import zlib
from contextlib import suppress
from itertools import repeat, starmap

import numpy as np
from numpy.typing import NDArray

from graphtrace import schema
from graphtrace.schema.slots import SLOT_TYPE

SLOTS = 1 << 14
# A slot as four words: end, start, source and ticket. The source is the tag with the thread's id above it.
Slot = tuple[int, int, int, int]

# A caller drains when this many entries wait. An end that is stored in a slot this far behind the drain is
# still seen by the second drain from now, which comes before the ring is back at that slot.
_STRIDE = SLOTS // 4
_SIZE = schema.JOURNAL_SLOTS_AT + SLOTS * schema.JOURNAL_SLOT_BYTES


class Ring:
    def __init__(self, folder: str, process: schema.ProcessRecord) -> None:
        self.path: str | None = journal_path(folder, process["process"])
        self.unmapped_because: str | None = None
        self._memory: mmap.mmap | bytearray = _empty_journal(process)
        try:
            self._memory = _map(self.path, self._memory)
        except (OSError, ValueError) as error:
            self.remove()
            self.unmapped_because = str(error)
        self._slots = memoryview(self._memory)[schema.JOURNAL_SLOTS_AT :]
        self.ends, self.starts, self.sources, self.holders = (self._slots.cast("q")[word::4] for word in range(4))
        # Gives a ticket and a start time in one step that no other thread can split, so both have one order.
        self.tickets = enumerate(starmap(time.monotonic_ns, repeat(())), 1)
        # An entry with low <= ticket < high only has to store its end. Any other has to drain.
        self.low = self.high = 0
        self.drained_to(1)

    def drained_to(self, ticket: int) -> None:
        self.low, self.high = ticket - _STRIDE, ticket + _STRIDE

    def drain_every_entry(self) -> None:
        self.high = 0

    def append_instant(self, tag: int) -> int:
        source = source_of(tag)
        for ticket, now in self.tickets:
            index = ticket % SLOTS
            self.ends[index] = 0
            self.starts[index], self.sources[index], self.holders[index] = now, source, ticket
            self.ends[index] = now
            break
        return ticket

    def store_end(self, ticket: int, end: int) -> None:
        """Unless the ring has come round and given the slot to a later entry."""
        index = ticket % SLOTS
        if self.holders[index] == ticket:
            self.ends[index] = end

    def slot(self, ticket: int) -> Slot:
        index = ticket % SLOTS
        return self.ends[index], self.starts[index], self.sources[index], self.holders[index]

    def since(self, ticket: int) -> NDArray[np.void]:
        """A copy of the entries from this ticket on, in order."""
        stop = int(np.asarray(self.holders).max()) + 1
        expected = np.arange(max(ticket, stop - SLOTS), stop)
        first = (stop - len(expected)) % SLOTS * schema.JOURNAL_SLOT_BYTES
        last = first + len(expected) * schema.JOURNAL_SLOT_BYTES
        # Joined as bytes: numpy would let other threads write in the middle of the copy.
        copy = b"".join((self._slots[first:last], self._slots[: max(last - len(self._slots), 0)]))
        slots = np.frombuffer(copy, SLOT_TYPE)
        stored = slots["ticket"] == expected
        return slots if stored.all() else slots.compress(stored)

    def beat(self, rank: int | None, world_size: int | None) -> None:
        status = schema.JOURNAL_STATUS.pack(time.monotonic_ns(), -1 if rank is None else rank, world_size or -1)
        self._memory[schema.JOURNAL_HEADER.size : schema.JOURNAL_HEADER.size + len(status)] = status

    def remove(self) -> None:
        """The mapping stays usable, for threads that still run graphs."""
        if self.path:
            with suppress(OSError):
                os.unlink(self.path)
        self.path = None


def journal_path(folder: str, process: str) -> str:
    return os.path.abspath(os.path.join(folder, f"graphtrace_{process}.journal"))


def source_of(tag: int) -> int:
    return (threading.get_native_id() & 0x7FFF_FFFF) << 32 | tag


def _empty_journal(process: schema.ProcessRecord) -> bytearray:
    text = json.dumps(process).encode()
    header = schema.JOURNAL_HEADER.pack(schema.JOURNAL_MAGIC, schema.FORMAT_VERSION, SLOTS, len(text), zlib.crc32(text))
    status = schema.JOURNAL_STATUS.pack(process["monotonic_ns"], -1, -1)
    return bytearray((header + status + text).ljust(_SIZE, b"\0"))


def _map(path: str, content: mmap.mmap | bytearray) -> mmap.mmap:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    # Private, like PyTorch's log.
    with open(path, "x+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        # Every byte is written now: touching a hole in the file on a full disk would kill the job with SIGBUS.
        file.write(content)
        file.flush()
        return mmap.mmap(file.fileno(), _SIZE)
