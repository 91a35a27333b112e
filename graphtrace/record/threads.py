"""Looks at the job's threads, from the worker. No frame is kept, since a frame keeps its tensors alive."""

import gc
import operator
import sys
import threading
import traceback
from itertools import chain
from types import FrameType
from typing import NamedTuple, cast

from graphtrace import schema
from graphtrace.record import places

_MOST_THREADS = 64


class Standing(NamedTuple):
    thread: int
    name: str
    stack: places.Stack
    place: schema.Place


def working_place(newest_thread: int) -> tuple[int, schema.Place] | None:
    """None if the job's only thread is doing the worker's part."""
    for thread in _by_interest(newest_thread)[:1]:
        if frame := _current_frames().get(thread.ident or 0):
            return thread.native_id or 0, places.place_of(places.users_frame(frame), frame)
    return None


def all_stacks(newest_thread: int) -> list[Standing]:
    """The working thread first."""
    threads, frames = _by_interest(newest_thread)[:_MOST_THREADS], _current_frames()
    return [_standing(thread, frames[thread.ident]) for thread in threads if thread.ident in frames]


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


def _current_frames() -> dict[int, FrameType]:
    if sys.version_info[:2] != (3, 11):
        return sys._current_frames()
    # Python 3.11 can deadlock if it collects garbage inside this call. All of this runs as one step, with no bytecode
    # in between, so the job never sees the collector off and never has its own choice undone.
    plans = {True: (gc.disable, sys._current_frames, gc.enable), False: (int, sys._current_frames)}
    plan = chain.from_iterable(map(plans.__getitem__, map(operator.call, [gc.isenabled])))
    return cast(dict[int, FrameType], list(map(operator.call, plan))[1])
