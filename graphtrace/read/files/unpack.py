"""Compression and archives, recognised by content and read in place."""

import io
import os
import sys
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import IO, Any

from graphtrace.read import limits
from graphtrace.read.limits import LimitExceeded
from graphtrace.read.problems import Problems

_HEAD_BYTES = 65536
_UNSUPPORTED = {b"7z\xbc\xaf\x27\x1c": "7z", b"Rar!\x1a\x07": "rar", b"\x1f\x9d": "compress (.Z)"}


def zstd() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


class _Allowance:
    """How much more one file on disk may expand to."""

    def __init__(self, size: int) -> None:
        self._most = max(limits.EXPANDED_BYTES, size * limits.EXPANSION_RATIO)
        self._used = self._members = 0

    def spend(self, size: int) -> None:
        self._used += size
        if self._used > self._most:
            raise LimitExceeded(
                f"expands to more than {self._most // limits.MIB:,} MiB; unpack it yourself if it is real"
            )

    def count_member(self) -> None:
        self._members += 1
        if self._members > limits.ARCHIVE_MEMBERS:
            raise LimitExceeded(f"holds more than {limits.ARCHIVE_MEMBERS:,} files; pack only the trace folder")


class Stream(io.RawIOBase):
    """Bytes whose head can be looked at first. Damage ends the stream, so that what came before it is kept."""

    def __init__(self, name: str, source: IO[bytes], problems: Problems, spend: Callable[[int], None] | None) -> None:
        self.name = name
        self._read = getattr(source, "read1", source.read)
        self._problems = problems
        self._spend = spend
        self._ended = False
        self._ahead = b""
        self.head = self._ahead = self.read(_HEAD_BYTES)

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        """Short only at the end. With no size, all of it, within the limit for that."""
        if size < 0:
            whole = self.read(limits.BUFFERED_BYTES + 1)
            if len(whole) > limits.BUFFERED_BYTES:
                raise LimitExceeded(f"holds a part over {limits.BUFFERED_BYTES // limits.MIB} MiB; unpack it first")
            return whole
        parts = [self._ahead[:size]]
        self._ahead = self._ahead[size:]
        size -= len(parts[0])
        while size and (part := self._next(min(size, 4 * limits.MIB))):
            parts.append(part)
            size -= len(part)
        return b"".join(filter(None, parts))

    def _next(self, size: int) -> bytes:
        try:
            data: bytes = b"" if self._ended else self._read(size)
        except LimitExceeded:
            raise
        except Exception as error:  # each decompressor has error types of its own
            self._problems.add("damaged-archive", f"is cut or damaged ({error}); kept what came before", file=self.name)
            data = b""
        self._ended = not data
        if self._spend:
            self._spend(len(data))
        return data


@dataclass
class Member:
    stream: Stream
    path: str | None  # set if offsets in the stream are offsets in this file


def members(path: str, name: str, problems: Problems) -> Generator[Member, None, None]:
    """Each stream is valid until the next is asked for."""
    with open(path, "rb") as file:
        allowance = _Allowance(os.fstat(file.fileno()).st_size)
        stream = Stream(name, file, problems, None)
        for inner in _unpack(stream, file if file.seekable() else None, 0, allowance, problems):
            yield Member(inner, path if inner is stream and file.seekable() else None)


def _unpack(
    stream: Stream, seekable: IO[bytes] | None, depth: int, allowance: _Allowance, problems: Problems
) -> Iterator[Stream]:
    for magic, kind in _UNSUPPORTED.items():
        if stream.head.startswith(magic):
            problems.add("unsupported-archive", f"is a {kind} file, which is not read; unpack it", file=stream.name)
            return
    contents = _contents(stream, seekable, problems)
    if contents is None:
        yield stream
        return
    if depth == limits.NESTING:
        raise LimitExceeded(f"nests archives more than {limits.NESTING} deep; unpack it first")
    # A tar's members were paid for when the tar was inflated.
    spend = None if _is_tar(stream.head) and depth else allowance.spend
    for name, source in contents:
        allowance.count_member()
        yield from _unpack(Stream(name, source, problems, spend), None, depth + 1, allowance, problems)


def _contents(stream: Stream, seekable: IO[bytes] | None, problems: Problems) -> Iterator[tuple[str, IO[bytes]]] | None:
    if stream.head.startswith(b"PK\x03\x04"):
        return _zip_members(stream, seekable, problems)
    if _is_tar(stream.head):
        return _tar_members(stream, problems)
    opener = _decompressor(stream.head)
    return iter([(stream.name, opener(stream))]) if opener else None


def _is_tar(head: bytes) -> bool:
    return head[257:263] in (b"ustar\0", b"ustar ")


def _decompressor(head: bytes) -> Any:
    if head.startswith(b"\x1f\x8b"):
        import gzip

        return gzip.open
    if head.startswith(b"BZh") and head[4:10] == b"1AY&SY":
        import bz2

        return bz2.open
    if head.startswith((b"\xfd7zXZ\0", b"\x5d\0\0")):
        import lzma

        return lzma.open
    # pzstd starts with a skippable frame.
    if head.startswith((b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")):
        return zstd().open
    if head.startswith(b"\x04\x22\x4d\x18"):
        import lz4.frame

        return lz4.frame.open
    return None


def _zip_members(stream: Stream, seekable: IO[bytes] | None, problems: Problems) -> Iterator[tuple[str, IO[bytes]]]:
    import zipfile

    errors = (zipfile.BadZipFile, RuntimeError, ValueError, OSError, EOFError)
    try:
        archive = zipfile.ZipFile(seekable or io.BytesIO(stream.read()))
    except errors as error:
        problems.add("damaged-archive", f"is a cut or damaged zip ({error}); copy it again", file=stream.name)
        return
    for entry in archive.infolist():
        name = f"{stream.name}/{entry.filename}"
        try:
            source = archive.open(entry)
        except errors as error:
            reason = "it is encrypted" if entry.flag_bits & 1 else error
            problems.add("damaged-archive", f"cannot be opened ({reason}); unpack it first", file=name)
            continue
        with source:
            yield name, source


def _tar_members(stream: Stream, problems: Problems) -> Iterator[tuple[str, IO[bytes]]]:
    import tarfile

    try:
        with tarfile.open(fileobj=stream, mode="r|", bufsize=_HEAD_BYTES) as archive:
            for entry in archive:
                if entry.isfile() and (source := archive.extractfile(entry)):
                    yield f"{stream.name}/{entry.name.removeprefix('./')}", source
    except (tarfile.TarError, ValueError, RecursionError) as error:
        problems.add("damaged-archive", f"is a cut or damaged tar ({error}); kept what came before", file=stream.name)
