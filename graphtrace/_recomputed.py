"""Values that are kept only for a while, so that memory does not grow with the number of ranks."""

import weakref
from collections import deque
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

_BUDGET_BYTES = 48 << 20
# However large they are. Work on one rank needs far fewer, so it never computes a value twice.
_FEWEST_KEPT = 96

Value = TypeVar("Value")


class _Kept(NamedTuple):
    owner: weakref.ref[Any]
    name: str
    bytes_so_far: int  # of all values ever kept, this one included


_kept: deque[_Kept] = deque()


class recomputed(Generic[Value]):
    """Like `functools.cached_property`, for columns of one rank. The oldest are forgotten, and computed again."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        return keep_for_a_while(instance, self._compute.__name__, self._compute(instance))


def keep_for_a_while(owner: object, name: str, value: Value) -> Value:
    """As an attribute of `owner`. Nothing may change the value afterwards."""
    vars(owner)[name] = value
    total = _size(value) + (_kept[-1].bytes_so_far if _kept else 0)
    _kept.append(_Kept(weakref.ref(owner), name, total))
    while len(_kept) > _FEWEST_KEPT and total - _kept[0].bytes_so_far > _BUDGET_BYTES:
        oldest = _kept.popleft()
        if (holder := oldest.owner()) is not None:
            vars(holder).pop(oldest.name, None)
    return value


def _size(value: object) -> int:
    """Of an array, or of those in a tuple or an object. The rest is for what any entry takes."""
    parts = value if isinstance(value, tuple) else [value, *getattr(value, "__dict__", {}).values()]
    return 1024 + sum(part.nbytes for part in parts if isinstance(part, np.ndarray))
