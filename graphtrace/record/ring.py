"""The ring of the newest entries. Any thread stores and saves them, with no lock, and may be interrupted in doing so.

Python switches threads and runs signal handlers only at calls and at the turn of a loop. So a run of statements
without either happens as one.
"""

import time
from collections import defaultdict, deque
from itertools import repeat, starmap
from threading import get_native_id

import numpy as np
from numpy.typing import NDArray

from graphtrace import schema
from graphtrace.schema.slots import SLOT_TYPE

SLOTS = 1 << 14
BYTES = SLOTS * schema.JOURNAL_SLOT_BYTES
# A caller saves the entries when this many have gathered.
STRIDE = SLOTS // 4
# What waits for a worker that is stuck takes 8 MiB at most. Beyond that, the oldest entries become a gap.
MOST_WAITING = 64 * STRIDE
NEVER = 1 << 63

# A slot as four words: end, start, source and ticket. The source is the tag with the thread's id above it.
Slot = tuple[int, int, int, int]
# An event that has begun: its ring, start, source and ticket.
Entry = tuple["Ring", int, int, int]


class Ring:
    def __init__(self, slots: memoryview) -> None:
        self._slots = slots
        self.move_to(slots)
        # Gives a ticket and a start time in one step that no other thread can split, so both have one order.
        self.tickets = enumerate(starmap(time.monotonic_ns, repeat(())), 1)
        # An entry with low <= ticket < high only has to store its end. A lower one has been saved without that, and
        # adds itself to `late`. A higher one has to save.
        self.low, self.high = 1, 1 + STRIDE
        # An entry that begins from then on, and ends before the worker has put this off, makes way for its tick.
        self.tick_ns = NEVER
        self.late: deque[Slot] = deque(maxlen=STRIDE)
        self._saved: deque[tuple[int, bytes]] = deque(maxlen=MOST_WAITING // STRIDE)
        self._saved_to = 1
        self._stride = STRIDE
        # How many events each series has had, and under None the ticket of the last of them.
        self._counts: defaultdict[str | None, int] = defaultdict(int)
        self._appended_later = 0

    def move_to(self, slots: memoryview) -> None:
        words = [slots.cast("q")[word::4] for word in range(4)]
        slots[:] = self._slots
        self._slots = slots
        self.ends, self.starts, self.sources, self.holders = words

    def save_every_entry(self) -> None:
        self._stride = self.high = 0

    def begin(self, tag: int, series: str | None) -> Entry:
        source = (get_native_id() & 0x7FFF_FFFF) << 32 | tag
        for ticket, start in self.tickets:
            index = ticket % SLOTS
            self.ends[index] = 0
            self.starts[index] = start
            self.sources[index] = source
            self.holders[index] = ticket
            if series is not None:
                self._counts[series] += 1
                self._counts[None] = ticket
            break
        return self, start, source, ticket

    def append_instant(self, tag: int, series: str | None = None) -> int:
        source = source_of(tag)
        for ticket, now in self.tickets:
            index = ticket % SLOTS
            self.ends[index] = 0
            self.starts[index], self.sources[index], self.holders[index] = now, source, ticket
            self.ends[index] = now
            if series is not None:
                self._counts[series] += 1
                self._counts[None] = ticket
            # Only under a debugger, whose line events let other threads in.
            if ticket < self.low:
                self.late.append((now, now, source, ticket))
            break
        return ticket

    def append_past(self, tag: int, thread: int, start: int, end: int) -> None:
        """For the worker, which learns of an event afterwards."""
        self._appended_later += 1
        for ticket, _ in self.tickets:
            index = ticket % SLOTS
            self.ends[index] = 0
            self.starts[index], self.sources[index], self.holders[index] = start, thread << 32 | tag, ticket
            self.ends[index] = end
            break

    def counts(self) -> dict[str | None, int]:
        return self._counts.copy()

    def holds(self, ticket: int) -> bool:
        return self.holders[ticket % SLOTS] == ticket

    def newest(self) -> int:
        """How pickle asks an `enumerate` for its next number, which leaves it as it is."""
        next_ticket: int = self.tickets.__reduce__()[1][1]  # type: ignore[assignment]
        return next_ticket - 1

    def newest_thread(self) -> int:
        return self.sources[self.newest() % SLOTS] >> 32

    def begun_by_the_job(self) -> int:
        return self.newest() - self._appended_later

    def start_of(self, ticket: int) -> int:
        return self.starts[ticket % SLOTS]

    def save(self, ticket: int) -> None:
        """Copies the entries up to this one, before the ring comes round. Two saves may overlap."""
        first, stop = self._saved_to, ticket + 1
        if stop > self.low:
            self.low = stop
        if first < stop:
            self._saved.append(self._copy(first, stop))
        if stop > self._saved_to:
            self._saved_to, self.high = stop, stop + self._stride

    def take_saved(self) -> list[NDArray[np.void]]:
        """Runs of entries, each in order. A run begins no later than the ones before it end, unless some are lost."""
        return [_as_slots(*self._saved.popleft()) for _ in range(len(self._saved))]

    def take_late(self) -> NDArray[np.void]:
        slots = sorted((self.late.popleft() for _ in range(len(self.late))), key=lambda slot: slot[-1])
        return np.array(slots, "<i8").ravel().view(SLOT_TYPE)

    def still_held(self, stop: int) -> NDArray[np.void]:
        """The entries before this ticket that have not been overwritten."""
        return _as_slots(*self._copy(1, stop))

    def _copy(self, first: int, stop: int) -> tuple[int, bytes]:
        first = max(first, stop - SLOTS)
        begin = first % SLOTS * schema.JOURNAL_SLOT_BYTES
        end = begin + (stop - first) * schema.JOURNAL_SLOT_BYTES
        # Joined as bytes: numpy would let other threads write in the middle of the copy.
        return first, b"".join((self._slots[begin:end], self._slots[: max(end - BYTES, 0)]))


def source_of(tag: int) -> int:
    return (get_native_id() & 0x7FFF_FFFF) << 32 | tag


def _as_slots(first: int, copy: bytes) -> NDArray[np.void]:
    slots = np.frombuffer(copy, SLOT_TYPE)
    stored = slots["ticket"] == np.arange(first, first + len(slots))
    return slots if stored.all() else slots.compress(stored)
