"""From a stream in any common encoding to chunks of whole UTF-8 lines."""

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphtrace.read import limits
from graphtrace.read.files.unpack import Stream
from graphtrace.read.problems import Problems

_CHUNK_BYTES = 512 * 1024  # stays in the processor's cache across the passes over it
_HOLE = b"\0" * 16  # shorter runs can be part of a dump
_HOLES = re.compile(b"\n?" + _HOLE + b"\0*")
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Chunk(NamedTuple):
    data: bytes  # ends with a newline
    newlines: NDArray[np.intp]
    first_line: int
    offset: int | None  # in the stream; None once the text differs from the stream's bytes


def _as_windows_text(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("graphtrace-cp1252", _as_windows_text)


def wide_encoding(head: bytes) -> str | None:
    for bom, encoding in _BOMS:
        if head.startswith(bom):
            return encoding
    sample = head[: min(len(head), 1024) // 4 * 4]
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be") if b"\0" in sample else ():
        text = sample.decode(encoding, "replace")
        if sum(" " <= character <= "~" for character in text) > 0.8 * len(text):
            return encoding
    return None


class Decoder:
    def __init__(self, stream: Stream, problems: Problems) -> None:
        self._stream = stream
        self._problems = problems
        self._line = 1
        self._offset: int | None = 0
        self._hole_pending = False
        self.ends_in_newline = True

    def __iter__(self) -> Iterator[Chunk]:
        for data in self._whole_lines(map(self._without_holes, self._utf8_pieces())):
            if not data.isascii():
                data = self._valid_utf8(data)
            newlines = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
            yield Chunk(data, newlines, self._line, self._offset)
            self._line += len(newlines)
            if self._offset is not None:
                self._offset += len(data)

    def _utf8_pieces(self) -> Iterator[bytes]:
        head = self._stream.head
        pieces: Iterator[bytes] = iter(lambda: self._stream.read(_CHUNK_BYTES), b"")
        if encoding := wide_encoding(head):
            self._offset = None
            pieces = (text.encode() for text in codecs.iterdecode(pieces, encoding, "replace"))
        if b"\n" not in head and b"\r" in head and b'] {"' in head[:512]:
            self._offset = None
            pieces = (piece.replace(b"\r", b"\n") for piece in pieces)
        return pieces

    def _without_holes(self, piece: bytes) -> bytes:
        """A crash or a network file system leaves runs of NULs. At the end they are only padding."""
        has_hole = b"\0" in piece and _HOLE in piece
        if not has_hole and not self._hole_pending:
            return piece
        self._offset = None
        content = piece.rstrip(b"\0") if has_hole else piece
        if content and (self._hole_pending or _HOLE in content):
            line = self._line + (0 if self._hole_pending else content.count(b"\n", 0, content.index(_HOLE)))
            self._problems.add("nul-bytes", "has a run of NUL bytes; records that stood there are lost", line)
            content = _HOLES.sub(b"\n", _HOLE + content if self._hole_pending else content)
        self._hole_pending = has_hole and piece.endswith(b"\0")
        return content

    def _whole_lines(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        unfinished: list[bytes] = []
        size = 0
        for piece in pieces:
            end = piece.rfind(b"\n") + 1
            if end and size > limits.LINE_BYTES:
                yield piece[piece.index(b"\n") : end]
            elif end:
                yield b"".join([*unfinished, memoryview(piece)[:end]])
            if end:
                unfinished, size = [], 0
            if size <= limits.LINE_BYTES:
                unfinished.append(piece[end:])
                size += len(piece) - end
                if size > limits.LINE_BYTES:
                    message = f"has a line over {limits.LINE_BYTES // limits.MIB} MiB, which was left out"
                    self._problems.add("line-too-long", message, self._line)
                    unfinished, self._offset = [], None
        if last := b"".join(unfinished).rstrip(b"\0\x1a"):
            self.ends_in_newline = False
            yield last + b"\n"

    def _valid_utf8(self, data: bytes) -> bytes:
        try:
            data.decode()
        except UnicodeDecodeError as error:
            cut_in_a_character = not self.ends_in_newline and error.end >= len(data) - 1
            if not cut_in_a_character:
                line = self._line + data.count(b"\n", 0, error.start)
                self._problems.add("bad-encoding", "has bytes that are not UTF-8; read them as Windows-1252", line)
            self._offset = None
            return data.decode(errors="graphtrace-cp1252").encode()
        return data
