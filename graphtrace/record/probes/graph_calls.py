"""Calls of Inductor's graphs, and the rank that makes them."""

import functools
import operator
import time
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

from graphtrace.record import compat, patches
from graphtrace.record.recorder import Recorder
from graphtrace.record.ring import SLOTS

_NO_ROUTE: Any = (SimpleNamespace(tickets=()), 0)


def patch_graphs(output_code: ModuleType, recorder: Recorder) -> None:
    graph_class = output_code.CompiledFxGraph
    compat.check_graph_class(graph_class)
    call = recording_call(graph_class.__call__, recorder)
    post_compile = _registering(graph_class.post_compile, recorder)
    for function in (call, post_compile):
        compat.hide_from_dynamo(function, callees=False)
    compat.forbid_inlining(call)
    patches.replace(graph_class, "__call__", call)
    patches.replace(graph_class, "post_compile", post_compile)


def patch_process_groups(process_groups: ModuleType, recorder: Recorder) -> None:
    """A group can come and go between two drains. If PyTorch renames this function, the drain still looks."""
    if original := getattr(process_groups, compat.SET_DEFAULT_GROUP, None):

        @functools.wraps(original)
        def set_default_group(*args: Any, **kwargs: Any) -> Any:
            result = original(*args, **kwargs)
            recorder.look_around()
            return result

        patches.replace(process_groups, compat.SET_DEFAULT_GROUP, set_default_group)


def _registering(original: Callable[..., Any], recorder: Recorder) -> Callable[..., Any]:
    @functools.wraps(original)
    def post_compile(self: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(self, *args, **kwargs)
        recorder.register(self)
        return result

    return post_compile


def recording_call(original: Callable[[Any, Any], Any], recorder: Recorder) -> Callable[[Any, Any], Any]:
    """The hot path. Between two graphs the processor's caches go cold, so every bytecode here shows in the cost."""
    routes = recorder.routes
    clock = time.monotonic_ns
    negated_clock = map(operator.neg, iter(clock, None))
    last_slot = SLOTS - 1

    @functools.wraps(original)
    def call(self: Any, inputs: Any) -> Any:
        # A signal handler runs only at a call. There is none in this `try`, which so cannot catch its exception.
        key = id(self)
        try:
            ring, source = routes[key].route
        except (KeyError, AttributeError):
            ring, source = recorder.route(self) or _NO_ROUTE
        # Runs once. These loops stand in for calls, so that nothing comes between a time and its stores.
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
                for end in negated_clock:  # noqa: B007
                    break
                raise
            finally:
                if ring.low <= ticket and ticket < ring.high and start < ring.tick_ns:
                    ring.ends[index] = end
                else:
                    if ring.holders[index] == ticket:
                        ring.ends[index] = end
                    if ticket < ring.low:
                        ring.late.append((end, start, source, ticket))
                    recorder.catch_up(ring, ticket)
            return result
        return original(self, inputs)

    return call
