"""What an FX node takes and gives: arguments, and tensor types."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

_TENSOR = re.compile(r"(?:\w+\()?(\w+)\[([^\]]*)\](?:\[([^\]]*)\])?([a-zA-Z_]\w*(?::\d+)?)?")
_SHORT_DTYPES = {
    "bool": "b8",
    "bfloat16": "bf16",
    "float": "f",
    "uint": "u",
    "int": "i",
    "complex": "c",
}


@dataclass(frozen=True, slots=True)
class Ref:
    """Another node of the same graph."""

    name: str


@dataclass(frozen=True, slots=True)
class Raw:
    """A constant that is no literal, as printed: `torch.float32`, `-inf`."""

    text: str


@dataclass(frozen=True, slots=True)
class Call:
    """A constant that is printed as a call: `device(type='cpu')`, `slice(None, size, None)`."""

    function: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


@dataclass(frozen=True, slots=True)
class TensorType:
    """A size or stride is an int, or the text of a symbolic expression."""

    dtype: str  # as FX abbreviates it: "f32", "bf16", "b8"
    shape: tuple[int | str, ...]
    stride: tuple[int | str, ...] | None = None
    device: str | None = None

    def __str__(self) -> str:
        return f"{self.dtype}[{', '.join(map(str, self.shape))}]"

    @property
    def item_size(self) -> int | None:
        bits = re.match(r"[a-z]+(\d+)", self.dtype)
        return max(int(bits[1]) // 8, 1) if bits else None

    @property
    def nbytes(self) -> int | None:
        """Of the distinct elements, so an expanded dimension counts once. None if a size is symbolic."""
        stride = self.stride if self.stride and len(self.stride) == len(self.shape) else (1,) * len(self.shape)
        sizes = [size for size, step in zip(self.shape, stride, strict=True) if step != 0 or size == 0]
        known = [size for size in sizes if isinstance(size, int)]
        return math.prod(known) * self.item_size if self.item_size and len(known) == len(sizes) else None


@lru_cache(maxsize=4096)
def parse_tensor_type(annotation: str) -> TensorType | None:
    """From `f32[8, s0][s0, 1]cuda:0`, also inside a subclass's `DTensor(...)`."""
    match = None if annotation.startswith("Sym(") else _TENSOR.match(annotation)
    if not match:
        return None
    return TensorType(match[1], _sizes(match[2]), None if match[3] is None else _sizes(match[3]), match[4])


def short_dtype(name: str) -> str:
    """`torch.float32` as FX abbreviates it."""
    name = name.removeprefix("torch.")
    prefix = next((long for long in _SHORT_DTYPES if name.startswith(long)), "")
    return (_SHORT_DTYPES.get(prefix, "") + name[len(prefix) :]).replace("_", "")


def _sizes(text: str) -> tuple[int | str, ...]:
    sizes: list[str] = []
    for part in text.split(",") if text.strip() else ():
        if sizes and sizes[-1].count("(") > sizes[-1].count(")"):
            sizes[-1] += f",{part}"
        else:
            sizes.append(part.strip())
    return tuple(int(size) if re.fullmatch("-?[0-9]{1,30}", size) else size for size in sizes)


def refs_in(value: Any) -> Iterator[str]:
    """The names of the nodes in an argument, at any depth."""
    if isinstance(value, Ref):
        yield value.name
    elif isinstance(value, list | tuple):
        for item in value:
            if type(item) is not int:
                yield from refs_in(item)
    elif isinstance(value, dict):
        yield from refs_in(list(value.values()))
    elif isinstance(value, Call):
        yield from refs_in((value.args, value.kwargs))


def with_refs_replaced(value: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(value, Ref):
        return values[value.name]
    if isinstance(value, list | tuple):
        return type(value)(with_refs_replaced(item, values) for item in value)
    if isinstance(value, dict):
        return {key: with_refs_replaced(item, values) for key, item in value.items()}
    return value


def format_value(value: Any, rename: Callable[[str], str] = str) -> str:
    """An argument as Python source, with `rename` applied to the names of nodes."""
    if isinstance(value, Ref):
        return rename(value.name)
    if isinstance(value, Raw):
        return value.text
    if isinstance(value, Call):
        return f"{value.function}({format_arguments(value.args, value.kwargs, rename)})"
    if isinstance(value, list | tuple):
        items = ", ".join([format_value(item, rename) for item in value])
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {format_value(item, rename)}" for key, item in value.items()) + "}"
    return repr(value)


def format_arguments(args: tuple[Any, ...], kwargs: dict[str, Any], rename: Callable[[str], str] = str) -> str:
    named = [f"{key}={format_value(value, rename)}" for key, value in kwargs.items()]
    return ", ".join([format_value(value, rename) for value in args] + named)
