"""The journal: a memory-mapped file with the newest entries and labels, which outlives the process however it dies."""

import json
import mmap
import os
import time
import zlib
from contextlib import suppress

from graphtrace import schema
from graphtrace.record import labels, ring

_LABELS_AT = schema.JOURNAL_SLOTS_AT + ring.BYTES
_SIZE = _LABELS_AT + labels.BYTES


class Journal:
    def __init__(self, folder: str, process: schema.ProcessRecord) -> None:
        self.path = journal_path(folder, process["process"])
        self.unmapped_because: str | None = None
        content = _empty_journal(process)
        try:
            self._memory = memoryview(_map(self.path, content))
        except (OSError, ValueError) as error:
            self.remove()
            self.unmapped_because = str(error)
            self._memory = memoryview(content)
        self.slots = self._memory[schema.JOURNAL_SLOTS_AT : _LABELS_AT]
        self.label_cells = self._memory[_LABELS_AT:]

    def beat(self, rank: int | None, world_size: int | None) -> None:
        status = schema.JOURNAL_STATUS.pack(time.monotonic_ns(), -1 if rank is None else rank, world_size or -1)
        self._memory[schema.JOURNAL_HEADER.size : schema.JOURNAL_HEADER.size + len(status)] = status

    def remove(self) -> None:
        """The mapping stays usable, for threads that still run graphs."""
        with suppress(OSError):
            os.unlink(self.path)

    def let_go(self) -> None:
        """The mapping and its descriptor go with the last view of it."""
        self._memory = self.slots = self.label_cells = memoryview(bytearray(schema.JOURNAL_SLOTS_AT))


def journal_path(folder: str, process: str) -> str:
    return os.path.abspath(os.path.join(folder, f"graphtrace_{process}.journal"))


def _empty_journal(process: schema.ProcessRecord) -> bytearray:
    text = json.dumps(process).encode()
    header = schema.JOURNAL_HEADER.pack(
        schema.JOURNAL_MAGIC, schema.FORMAT_VERSION, ring.SLOTS, len(text), zlib.crc32(text)
    )
    status = schema.JOURNAL_STATUS.pack(process["monotonic_ns"], -1, -1)
    return bytearray((header + status + text).ljust(_SIZE, b"\0"))


def _map(path: str, content: bytearray) -> mmap.mmap:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    # Private, like PyTorch's log.
    with open(path, "x+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        # Every byte is written now: touching a hole in the file on a full disk would kill the job with SIGBUS.
        file.write(content)
        file.flush()
        return mmap.mmap(file.fileno(), _SIZE)
