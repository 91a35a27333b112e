"""Tells the user, once, that `mark()` and `step()` are lost inside compiled code."""

import torch

from graphtrace.record import compat, faults, marks
from graphtrace.record.recorder import Recorder

_WARNING = "mark() and step() record nothing inside compiled code; call them outside the compiled function"

_recorder: Recorder


def connect_marks(recorder: Recorder) -> None:
    global _recorder
    _recorder = recorder
    compat.hide_from_dynamo(_is_being_compiled, callees=True)
    marks.connect(recorder.mark, _is_being_compiled)


def _is_being_compiled() -> bool:
    if not torch.compiler.is_dynamo_compiling():
        return False
    from torch._dynamo.comptime import comptime

    # Dynamo calls this while it traces, and keeps no sign of it.
    comptime(_tell)
    return True


def _tell(_context: object) -> None:
    _recorder.wait_for(_write_notice)


def _write_notice() -> None:
    if recording := _recorder.lifecycle.start():
        recording.notice("marks-lost", faults.warn_once(_WARNING))
        recording.flush()
