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

SLOTS = 1 << 14
SLOT_TYPE = np.dtype(schema.JOURNAL_SLOT_FIELDS)
Slot = tuple[int, int, int, int, int]

# A caller drains when this many entries wait. An end that is stored in a slot this far behind the drain is
# still seen by the second drain from now, which comes before the ring is back at that slot.
_STRIDE = SLOTS // 4
_SIZE = schema.JOURNAL_SLOTS_AT + SLOTS * schema.JOURNAL_SLOT.size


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
        self.slots = memoryview(self._memory)[schema.JOURNAL_SLOTS_AT :]
        words, per_slot = self.slots.cast("q"), schema.JOURNAL_SLOT.size // 8
        self.ends, self._holders = words[::per_slot], words[per_slot - 1 :: per_slot]
        # Gives a ticket and a start time in one step that no other thread can split, so both have one order.
        self.tickets = enumerate(starmap(time.monotonic_ns, repeat(())), 1)
        self.threads = threading.local()
        # An entry with low <= ticket < high only has to store its end. Any other has to drain.
        self.low = self.high = 0
        self.drained_to(1)

    def drained_to(self, ticket: int) -> None:
        self.low, self.high = ticket - _STRIDE, ticket + _STRIDE

    def drain_every_entry(self) -> None:
        self.high = 0

    def append_instant(self, tag: int) -> int:
        thread = thread_id()
        for ticket, now in self.tickets:
            offset = ticket % SLOTS * schema.JOURNAL_SLOT.size
            schema.JOURNAL_SLOT.pack_into(self.slots, offset, now, now, tag, thread, ticket)
            break
        return ticket

    def store_end(self, ticket: int, end: int) -> None:
        """Unless the ring has come round and given the slot to a later entry."""
        index = ticket % SLOTS
        if self._holders[index] == ticket:
            self.ends[index] = end

    def slot(self, ticket: int) -> Slot:
        return schema.JOURNAL_SLOT.unpack_from(self.slots, ticket % SLOTS * schema.JOURNAL_SLOT.size)

    def since(self, ticket: int) -> NDArray[np.void]:
        """A copy of the entries from this ticket on, in order."""
        cut = ticket % SLOTS * schema.JOURNAL_SLOT.size
        # Joined as bytes: numpy would let other threads write in the middle of the copy.
        slots = np.frombuffer(b"".join((self.slots[cut:], self.slots[:cut])), SLOT_TYPE)
        new = np.flatnonzero(slots["ticket"] >= ticket)
        return slots.take(new[np.argsort(slots["ticket"][new], kind="stable")])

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


def thread_id() -> int:
    return threading.get_native_id() & 0xFFFF_FFFF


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
