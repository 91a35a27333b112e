"""Connects `mark()` and `step()`, and tells the user, once, that they are lost inside compiled code."""

from functools import partial

from graphtrace.record import faults, marks, patches
from graphtrace.record.recorder import Recorder

_WARNING = "mark() and step() record nothing inside compiled code; call them outside the compiled function"


def connect_marks(recorder: Recorder) -> None:
    patches.replace(marks, "_record", recorder.mark)
    patches.replace(marks, "_tell_of_loss", partial(recorder.wait_for, partial(_write_notice, recorder)))


def _write_notice(recorder: Recorder) -> None:
    if recording := recorder.lifecycle.start():
        recording.notice("marks-lost", faults.warn_once(_WARNING))
        recording.flush()
