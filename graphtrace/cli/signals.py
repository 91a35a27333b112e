"""Cleaning up when the command is told to end."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Terminated(BaseException):
    """Unwinds the stack as Ctrl-C does. Its argument is the signal."""


@contextmanager
def cleanup_before_termination() -> Iterator[None]:
    """Children are ended and drafts removed, and then the signal ends the process as it would have."""
    pid = os.getpid()

    def unwind(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        if os.getpid() != pid:  # a forked worker, which has nothing to clean up
            signal.raise_signal(number)
        raise _Terminated(number)

    may_handle = threading.current_thread() is threading.main_thread()
    # One that is ignored, as under nohup, stays so.
    handled = [number for number in _ENDING_SIGNALS if may_handle and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in handled:
            signal.signal(number, unwind)
        yield
    except _Terminated as ending:
        signal.raise_signal(ending.args[0])
        raise SystemExit(128 + ending.args[0]) from None  # the first process of a container ignores it
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
