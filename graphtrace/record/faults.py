"""Tells the user of the recorder's own faults."""

import os
import sys
from contextlib import suppress

_told: set[str] = set()


def may_be_the_jobs(error: Exception) -> bool:
    """For an error caught right around a call of a built-in, which adds no frame to it. A signal handler does."""
    return bool(error.__traceback__ and error.__traceback__.tb_next)


def warn_once(effect: str, cause: Exception | None = None) -> str:
    """Returns the warning. It is printed once for each effect."""
    message = effect
    if cause is not None:
        message += "; the job goes on ({})".format(" ".join(f"{type(cause).__name__}: {cause}".split()))
    if effect not in _told and sys.stderr is not None:
        _told.add(effect)
        # Not through `warnings`, which the job may have turned into errors, nor `logging` or sys.stderr, which lock.
        with suppress(OSError):
            os.write(2, f"graphtrace: {message}\n".encode(errors="backslashreplace"))
    return message
