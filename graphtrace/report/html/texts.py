"""Texts that share their lines.

Few dumps are equal between ranks, but nearly all of their lines are, and deflate looks back only 32 KB. So a pack
holds each distinct line once, and a text is a list of slices of its pack. `TextPack` in the page joins them.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import count

import numpy as np
from numpy.typing import NDArray

from graphtrace.masking import Secrets
from graphtrace.report.html.blobs import Blobs

TextRef = tuple[int, int]  # a pack, and a text in it

_LONG_LINE = 400


class Texts:
    def __init__(self) -> None:
        self._packs: dict[tuple[str, bytes], _Pack] = {}

    def add(self, data: bytes, group: str) -> TextRef:
        """Texts of one group share a pack."""
        # Metrics and cache records are one long line, in which only a few values differ.
        long_lines = data.count(b"\n", 0, 50 * _LONG_LINE) * _LONG_LINE < min(len(data), 50 * _LONG_LINE) - _LONG_LINE
        separator = b", " if long_lines else b"\n"
        if (group, separator) not in self._packs:
            self._packs[group, separator] = _Pack(len(self._packs), separator)
        return self._packs[group, separator].add(data)

    def store(self, blobs: Blobs) -> None:
        while self._packs:
            _, pack = self._packs.popitem()
            blobs.add(pack.masked(blobs.secrets).encode(), f"pack-{pack.number}")


class _Pack:
    def __init__(self, number: int, separator: bytes) -> None:
        self.number = number
        self._separator = separator
        self._piece_numbers: defaultdict[bytes, int] = defaultdict(count().__next__)
        self._texts: list[NDArray[np.int32]] = []

    def add(self, data: bytes) -> TextRef:
        pieces = data.split(self._separator)
        self._texts.append(np.fromiter(map(self._piece_numbers.__getitem__, pieces), np.int32, len(pieces)))
        return self.number, len(self._texts) - 1

    def masked(self, secrets: Secrets) -> _Pack:
        """Each distinct piece is searched once. A text with a secret is masked whole: the secret can span pieces."""
        pieces = list(self._piece_numbers)
        if not (suspects := secrets.indexes_with_secrets(pieces)):
            return self
        is_suspect = np.zeros(len(pieces), bool)
        is_suspect[list(suspects)] = True
        pack = _Pack(self.number, self._separator)
        for numbers in self._texts:
            text = self._separator.join(map(pieces.__getitem__, numbers.tolist()))
            pack.add(secrets.mask(text) if is_suspect[numbers].any() else text)
        return pack

    def encode(self) -> bytes:
        """As 32-bit numbers: the count of texts, the first slice of each and the count of slices, then each slice's
        start (less the end of the one before) and length. Then the pieces."""
        pieces = list(self._piece_numbers)
        offsets = np.cumsum([0, *map(len, pieces)]) + np.arange(len(pieces) + 1) * len(self._separator)
        numbers = np.concatenate(self._texts)
        bounds = np.cumsum([0, *map(len, self._texts)])
        begins_slice = np.append(np.diff(numbers, prepend=-2) != 1, True)
        begins_slice[bounds] = True
        edges = np.flatnonzero(begins_slice)
        starts, ends = offsets[numbers[edges[:-1]]], offsets[numbers[edges[1:] - 1] + 1]
        first_slices = np.searchsorted(edges, bounds)
        ends[first_slices[1:] - 1] -= len(self._separator)
        jumps = starts - np.append(0, ends[:-1])
        header = np.concatenate([[len(self._texts)], first_slices, jumps, ends - starts]).astype("<i4")
        return header.tobytes() + self._separator.join([*pieces, b""])
