"""Reads the journal of a process that was killed or still runs."""

from __future__ import annotations

import json
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphtrace import schema
from graphtrace.model import TraceError
from graphtrace.read.events.entries import LONGEST_NS, Entries
from graphtrace.schema.labels import unpack_labels
from graphtrace.schema.slots import SLOT_TYPE, to_columns

_RECORD_AT = schema.JOURNAL_HEADER.size + schema.JOURNAL_STATUS.size
# A version beyond this is a damaged field rather than a release.
_PLAUSIBLE_VERSIONS = range(1, 1000)


@dataclass(eq=False)
class Journal:
    process: str
    entries: Entries
    alive_ns: int  # the last time at which the process is known to have lived, on its monotonic clock
    damage: str | None
    record: schema.ProcessRecord
    labels: dict[int, str]  # the texts of the newest marks, by number; the log may lack them


def read_journal(data: bytes) -> Journal:
    """Raises ValueError if this is no usable journal, and TraceError if it is one of a newer format."""
    if not data.startswith(schema.JOURNAL_MAGIC):
        raise ValueError("this is not a graphtrace journal")
    if len(data) < _RECORD_AT:
        raise ValueError("the journal is cut off inside its header")
    _, version, capacity, length, crc = schema.JOURNAL_HEADER.unpack_from(data)
    if version not in _PLAUSIBLE_VERSIONS or capacity == 0:
        raise ValueError("the journal's header is damaged")
    if version > schema.FORMAT_VERSION:
        raise TraceError(
            f"the journal has format version {version}, and this graphtrace reads {schema.FORMAT_VERSION}; "
            "upgrade graphtrace"
        )
    record = _process_record(data[_RECORD_AT : min(_RECORD_AT + length, schema.JOURNAL_SLOTS_AT)], crc)
    heartbeat, rank, world_size = schema.JOURNAL_STATUS.unpack_from(data, schema.JOURNAL_HEADER.size)
    if 0 <= rank < world_size:
        record["rank"], record["world_size"] = rank, world_size

    area = memoryview(data)[schema.JOURNAL_SLOTS_AT :]
    count = min(capacity, len(area) // schema.JOURNAL_SLOT_BYTES)
    slots = np.frombuffer(area[: count * schema.JOURNAL_SLOT_BYTES], SLOT_TYPE)
    intact = _intact(slots, capacity)
    entries = Entries.of(to_columns(_without_half_overwritten(intact, capacity)))
    latest = int((entries.start_ns + np.maximum(entries.duration_ns, 0)).max(initial=0))
    alive = max(heartbeat if heartbeat <= LONGEST_NS else 0, latest)
    # A process can die while it makes its journal, and its first heartbeat follows that.
    cut_off = 0 if heartbeat == record.get("monotonic_ns") and not len(intact) else capacity - count
    damage = _damage(cut_off, int(np.count_nonzero(slots["ticket"])) - len(intact))
    labels = unpack_labels(bytes(area[capacity * schema.JOURNAL_SLOT_BYTES :]))
    return Journal(record["process"], entries, alive, damage, record, labels)


def _process_record(text: bytes, crc: int) -> schema.ProcessRecord:
    try:
        record: Any = json.loads(text) if zlib.crc32(text) == crc else None
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict) or not isinstance(record.get("process"), str):
        raise ValueError("the journal's header is damaged")
    return record  # type: ignore[return-value]


def _intact(slots: NDArray[np.void], capacity: int) -> NDArray[np.void]:
    """The slots that a recorder can have written, in order."""
    ticket, start, end = slots["ticket"], slots["start"], np.abs(slots["end"])
    sound = (ticket > 0) & (ticket <= LONGEST_NS) & (ticket % capacity == np.arange(len(slots)))
    sound &= (start >= 0) & (start <= LONGEST_NS) & ((end == 0) | (end >= start)) & (end <= LONGEST_NS)
    places = np.flatnonzero(sound)
    places = places[np.argsort(ticket[places])]
    if len(places):
        # True tickets lie within one lap of each other or, in a copy made while the job ran, in runs from several laps.
        tickets = ticket[places]
        follows = np.diff(tickets) == 1
        in_a_run = np.append(follows, False) | np.append(False, follows)
        places = places[in_a_run | (np.abs(tickets - tickets[(len(places) - 1) // 2]) < capacity)]
    return slots.take(places)


def _without_half_overwritten(slots: NDArray[np.void], capacity: int) -> NDArray[np.void]:
    """A kill while an entry is being stored leaves the oldest ticket on a slot whose end has been cleared."""
    lapped = len(slots) > 0 and slots["ticket"][-1] - slots["ticket"][0] == capacity - 1
    return slots[1:] if lapped and slots["end"][0] == 0 else slots


def _damage(missing: int, damaged: int) -> str | None:
    faults = [f"its last {missing:,} slots are cut off"] if missing else []
    if damaged:
        faults.append(f"{damaged:,} of its entries cannot be read")
    return f"the journal is damaged: {' and '.join(faults)}" if faults else None
