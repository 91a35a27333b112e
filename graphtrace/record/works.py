"""Gloo's collectives that have been entered and not yet seen to end.

A callback would tell the very moment, but gloo's threads would then need the GIL before a wait could return. So an end
is noted when the job has waited for it, at its next collective, step or fetch, or at the worker's next poll.
"""

import sys
from collections.abc import Callable
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

from graphtrace.record import c10d, faults
from graphtrace.record.ring import Entry

# Beyond this, the oldest is taken to have ended. Each keeps its tensors alive.
_MOST_OPEN = 4096
_POLLS_WITHOUT_AN_OWNER = 3
_IS_COLLECTIVE = attrgetter("is_collective")


class _Open(NamedTuple):
    work: Any  # held, so that the job gets this same object
    entry: Entry
    op: str
    is_collective: bool
    outputs: frozenset[int]


class Works:
    """Any thread may call any method. An end can be noted twice, but is never skipped."""

    def __init__(self, end_entry: Callable[[Entry, bool], None]) -> None:
        self._end_entry = end_entry
        self._open: dict[int, _Open] = {}  # by the id() of the work, oldest first
        self._ownerless: dict[int, int] = {}

    def __bool__(self) -> bool:
        return bool(self._open)

    def add(self, work: Any, entry: Entry, op: str, outputs: frozenset[int]) -> None:
        self._open[id(work)] = _Open(work, entry, op, op not in c10d.POINT_TO_POINT, outputs)
        if len(self._open) > _MOST_OPEN:
            self.end(list(self._open.values())[0].work, False)  # noqa: RUF015

    def end(self, work: Any, has_raised: bool) -> None:
        if known := self._open.get(id(work)):
            self._end_entry(known.entry, has_raised)
            self._open.pop(id(work), None)

    def end_by_outputs(self, outputs: frozenset[int], has_raised: bool) -> None:
        for known in list(self._open.values()):
            if not outputs.isdisjoint(known.outputs):
                self.end(known.work, has_raised)
        self.end_oldest_completed()

    def end_oldest_completed(self) -> None:
        while (known := self._oldest_collective()) and self._end_if_completed(known):
            pass

    def _oldest_collective(self) -> _Open | None:
        """Built-ins alone look, in one step that no other thread can split. A send or receive ends only in a wait."""
        works = chain.from_iterable(map(dict.values, [self._open]))
        return next(filter(_IS_COLLECTIVE, works), None)

    def end_all_completed(self) -> None:
        """Also lets go of sends that the job has dropped without waiting, as it may."""
        ownerless = {}
        for key, known in list(self._open.items()):
            # The two references are `known` and the argument.
            if not self._end_if_completed(known) and known.op == "send" and sys.getrefcount(known.work) <= 2:
                ownerless[key] = self._ownerless.get(key, 0) + 1
                if ownerless[key] == _POLLS_WITHOUT_AN_OWNER:
                    self.end(known.work, False)
        self._ownerless = ownerless

    def _end_if_completed(self, known: _Open) -> bool:
        # DDP goes on once the future is done, which is a moment before the work is.
        if not (known.work.is_completed() or (known.op == "all_reduce" and known.work.get_future().done())):
            return False
        self.end(known.work, known.is_collective and _has_failed(known.work))
        return True


def _has_failed(work: Any) -> bool:
    try:
        work.get_future().value()
    except RuntimeError as error:
        if faults.may_be_the_jobs(error):
            raise
        return True
    return False
