"""The patches to PyTorch."""

import functools
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

from graphtrace import schema
from graphtrace.record import compat
from graphtrace.record.recorder import Recorder
from graphtrace.record.ring import SLOTS, thread_id


def patch_graphs(output_code: ModuleType, recorder: Recorder) -> None:
    graph_class = output_code.CompiledFxGraph
    compat.check_call_signature(graph_class.__call__)
    call = recording_call(graph_class.__call__, recorder)
    post_compile = _registering(graph_class.post_compile, recorder)
    for function in (call, post_compile):
        compat.hide_from_dynamo(function, callees=False)
    compat.hide_from_dynamo(thread_id, callees=True)
    compat.forbid_inlining(call)
    graph_class.__call__, graph_class.post_compile = call, post_compile


def patch_process_groups(process_groups: ModuleType, recorder: Recorder) -> None:
    """A group can come and go between two drains. If PyTorch renames this function, the drain still looks."""
    if original := getattr(process_groups, compat.SET_DEFAULT_GROUP, None):

        @functools.wraps(original)
        def set_default_group(*args: Any, **kwargs: Any) -> Any:
            result = original(*args, **kwargs)
            recorder.look_around()
            return result

        setattr(process_groups, compat.SET_DEFAULT_GROUP, set_default_group)


def _registering(original: Callable[..., Any], recorder: Recorder) -> Callable[..., Any]:
    @functools.wraps(original)
    def post_compile(self: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(self, *args, **kwargs)
        recorder.register(self, compiling=True)
        return result

    return post_compile


def recording_call(original: Callable[[Any, Any], Any], recorder: Recorder) -> Callable[[Any, Any], Any]:
    """The hot path. It is one function because each further Python call would add a tenth to its cost."""
    find_route = recorder.routes.get
    store = schema.JOURNAL_SLOT.pack_into
    slot_size = schema.JOURNAL_SLOT.size
    clock = time.monotonic_ns

    @functools.wraps(original)  # noqa: RET503
    def call(self: Any, inputs: Any) -> Any:
        route = find_route(id(self)) or recorder.register(self, compiling=False)
        if route is None:
            return original(self, inputs)
        ring, tag = route
        try:
            thread = ring.threads.id
        except AttributeError:
            thread = ring.threads.id = thread_id()
        # Runs once. After next(), Python could switch threads or raise KeyboardInterrupt with the ticket not stored.
        for ticket, start in ring.tickets:
            index = ticket % SLOTS
            try:
                store(ring.slots, index * slot_size, 0, start, tag, thread, ticket)
                result = original(self, inputs)
                end = clock()
            except BaseException:
                recorder.end_execution(ring, (-clock(), start, tag, thread, ticket))
                raise
            if ring.low <= ticket < ring.high:
                ring.ends[index] = end
            else:
                recorder.end_execution(ring, (end, start, tag, thread, ticket))
            return result

    return call
