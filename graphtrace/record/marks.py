"""What a training script can add to its timeline. Imports nothing, so that it costs nothing with tracing off."""

from collections.abc import Callable

_record: Callable[[str | None], None] | None = None
_is_being_compiled: Callable[[], bool] = bool


def mark(label: str) -> None:
    """Puts a label on the timeline. Does nothing with tracing off. Inside compiled code it only warns, once."""
    if _record is not None and not _is_being_compiled():
        _record(str(label))


def step() -> None:
    """Marks the boundary between two steps. Does nothing with tracing off. Inside compiled code it only warns, once."""
    if _record is not None and not _is_being_compiled():
        _record(None)


def connect(record: Callable[[str | None], None], is_being_compiled: Callable[[], bool]) -> None:
    global _record, _is_being_compiled
    _record, _is_being_compiled = record, is_being_compiled
