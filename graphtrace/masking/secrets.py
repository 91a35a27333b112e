"""Replacing secrets in text and in plain data."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import Any

from graphtrace.masking.known import SHORTEST_KNOWN, KnownSecrets
from graphtrace.masking.names import meaning_in_code
from graphtrace.masking.recognise import recognised_secrets
from graphtrace.masking.values import Span, is_secret

MASK = "<masked>"

_NAME = re.compile(rb"[\w.]+")
_LABEL = re.compile(rb"""[\w-]+[^\w\n'"]{1,4}$""")


class Secrets:
    """Masks what it recognises on the spot, and what it has learnt wherever that stands."""

    def __init__(self, enabled: bool = True) -> None:
        self.enabled = enabled
        self._known = KnownSecrets()

    def learn(self, text: bytes, is_prose: bool = False, is_code: Callable[[bytes], bool] = lambda _: False) -> None:
        """Prose, such as a mark, holds no code. `is_code` tells whether a word is also a name in the model's code."""
        spans = recognised_secrets(text, is_prose) if self.enabled else ()
        for before, value in {(text[max(0, start - 40) : start], text[start:end]) for start, end in spans}:
            if len(value) >= SHORTEST_KNOWN and not (_NAME.fullmatch(value) and is_code(value)):
                self._known.add(value)
            elif is_prose and (label := _LABEL.search(before)):
                self._known.add(value, label[0])

    def found_in(self, text: bytes) -> bool:
        return any(self._spans(text))

    def indexes_with_secrets(self, texts: Sequence[bytes]) -> set[int]:
        """Far quicker than asking about each."""
        starts = [start for start, _ in self._spans(b"\n".join(texts))]
        ends = list(accumulate(len(text) + 1 for text in texts)) if starts else []
        return {bisect_right(ends, start) for start in starts}

    def mask(self, text: bytes) -> bytes:
        parts: list[bytes] = []
        done = 0
        for start, end in sorted(self._spans(text)):
            if start > done or not parts:
                parts += [text[done:start], MASK.encode()]
            done = max(done, end)
        return b"".join([*parts, text[done:]]) if parts else text

    def mask_text(self, text: str) -> str:
        return self.mask(_encoded(text)).decode(errors="surrogatepass")

    def mask_strings(self, value: Any) -> Any:
        """A copy of plain data with every string masked, keys too."""
        if not self.enabled:
            return value
        texts = list(set(_strings_in(value)))
        changed = {texts[index] for index in self.indexes_with_secrets(list(map(_encoded, texts)))}
        return _replaced(value, {text: self.mask_text(text) for text in changed})

    def _spans(self, text: bytes) -> Iterable[Span]:
        return chain(self._known.find(text), recognised_secrets(text)) if self.enabled else ()


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _strings_in(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            pending += [*value, *value.values()]
        elif isinstance(value, list | tuple):
            pending += value


def _replaced(value: Any, masked: dict[str, str]) -> Any:
    if isinstance(value, str):
        return masked.get(value, value)
    if isinstance(value, dict):
        return {
            _replaced_key(key, masked): MASK if _is_secret_item(key, item) else _replaced(item, masked)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_replaced(item, masked) for item in value]
    return value


def _replaced_key(key: Any, masked: dict[str, str]) -> Any:
    """One that is a plain word names a field, even if someone chose that word for a password."""
    return masked[key] if key in masked and not key.replace("_", "").isalpha() else key


def _is_secret_item(key: object, item: object) -> bool:
    return isinstance(key, str) and isinstance(item, str) and is_secret(meaning_in_code(_encoded(key)), _encoded(item))
