"""JSON as PyTorch writes it, and taking values from it that may be null, absent or of another type."""

import json
import math
from typing import Any

import orjson

from graphtrace.read import limits

_LENIENT = json.JSONDecoder(strict=False)


def parse_json(data: bytes) -> Any:
    """Raises ValueError. Text after the value is ignored: other output can share the line."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        if "depth" not in error.msg and "recursion" not in error.msg:
            try:
                # orjson refuses NaN, Infinity and lone surrogates.
                return _LENIENT.raw_decode(data.decode(errors="replace").lstrip())[0]
            except RecursionError:
                pass
    raise ValueError(f"JSON nested more than {limits.JSON_DEPTH:,} deep")


def as_int(value: Any) -> int | None:
    return value if type(value) is int and abs(value) < 1 << 62 else None


def as_ns(value: Any, unit_ns: int) -> int | None:
    """A time or a duration, from a count of some unit."""
    if type(value) not in (int, float) or not 0 <= value < (1 << 62) / unit_ns or math.isnan(value):
        return None
    return int(value * unit_ns)


def as_text(value: Any) -> str | None:
    """Lone surrogates become escapes, since no output could encode them."""
    if not isinstance(value, str):
        return None
    return value if value.isascii() else value.encode(errors="backslashreplace").decode()


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_texts(value: Any) -> list[str]:
    return [text for text in map(as_text, as_list(value)) if text is not None]
