"""Keeps the garbage collector from running on the recorder's thread.

There it would run while the job's thread is inside PyTorch's C++, without the GIL. A tensor whose owners change during
a collection can then lose its Python attributes. So collections are put off a little, and the job's threads make them.
"""

import gc

_MORE_ALLOCATIONS = 50_000


class Postponement:
    """Raises the threshold. Turning the collector off and on again could undo the job's own `gc.disable()`."""

    def __init__(self) -> None:
        self._usual = self._raised = 0

    def begin(self) -> None:
        usual = gc.get_threshold()[0]
        # At 0 the job has turned collections off.
        if usual:
            self._usual, self._raised = usual, usual + _MORE_ALLOCATIONS
            gc.set_threshold(self._raised)

    def end(self) -> None:
        """Unless the job has set a threshold of its own meanwhile."""
        if self._raised and gc.get_threshold()[0] == self._raised:
            gc.set_threshold(self._usual)
        self._raised = 0
