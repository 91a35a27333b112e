"""The patches to PyTorch."""

import functools
import time
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

from graphtrace.record import compat
from graphtrace.record.recorder import Recorder
from graphtrace.record.ring import SLOTS

_NO_ROUTE: Any = (SimpleNamespace(tickets=()), 0)


def patch_graphs(output_code: ModuleType, recorder: Recorder) -> None:
    graph_class = output_code.CompiledFxGraph
    compat.check_call_signature(graph_class.__call__)
    call = _recording_call(graph_class.__call__, recorder)
    post_compile = _registering(graph_class.post_compile, recorder)
    for function in (call, post_compile):
        compat.hide_from_dynamo(function, callees=False)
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
        recorder.register(self)
        return result

    return post_compile


def _recording_call(original: Callable[[Any, Any], Any], recorder: Recorder) -> Callable[[Any, Any], Any]:
    """The hot path. Between two graphs the processor's caches go cold, so every bytecode here shows in the cost."""
    routes = recorder.routes
    clock = time.monotonic_ns
    last_slot = SLOTS - 1

    @functools.wraps(original)
    def call(self: Any, inputs: Any) -> Any:
        try:
            ring, source = routes[id(self)].route
        except (KeyError, AttributeError):
            ring, source = recorder.route(self) or _NO_ROUTE
        # Runs once. With no call before the last store, Python cannot switch threads or raise in between.
        for ticket, start in ring.tickets:
            index = ticket & last_slot
            ring.ends[index] = 0
            ring.starts[index] = start
            ring.sources[index] = source
            ring.holders[index] = ticket
            try:
                result = original(self, inputs)
                end = clock()
            except BaseException:
                recorder.end_execution(ring, (-clock(), start, source, ticket))
                raise
            if ring.low <= ticket and ticket < ring.high:
                ring.ends[index] = end
            else:
                recorder.end_execution(ring, (end, start, source, ticket))
            return result
        return original(self, inputs)

    return call
