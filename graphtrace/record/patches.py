"""Every change that the recorder makes to the process, so that `recording()` can take it back."""

from collections.abc import Callable
from typing import Any, NamedTuple

_ABSENT = object()


class _Replacement(NamedTuple):
    holder: Any
    name: str
    original: object
    ours: object


_replacements: dict[tuple[int, str], _Replacement] = {}
_clean_ups: list[Callable[[], object]] = []


def replace(holder: Any, name: str, value: object) -> None:
    """Sets an attribute, or an item if `holder` is a dict, until `undo`."""
    if (id(holder), name) not in _replacements:
        _replacements[id(holder), name] = _Replacement(holder, name, _own(holder).get(name, _ABSENT), value)
        _set(holder, name, value)


def on_undo(clean_up: Callable[[], object]) -> None:
    _clean_ups.append(clean_up)


def undo() -> None:
    """A hook that someone has wrapped in turn must stay. It passes calls on, and serves the next recording."""
    while _clean_ups:
        _clean_ups.pop()()
    for key, (holder, name, original, ours) in reversed(list(_replacements.items())):
        present = _own(holder).get(name, _ABSENT)
        if present is ours:
            _set(holder, name, original)
        if present is ours or present is original or present is _ABSENT:
            del _replacements[key]


def _own(holder: Any) -> Any:
    return holder if isinstance(holder, dict) else vars(holder)


def _set(holder: Any, name: str, value: object) -> None:
    if isinstance(holder, dict):
        holder[name] = value
    elif value is _ABSENT:
        delattr(holder, name)
    else:
        setattr(holder, name, value)
