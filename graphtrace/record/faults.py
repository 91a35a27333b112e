"""Keeps the recorder's own faults away from the job."""

import signal
import sys
import traceback
from contextlib import suppress

_warned = False


def warn_once(message: str) -> None:
    """Not through `warnings`, which the job may have turned into errors, nor `logging`, which may be the fault."""
    global _warned
    if not _warned:
        _warned = True
        with suppress(OSError, ValueError, AttributeError):
            sys.stderr.write(f"graphtrace: {message}\n")


def report(error: Exception, effect: str) -> str:
    """Warns of a caught error and returns the warning. Raises it again if it is the job's own."""
    if _comes_from_signal_handler(error):
        raise error
    cause = " ".join(f"{type(error).__name__}: {error}".split())
    message = f"{effect}; the job goes on ({cause})"
    warn_once(message)
    return message


def _comes_from_signal_handler(error: Exception) -> bool:
    """A handler runs inside whatever code the main thread is in, and timeouts are often built on that."""
    handlers = (signal.getsignal(number) for number in signal.valid_signals())
    codes = {getattr(getattr(handler, "func", handler), "__code__", None) for handler in handlers}
    return any(frame.f_code in codes for frame, _ in traceback.walk_tb(error.__traceback__))
