"""Reads a log that is being written, a piece at a time."""

import os
import re
from collections.abc import Iterator

import numpy as np

from graphtrace.read import limits
from graphtrace.read.files.decode import Chunk
from graphtrace.read.log import payload
from graphtrace.read.log.scan import Scanner
from graphtrace.read.log.segment import Segment
from graphtrace.read.log.segment_builder import Storage
from graphtrace.read.log.split import Splitter
from graphtrace.read.problems import Problems

_PIECE_BYTES = limits.MIB
_PAYLOAD_MD5 = re.compile(rb'"has_payload": "(\w{32})"')
_HOLE = b"\0" * 16


class LogCursor:
    def __init__(self, path: str) -> None:
        self.path = path
        self.problems = Problems(path)
        self.offset = 0
        self.is_at_a_hole = False
        self._line = 1
        self._inode: int | None = None
        self._scanner = Scanner(path, Storage(os.path.abspath(path), pack=False), self.problems)

    def read(self, *, past_holes: bool = False) -> Iterator[list[Segment]]:
        """After each piece, a segment for each writer, with the new items and entries. The caller takes the items.

        A shared file system can show a file's length before its content, so reading waits at a run of NUL bytes.
        Raises FileNotFoundError if the file is gone, or is no longer the same.
        """
        # Opened anew each time, which is when NFS looks for changes.
        with open(self.path, "rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            if status.st_size < self.offset or self._inode not in (None, status.st_ino):
                raise FileNotFoundError(self.path)
            self._inode, size = status.st_ino, _PIECE_BYTES
            while self.offset < status.st_size:
                file.seek(self.offset)
                data = file.read(min(size, status.st_size - self.offset))
                is_all = len(data) < size
                self.is_at_a_hole = _HOLE in data and not past_holes
                if _HOLE in data:
                    data = self._without_holes(data) if past_holes else data[: data.index(_HOLE)]
                if end := _end_of_whole_records(data):
                    self._scan(data[:end])
                    yield self._scanner.finish()
                if is_all or self.is_at_a_hole:
                    return
                if size > limits.RECORD_BYTES:
                    raise limits.LimitExceeded(f"has a record over {limits.RECORD_BYTES // limits.MIB} MiB")
                size = _PIECE_BYTES if end else 2 * size

    def _without_holes(self, data: bytes) -> bytes:
        self.problems.add("nul-bytes", "has a run of NUL bytes; records that stood there are lost", self._line)
        return data.replace(b"\0", b"\n")

    def _scan(self, data: bytes) -> None:
        newlines = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
        self._scanner.scan(Splitter(self.problems).split([Chunk(data, newlines, self._line, self.offset)]))
        self.offset, self._line = self.offset + len(data), self._line + len(newlines)


def _end_of_whole_records(data: bytes) -> int:
    """A record with a payload is whole once another follows, or its md5 is right."""
    start = data.rfind(b"\nV") + 1
    envelope, newline, block = data[start:].partition(b"\n")
    if not data.endswith(b"\n") or not newline:
        return start
    expected = _PAYLOAD_MD5.search(envelope)
    is_whole = not expected or (block and payload.md5(payload.untab(block[:-1])).encode() == expected[1])
    return len(data) if is_whole else start
