"""The journal's cells, which hold the texts of the newest marks."""

import struct
import zlib
from itertools import compress

CELL_BYTES = 64
LONGEST_TEXT = 1000
LONGEST_BYTES = 4096
# The text of the label with this number is the body of a COUNTS record. It has the journal's last cells to itself.
COUNTS_LABEL = 2**32 - 1

# A label begins at a cell: the CRC-32 of what follows, its number, the length of its text, and that text.
_CRC = struct.Struct("<I")
_HEADER = struct.Struct("<IIH")
_NUMBER_AND_LENGTH = struct.Struct("<IH")


def pack_label(number: int, text: str) -> bytes:
    """Whole cells."""
    encoded = text.encode(errors="surrogatepass")
    body = _NUMBER_AND_LENGTH.pack(number, len(encoded)) + encoded
    packed = _CRC.pack(zlib.crc32(body)) + body
    return packed + bytes(-len(packed) % CELL_BYTES)


def unpack_labels(cells: bytes) -> dict[int, str]:
    """The labels that newer ones have not begun to overwrite."""
    labels = {}
    # Most cells are empty. A label's CRC and number are never both 0.
    places = range(0, len(cells) - _HEADER.size + 1, CELL_BYTES)
    for at in compress(places, memoryview(cells)[: len(cells) // 8 * 8].cast("Q")[:: CELL_BYTES // 8]):
        crc, number, length = _HEADER.unpack_from(cells, at)
        end = at + _HEADER.size + length
        if end - at <= LONGEST_BYTES and zlib.crc32(cells[at + _CRC.size : end]) == crc:
            text = cells[at + _HEADER.size : end]
            try:
                labels[number] = text.decode(errors="surrogatepass")
            except UnicodeDecodeError:
                labels[number] = text.decode(errors="replace")
    return labels
