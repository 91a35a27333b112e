"""Appends whole records to a file that PyTorch writes to as well.

Our descriptor is a duplicate of PyTorch's, so they have one offset, and the system keeps each write() in one piece.
That needs no lock. PyTorch's own would not do: a signal handler can keep it from being released.
"""

import os
import time
from collections import deque
from contextlib import suppress

from graphtrace.record.torch_log import is_same_file

_BYTES_A_WRITE = 1 << 20
# Network file systems keep a removed file under such a name while it is open.
_HIDDEN_NAMES = (".nfs", ".fuse_hidden")


class Outbox:
    """Records that wait to be written, each without its line's prefix."""

    def __init__(self) -> None:
        self.records: deque[bytes] = deque()
        self.size = 0

    def add(self, record: bytes) -> None:
        self.records.append(record)
        self.size += len(record)

    def drop_first(self) -> None:
        self.size -= len(self.records.popleft())


class LogFile:
    def __init__(self, descriptor: int, path: str | None) -> None:
        self.descriptor = descriptor
        self.path = path
        self._file = os.fstat(descriptor)
        self._size = self._file.st_size
        # What is missing of a record that a full disk cut short, and the file's size then.
        self._cut: tuple[bytes, int] | None = None

    def is_lost(self) -> bool:
        """Whether the file has been removed or emptied, or the job has closed our descriptor."""
        if not is_same_file(self.descriptor, self._file):
            return True
        now = os.fstat(self.descriptor)
        has_shrunk, self._size = now.st_size < self._size, max(now.st_size, self._size)
        return has_shrunk or now.st_nlink == 0 or self._is_hidden()

    def removed_at_ns(self) -> int | None:
        """On the wall clock. Removing a file is its last change."""
        now = os.fstat(self.descriptor) if is_same_file(self.descriptor, self._file) else None
        return now.st_ctime_ns if now and now.st_nlink == 0 else None

    def close(self) -> None:
        if is_same_file(self.descriptor, self._file):
            with suppress(OSError):
                os.close(self.descriptor)

    def write(self, outbox: Outbox, *, after_failure: bool) -> None:
        """Raises OSError with all that is not yet whole in the file still in the outbox."""
        if after_failure:
            self._mend_last_line(outbox)
        while outbox.records:
            lines = _next_lines(outbox)
            written = os.write(self.descriptor, b"".join(lines))
            for line in lines:
                if written < len(line):
                    self._cut = line[written:], os.fstat(self.descriptor).st_size
                    self._mend_last_line(outbox)
                    break
                written -= len(line)
                outbox.drop_first()
        self._size = max(self._size, os.fstat(self.descriptor).st_size)

    def _mend_last_line(self, outbox: Outbox) -> None:
        """Completes our record, unless someone has written behind it. Else the next record gets a line of its own."""
        size = os.fstat(self.descriptor).st_size
        while self._cut and self._cut[1] == size:
            written = os.write(self.descriptor, self._cut[0])
            size += written
            rest = self._cut[0][written:]
            self._cut = (rest, size) if rest else None
            if not rest:
                outbox.drop_first()
        self._cut = None
        if size and os.pread(self.descriptor, 1, size - 1) != b"\n":
            os.write(self.descriptor, b"\n")

    def _is_hidden(self) -> bool:
        try:
            return os.path.basename(os.readlink(f"/proc/self/fd/{self.descriptor}")).startswith(_HIDDEN_NAMES)
        except OSError:
            return False


def _next_lines(outbox: Outbox) -> list[bytes]:
    seconds, milliseconds = divmod(time.time_ns() // 10**6, 1000)
    stamp = time.strftime("%m%d %H:%M:%S", time.localtime(seconds))
    prefix = f"V{stamp}.{milliseconds:03}000 {os.getpid()} graphtrace:0] ".encode()
    lines, size = [], 0
    for record in outbox.records:
        lines.append(prefix + record)
        size += len(record)
        if size >= _BYTES_A_WRITE:
            break
    return lines
