"""What could not be read."""

from dataclasses import dataclass


class TraceError(Exception):
    """The input is unusable. The message is one line with the cause and the fix."""


@dataclass(frozen=True)
class Problem:
    """One cause in one file. `line` is where it first occurs, and `cause` is a slug from docs/inputs.md."""

    cause: str
    message: str
    file: str | None = None
    line: int | None = None
    count: int = 1

    def __str__(self) -> str:
        place = "".join(f"{part}:" for part in (self.file, self.line) if part is not None)
        times = f" ({self.count} times)" if self.count > 1 else ""
        return f"{place} {self.message}{times} [{self.cause}]".lstrip()
