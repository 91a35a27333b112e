"""A probe's link to the recorder."""

from collections.abc import Callable
from functools import partial

from graphtrace.record.probe import Probe
from graphtrace.record.recorder import Recorder


class RecorderProbe(Probe):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder

    def is_own_fault(self, work: Callable[[], object]) -> bool:
        """For a job's thread on which `work` has raised, though perhaps only because a signal handler did.

        The worker runs no handlers, so it tries the same again. `work` must have no effects.
        """
        self._on_the_worker(work)
        return not self.is_on

    def _on_the_worker(self, work: Callable[[], object]) -> None:
        self._recorder.wait_for(partial(self.attempt, work))
