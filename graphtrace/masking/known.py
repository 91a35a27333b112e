"""Secrets that were recognised once, found again where nothing else gives them away."""

import json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from urllib.parse import quote

from graphtrace._text import printable
from graphtrace.masking.literals import ELLIPSIS
from graphtrace.masking.values import Span

SHORTEST_KNOWN = 6  # a shorter text turns up by chance
_START_BYTES = 4
_LONGEST_CUT = 400  # a text that was cut short, as in an error message, is shorter than this
_MOST_QUOTINGS = 3  # a literal in a config's JSON in a record's JSON
_CUT = re.compile(ELLIPSIS + rb"|\.\.\.")
_ESCAPE = re.compile(r"\\(?:u[0-9a-f]{4}|x[0-9a-f]{2}|.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"}
# Reports store a text in pieces that end at these, and a reason is only the first line of what PyTorch said.
_PIECE_END = re.compile(r"\n|, ")


class KnownSecrets:
    """The time of a search hardly depends on how many there are."""

    def __init__(self) -> None:
        self._labels: dict[bytes, int] = {}  # each spelling, and the length of the label that it starts with
        self._lengths: defaultdict[bytes, set[int]] = defaultdict(set)  # of the spellings with one start
        self._sorted: list[bytes] = []
        self._starts: re.Pattern[bytes] | None = None

    def add(self, value: bytes, label: bytes = b"") -> None:
        """With a label, such as "password=", the value is found only after that."""
        for spelling in _spellings(value.decode(errors="replace")):
            text = label + spelling.encode(errors="backslashreplace")
            if spelling and len(text) >= SHORTEST_KNOWN and text not in self._labels:
                self._labels[text] = len(label)
                self._lengths[text[:_START_BYTES]].add(len(text))
                self._starts = None

    def find(self, text: bytes) -> Iterator[Span]:
        if not self._labels:
            return
        if self._starts is None:
            self._sorted = sorted(self._labels)
            self._starts = re.compile(_any_of(sorted(self._lengths)))
        position = 0
        while candidate := self._starts.search(text, position):
            start = candidate.start()
            span = max(self._matches_at(text, start), key=lambda span: span[1], default=None)
            position = span[1] if span else start + 1
            if span:
                yield span

    def _matches_at(self, text: bytes, start: int) -> Iterator[Span]:
        for length in self._lengths[text[start : start + _START_BYTES]]:
            found = text[start : start + length]
            if found in self._labels and not _inside_a_word(text, start, found):
                yield start + self._labels[found], start + len(found)
        if cut := _CUT.search(text, start + _START_BYTES, start + _LONGEST_CUT):
            kept = text[start : cut.start()]
            index = bisect_left(self._sorted, kept)
            for whole in self._sorted[index : index + 1]:
                if whole.startswith(kept) and len(kept) > self._labels[whole]:
                    yield start + self._labels[whole], cut.start()


def _inside_a_word(text: bytes, start: int, found: bytes) -> bool:
    """A plain word or number can be part of a longer one by chance."""
    end = start + len(found)
    is_plain = len(found) < 12 and (found.isalpha() or found.isdigit())
    after_escape = text[max(start - 2, 0) : start] == b"\\n"
    return is_plain and (
        (text[max(start - 1, 0) : start].isalnum() and not after_escape) or text[end : end + 1].isalnum()
    )


def _spellings(logged: str) -> set[str]:
    """A value as it was logged, without its escapes, and as Python, JSON, URLs and graphtrace's sentences write it."""
    plain = {logged}
    for _ in range(2):
        plain |= {_ESCAPE.sub(_unescape, text) for text in plain}
    plain |= {piece for text in plain for piece in _PIECE_END.split(text) if len(piece) >= SHORTEST_KNOWN}
    spellings = plain | {quote(text, safe="", errors="replace") for text in plain}
    for _ in range(_MOST_QUOTINGS):
        spellings |= {quoted for text in spellings for quoted in _quoted(text)}
    spellings |= {" ".join(text.split()).rstrip(".") for text in spellings}
    return {text for text in spellings | set(map(printable, spellings)) if "\n" not in text}


def _quoted(text: str) -> Iterable[str]:
    in_single_quotes = repr(text + '"')[1:-2]
    return repr(text)[1:-1], in_single_quotes, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]


def _unescape(escape: re.Match[str]) -> str:
    with suppress(ValueError):
        return chr(int(escape[0][2:], 16))
    return _ESCAPED.get(escape[0][1], escape[0][1])


def _any_of(words: list[bytes]) -> bytes:
    """A pattern for sorted words of one length, as a tree, so that each byte is tried against few branches."""
    if len(words) == 1:
        return re.escape(words[0])
    branches = groupby(words, lambda word: word[:1])
    return b"(?:%s)" % b"|".join(re.escape(first) + _any_of([word[1:] for word in same]) for first, same in branches)
