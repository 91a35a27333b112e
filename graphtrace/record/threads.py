"""Looks at the job's threads, from the worker."""

import sys
import threading
import traceback
from itertools import accumulate, chain, repeat, starmap, takewhile
from operator import attrgetter, methodcaller
from types import CodeType, FrameType, SimpleNamespace
from typing import Any, NamedTuple

from graphtrace import schema
from graphtrace.record import places

_MOST_THREADS = 64
_FIELDS = ("f_code", "f_lineno", "f_globals")


class Standing(NamedTuple):
    thread: int
    name: str
    stack: places.Stack
    place: schema.Place


def working_place(newest_thread: int) -> tuple[int, schema.Place] | None:
    """None if the job's only thread is doing the worker's part."""
    for thread in _by_interest(newest_thread)[:1]:
        if frame := _copy_of_frames(thread):
            return thread.native_id or 0, places.place_of(places.users_frame(frame), frame)
    return None


def all_stacks(newest_thread: int) -> list[Standing]:
    """The working thread first."""
    threads = _by_interest(newest_thread)[:_MOST_THREADS]
    return [_standing(thread, frame) for thread in threads if (frame := _copy_of_frames(thread))]


def running_code() -> set[CodeType]:
    """That of every frame of every thread."""
    frames = filter(None, map(_copy_of_frames, _by_interest(0)))
    return {each.f_code for frame in frames for each, _ in traceback.walk_stack(frame)}


def _standing(thread: threading.Thread, frame: FrameType) -> Standing:
    stack = places.stack_of(list(traceback.walk_stack(frame))[::-1])
    return Standing(thread.native_id or 0, thread.name, stack, places.place_of(places.users_frame(frame), frame))


def _by_interest(newest_thread: int) -> list[threading.Thread]:
    """The one that made the newest event, unless only C++ knows it, as autograd's. Then the main one, and the rest."""
    main, own = threading.main_thread(), threading.get_ident()
    threads = [thread for thread in threading.enumerate() if thread.ident != own]

    def dullness(thread: threading.Thread) -> tuple[bool, bool]:
        return thread.native_id != newest_thread or type(thread).__name__ == "_DummyThread", thread is not main

    return sorted(threads, key=dullness)


def _copy_of_frames(thread: threading.Thread) -> FrameType | None:
    """Stand-ins for a thread's frames, from the innermost on, without their variables.

    To hold a real frame is to keep its variables alive after it has returned, and PyTorch counts on some dying at once.
    So built-ins alone walk the stack, in one step that no other thread can split.
    """
    innermost = map(methodcaller("get", thread.ident), starmap(sys._current_frames, [()]))
    links: Any = chain(innermost, repeat("f_back"))
    fields = list(map(attrgetter(*_FIELDS), takewhile(bool, accumulate(links, getattr))))
    copy: Any = None
    for code, line, names in reversed(fields):
        copy = SimpleNamespace(f_code=code, f_lineno=line, f_globals=names, f_back=copy)
    return copy  # type: ignore[no-any-return]
