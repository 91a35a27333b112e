"""Data in the page: compressed, stored once by content, and inflated only when a view asks for it."""

import base64
import hashlib
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from graphtrace.masking import Secrets

_JSON_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
_LEVEL = 3  # twice as fast as the default, for a tenth more bytes


class Blobs:
    def __init__(self, secrets: Secrets) -> None:
        self.secrets = secrets
        self.notes: list[str] = []  # what was left out, for the page to say
        self._deflated: dict[str, bytes] = {}

    def add(self, data: bytes, name: str | None = None) -> str:
        name = name or hashlib.sha1(data, usedforsecurity=False).hexdigest()[:16]
        self._deflated[name] = self._deflated.pop(name, b"") or zlib.compress(data, _LEVEL)
        return name

    def add_json(self, value: Any, name: str | None = None) -> str:
        return self.add(self.json(value), name)

    def add_columns(self, *columns: NDArray[Any]) -> str:
        """Whole numbers of either sign, in columns of one length. `unpackColumns` in the page undoes this.

        Each column is stored lowest bytes first, then the next bytes, and so on: deflate packs those far better.
        """
        parts = [np.array([len(columns[0]), len(columns)], "<u4").tobytes()]
        for column in columns:
            signed = column.astype(np.int64, copy=False)
            zigzag = ((signed << 1) ^ (signed >> 63)).astype("<u8")
            width = (int(zigzag.max(initial=0)).bit_length() + 7) // 8
            parts += [bytes([width]), zigzag.view(np.uint8).reshape(-1, 8)[:, :width].T.tobytes()]
        return self.add(b"".join(parts))

    def json(self, value: Any) -> bytes:
        try:
            data = orjson.dumps(value, option=_JSON_OPTIONS)
        except orjson.JSONEncodeError:
            value = _encodable(value)
            data = orjson.dumps(value, option=_JSON_OPTIONS)
        if self.secrets.found_in(data):
            return orjson.dumps(self.secrets.mask_strings(orjson.loads(data)))
        return data

    def elements(self) -> Iterator[bytes]:
        """The last one added comes first, so that the page can show its first view while the rest still loads."""
        # Browsers parse text in a <template> half again as fast as in a <script>.
        for name, data in reversed(self._deflated.items()):
            yield b'<template id="blob-%s">%s</template>\n' % (name.encode(), base64.b64encode(data))


def _encodable(value: Any) -> Any:
    """Without lone surrogates and integers past 64 bits, which logs can hold and orjson refuses."""
    if isinstance(value, dict):
        return {_encodable(key): _encodable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encodable(item) for item in value]
    if isinstance(value, str) or (isinstance(value, int) and value.bit_length() > 63):
        return str(value).encode(errors="backslashreplace").decode()
    return value
