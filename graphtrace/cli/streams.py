"""Standard output and error that remember a failed write, whichever library made it."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO


class OutputLost(Exception):
    """Standard output takes no more. It is no OSError, which click and others would handle in their own ways."""

    def __init__(self, cause: OSError) -> None:
        self.cause = cause


class _WatchedFile(io.FileIO):
    """Drops what is written after a failure, so that no later flush fails again."""

    failure: OSError | None = None
    stops_the_command = False

    def write(self, data: Any) -> int:
        if self.failure is None:
            try:
                return os.write(self.fileno(), data)
            except OSError as error:
                self.failure = error
                if self.stops_the_command:
                    raise OutputLost(error) from error
        return len(data)


@contextmanager
def watched_stdout() -> Iterator[None]:
    """A failed write raises OutputLost."""
    stream, file = _watch(sys.stdout, sys.__stdout__)
    if file:
        file.stops_the_command = True
    with redirect_stdout(stream):
        yield
        stream.flush()


@contextmanager
def watched_stderr() -> Iterator[None]:
    """A failed write raises OutputLost only at the end: a lost warning is no reason to lose the result too."""
    stream, file = _watch(sys.stderr, sys.__stderr__)
    with redirect_stderr(stream):
        yield
        stream.flush()
    if file and file.failure:
        raise OutputLost(file.failure)


def _watch(stream: TextIO | None, original: TextIO | None) -> tuple[TextIO, _WatchedFile | None]:
    if stream is None:
        # It was closed before Python started. A file that is open for reading fails in the same way.
        file = _WatchedFile(os.open(os.devnull, os.O_RDONLY), "w")
    elif stream is original and not (os.name == "nt" and stream.isatty()):
        stream.flush()
        file = _WatchedFile(stream.fileno(), "w", closefd=False)
    else:
        # A caller's own stream, or a Windows console, which is no plain file.
        return stream, None
    encoding = stream.encoding if stream else "utf-8"
    return io.TextIOWrapper(io.BufferedWriter(file), encoding, "backslashreplace", line_buffering=True), file
