"""Where a thread stood."""

from dataclasses import dataclass

from graphtrace.model.compile import Frame


@dataclass(frozen=True, slots=True)
class Stack:
    time_ns: int
    thread: int  # the operating system's id
    frames: tuple[Frame, ...]  # outermost first
    thread_name: str | None = None
    location: Frame | None = None  # the innermost frame of the user's own code
    called: str | None = None  # the function that `location` had called, such as "backward"
