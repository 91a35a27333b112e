"""What a training script can add to its timeline. Imports no torch, so that it costs nothing with tracing off."""

import sys
from collections.abc import Callable

_record: Callable[[str | None], None] | None = None
_tell_of_loss: Callable[[], None] | None = None


def mark(label: str) -> None:
    """Puts a label on the timeline. Does nothing with tracing off. Inside compiled code it only warns, once."""
    if not is_being_compiled() and (record := _record) is not None:
        record(str(label))


def step() -> None:
    """Marks the boundary between two steps. Does nothing with tracing off. Inside compiled code it only warns, once."""
    if not is_being_compiled() and (record := _record) is not None:
        record(None)


def is_being_compiled() -> bool:
    """Reads nothing that recording changes: Dynamo would guard on that, and recompile at each `recording()`."""
    if "torch._dynamo" not in sys.modules or not sys.modules["torch"].compiler.is_dynamo_compiling():
        return False
    from torch._dynamo.comptime import comptime

    # Dynamo calls this while it traces, and keeps no sign of it.
    comptime(_tell)
    return True


def _tell(_context: object) -> None:
    if _tell_of_loss is not None:
        _tell_of_loss()
