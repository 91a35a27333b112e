"""Work on other cores, in pools of processes."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from graphtrace._machine import usable_cores

# With fewer, forking costs more than it saves.
_FEWEST_ITEMS = 512
_ITEMS_A_PART = 128
_MOST_FORKS = 16

Item = TypeVar("Item")
Result = TypeVar("Result")

_may_fork = ContextVar("may_fork", default=False)
_inherited: ContextVar[tuple[Callable[[Any], Any], Sequence[Any]]] = ContextVar("inherited")


@contextmanager
def forks_allowed() -> Iterator[None]:
    """For our own commands. A caller's process may have threads or devices that do not bear a fork."""
    token = _may_fork.set(sys.platform == "linux")
    try:
        yield
    finally:
        _may_fork.reset(token)


def map_on_cores(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """In order. See `in_parts`."""
    return (result for part in in_parts(lambda some: list(map(function, some)), items) for result in part)


def in_parts(function: Callable[[Sequence[Item]], Result], items: Sequence[Item]) -> Iterator[Result]:
    """The results for consecutive parts of `items`, in order.

    Forks may do the work. So a result should be small and stand alone, and what else `function` changes is lost.
    """
    firsts = range(0, len(items), _ITEMS_A_PART)
    if len(items) < _FEWEST_ITEMS or not _may_fork.get() or usable_cores() < 2:
        yield from (function(items[first : first + _ITEMS_A_PART]) for first in firsts)
        return
    # What all parts need, and work out on first use, is then inherited.
    yield function(items[:1])
    with process_pool(min(usable_cores(), _MOST_FORKS), "fork", _inherit, function, items[1:]) as pool:
        try:
            yield from pool.map(_work_on_part, range(0, len(items) - 1, _ITEMS_A_PART))
        except BrokenExecutor:
            raise MemoryError("a worker died") from None


def _inherit(function: Callable[[Any], Any], items: Sequence[Any]) -> None:
    _may_fork.set(False)
    _inherited.set((function, items))


def _work_on_part(first: int) -> Any:
    function, items = _inherited.get()
    return function(items[first : first + _ITEMS_A_PART])


@contextmanager
def process_pool(workers: int, method: str, *setup: Any) -> Iterator[Executor]:
    """Each worker first calls `setup`, a function and its arguments. Ctrl-C is left to this process."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, multiprocessing.get_context(method), _start_worker, setup) as pool:
        try:
            yield pool
        except BaseException:
            # Leaving the pool would wait for what is under way.
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            raise


def _start_worker(*setup: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if setup:
        setup[0](*setup[1:])
