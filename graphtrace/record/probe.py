"""What all probes share: each can be skipped, and one that fails turns off only itself."""

import os
from collections.abc import Callable, Iterable
from typing import ClassVar, TypeVar

from graphtrace.record import faults
from graphtrace.record.recording import Recording


class Probe:
    name: ClassVar[str]  # as in GRAPHTRACE_SKIP
    subject: ClassVar[str]  # what it records, for a warning

    def __init__(self) -> None:
        self.is_on = True
        self.failure: str | None = None

    def install(self) -> None:
        """Runs inside `import torch`."""

    def poll(self, recording: Recording) -> None:
        """Runs on the worker, about ten times a second and at exit."""

    def finish(self, recording: Recording) -> None:
        """Runs on the worker at exit, after the last poll."""

    def restart_in_child(self) -> None:
        """Forgets what belongs to the parent of this fork."""

    def turn_off(self, error: Exception) -> None:
        self.is_on = False
        self.failure = faults.warn_once(f"not recording {self.subject}", error)

    def attempt(self, work: Callable[[], object]) -> None:
        """Only where no signal handler can run."""
        if self.is_on:
            try:
                work()
            except Exception as error:
                self.turn_off(error)


Kind = TypeVar("Kind", bound=type[Probe])


def wanted(probes: Iterable[Kind]) -> list[Kind]:
    by_name = {probe.name: probe for probe in probes}
    skipped = set(os.environ.get("GRAPHTRACE_SKIP", "").lower().replace(",", " ").split())
    if unknown := sorted(skipped - set(by_name)):
        faults.warn_once(f"GRAPHTRACE_SKIP names no probe {unknown[0]!r}; choose from {', '.join(by_name)}")
    return [probe for name, probe in by_name.items() if name not in skipped]
