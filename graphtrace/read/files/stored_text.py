"""Where a dump's text waits until it is asked for: in memory for small inputs, else in its file."""

from array import array
from dataclasses import dataclass, field

from graphtrace.model import TraceError
from graphtrace.read.files.unpack import zstd

_WORTH_PACKING_BYTES = 1024


@dataclass(slots=True)
class StoredText:
    """Pieces that are joined by newlines. Those in the file come first."""

    path: str | None  # None: hold everything
    spans: "array[int]" = field(default_factory=lambda: array("q"))  # offset, length, offset, ...
    held: list[bytes] = field(default_factory=list)
    packed: bool = False

    def add(self, text: bytes, offset: int | None, length: int) -> None:
        """`offset` and `length` give the same text in the file, where it has a tab after each newline."""
        if self.path is None or offset is None or self.held:
            self.held.append(text)
        else:
            self.spans.extend((offset, length))

    def pack(self) -> None:
        if not self.packed and sum(map(len, self.held)) > _WORTH_PACKING_BYTES:
            self.held, self.packed = [zstd().compress(b"\n".join(self.held), 1)], True

    def __call__(self) -> bytes:
        held = [zstd().decompress(self.held[0])] if self.packed else self.held
        return b"\n".join([*self._from_file(), *held])

    def _from_file(self) -> list[bytes]:
        if not self.spans or self.path is None:
            return []
        pieces = []
        try:
            with open(self.path, "rb") as file:
                for offset, length in zip(self.spans[::2], self.spans[1::2], strict=True):
                    file.seek(offset)
                    if len(piece := file.read(length)) < length:
                        raise OSError(0, "it is shorter now")
                    pieces.append(piece.replace(b"\n\t", b"\n") if b"\n" in piece else piece)
        except OSError as error:
            raise TraceError(
                f"cannot read {self.path} again: {error.strerror}; keep it in place while in use"
            ) from None
        return pieces
