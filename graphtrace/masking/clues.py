"""Trying many patterns on a long text in one pass: each is tried only where its fixed first bytes stand."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

_SHORT_BYTES = 16_000  # up to this, a pass for each clue is quicker than numpy
_CHUNK_BYTES = 65_536  # stays in the processor's cache
# Five bits tell letters apart, whatever their case. What else they confuse, the pattern itself rejects.
_LETTER_BITS = 0x1F
_HEAD_BITS = 0x1F1F1F


class Pattern:
    """A regular expression that starts with `clue`, three bytes or more in either case."""

    def __init__(self, clue: bytes, source: bytes) -> None:
        self.clue = clue.lower()
        self.head = int.from_bytes(clue[:3], "little") & _HEAD_BITS
        self._source = source

    @cached_property
    def compiled(self) -> re.Pattern[bytes]:
        """Only once its clue was seen, since compiling them all takes longer than masking a small trace."""
        return re.compile(self._source)


class Search:
    def __init__(self, text: bytes, patterns: tuple[Pattern, ...]) -> None:
        self.text = text
        self._short = text.lower() if len(text) <= _SHORT_BYTES else None
        if self._short is None:
            self._starts, self._heads = _candidates(text, _clue_table(patterns))
            self._present = set(self._heads.tolist())

    def matches(self, patterns: Iterable[Pattern]) -> Iterator[re.Match[bytes]]:
        """Those of one pattern do not overlap."""
        for pattern in self._possible(patterns):
            reached = 0
            for position in self._positions(pattern):
                if position >= reached and (found := pattern.compiled.match(self.text, position)):
                    reached = found.end()
                    yield found

    def _possible(self, patterns: Iterable[Pattern]) -> list[Pattern]:
        if self._short is None:
            return [pattern for pattern in patterns if pattern.head in self._present]
        return [pattern for pattern in patterns if pattern.clue in self._short]

    def _positions(self, pattern: Pattern) -> list[int]:
        clue = pattern.clue
        if self._short is not None:
            return [found.start() for found in re.finditer(re.escape(clue), self._short)]
        positions = self._starts[self._heads == pattern.head]
        if len(clue) > 3:  # weeds out most that only start alike, such as "autograd" for "auth"
            fourth = np.frombuffer(self.text, np.uint8)[positions + 3]
            positions = positions[fourth & _LETTER_BITS == clue[3] & _LETTER_BITS]
        return list(positions.tolist())


def _candidates(text: bytes, is_clue: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
    """Where a clue's first three bytes stand, and those bytes as a number."""
    windows = np.ndarray(len(text) - 3, "<u4", text, strides=1)
    found = [
        start + np.flatnonzero(is_clue.take(windows[start : start + _CHUNK_BYTES] & _HEAD_BITS))
        for start in range(0, len(windows), _CHUNK_BYTES)
    ]
    positions = np.concatenate(found)
    return positions, windows[positions] & _HEAD_BITS


@cache
def _clue_table(patterns: tuple[Pattern, ...]) -> NDArray[np.bool_]:
    table = np.zeros(_HEAD_BITS + 1, bool)
    table[[pattern.head for pattern in patterns]] = True
    return table
