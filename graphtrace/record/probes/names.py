"""What torch.compile was given: the function behind each frame, and the wrappers that were never called."""

import functools
import sys
import time
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from graphtrace import schema
from graphtrace.record import callables, compat, frame_compat, patches, places
from graphtrace.record.imports import when_imported
from graphtrace.record.libraries import library_folders
from graphtrace.record.probes.base import RecorderProbe
from graphtrace.record.recording import Recording

_MOST_WRAPPERS = 1000


class _FirstCall:
    """Dynamo runs a wrapper's hooks at each of its calls. This one takes itself off at the first."""

    def __init__(self, context: Any) -> None:
        self.has_come = False
        self._context = weakref.ref(context)

    def __call__(self) -> Callable[[], object]:
        self.has_come = True
        if context := self._context():
            context.enter_exit_hooks = [hook for hook in context.enter_exit_hooks if hook is not self]
        return tuple


@dataclass
class _Wrapper:
    target: callables.Target
    first_call: _FirstCall
    record: dict[str, Any]
    # A function that took its own name can run only through the wrapper, and so has not run at all.
    is_still_reachable: Callable[[], bool]


class Names(RecorderProbe):
    name = "names"
    subject = "the functions behind wrappers"

    def install(self) -> None:
        self._wrappers: list[_Wrapper] = []
        self._traced: set[tuple[str, int | None]] = set()  # the file and first line of each function
        self._has_told_of_any = False
        self._described: set[compat.CompileKey] = set()
        self._libraries_logged: tuple[int, int, tuple[str, ...]] | None = None
        patches.replace(self._recorder, "notice_record", self._notice_record)
        places.set_libraries(library_folders())
        for own in (Names._notice_wrapper, _FirstCall.__call__):
            compat.hide_from_dynamo(own, callees=True)
        when_imported({frame_compat.EVAL_FRAME: [lambda module: self._on_the_worker(partial(self._patch, module))]})

    def finish(self, recording: Recording) -> None:
        wrappers = self._wrappers
        used = self._traced | {each.target.source_line[:2] for each in wrappers if each.first_call.has_come}
        unused = {each.target: each for each in wrappers if each.target.source_line[:2] not in used}
        records = [wrapper.record for wrapper in unused.values() if wrapper.is_still_reachable()]
        if records or self._has_told_of_any:
            self._has_told_of_any = True
            recording.log.add_here(schema.UNCALLED, {"wrappers": records})
            for block in recording.log.copies:
                own = [record for record in records if record["time_ns"] >= block.process["monotonic_ns"]]
                block.add_here(schema.UNCALLED, {"wrappers": own})

    def restart_in_child(self) -> None:
        self._wrappers = []

    def _patch(self, module: ModuleType) -> None:
        original = module.OptimizeContext.__call__

        @functools.wraps(original)
        def wrap(context: Any, fn: Any) -> Any:
            wrapper = original(context, fn)
            self._notice_wrapper(context, fn)
            return wrapper

        compat.hide_from_dynamo(wrap, callees=False)
        patches.replace(module.OptimizeContext, "__call__", wrap)

    def _notice_wrapper(self, context: Any, given: Any) -> None:
        if not self.is_on or len(self._wrappers) >= _MOST_WRAPPERS or compat.current_trace_id() is not None:
            return
        caller = frame_compat.caller_of_compile(sys._getframe())
        # Libraries compile helpers that a job may well have no use for.
        if caller and (callables.is_module(given) or places.is_users(caller)):
            self._on_the_worker(partial(self._add_wrapper, context, given, caller))

    def _add_wrapper(self, context: Any, given: Any, caller: FrameType) -> None:
        user = places.users_frame(caller)
        if (target := callables.target_of(given)) is None or target.code is None or getattr(context, "export", False):
            return
        first_call = next((hook for hook in context.enter_exit_hooks if isinstance(hook, _FirstCall)), None)
        if first_call is None:
            first_call = _FirstCall(context)
            context.enter_exit_hooks = [*context.enter_exit_hooks, first_call]
        record = {
            "function": target.source_line,
            "is_module": callables.is_module(given),
            "location": user and places.source_line(user, user.f_lineno),
            "time_ns": time.monotonic_ns(),
        }
        self._wrappers.append(_Wrapper(target, first_call, record, _reachability(given)))

    def _notice_record(self, envelope: Mapping[str, Any]) -> None:
        if not self.is_on:
            return
        if compat.COMPILE_START in envelope or compat.COMPILE_END in envelope:
            self._on_the_worker(partial(self._describe_frame, envelope, sys._getframe()))
        elif frame_compat.TRACED_GRAPH in envelope and self._wrappers:
            self._on_the_worker(partial(self._note_traced, compat.current_tracer()))

    def _note_traced(self, tracer: Any) -> None:
        """A wrapper that is called from compiled code is traced through, and runs no hooks."""
        self._traced.update(map(_place, compat.traced_code(tracer)))

    def _describe_frame(self, envelope: Mapping[str, Any], innermost: FrameType) -> None:
        """At a compile's start or, since one that the recompile limit refuses has none, at its end."""
        key, recording = compat.logged_compile_key(envelope), self._recorder.lifecycle.recording
        if compat.COMPILE_START in envelope:
            self._described.add(key)
        elif key in self._described:
            self._described.remove(key)
            return
        if recording is None or (compiling := frame_compat.frame_being_compiled(innermost)) is None:
            return
        self._log_libraries(recording)
        compile_id, code, values = compiling
        instance = callables.first_argument(code, values)
        inner = callables.wrapped_by(code, values, instance)
        target = None if inner is None else callables.target_of(inner, instance)
        self._traced.add(_place(target.code if target and target.code else code))
        if target and compat.COMPILE_START in envelope:
            self._recorder.name_after(key, target.source_line)
        facts = {"wraps": target.source_line} if target else {"class": callables.class_of_method(code, instance)}
        recording.log.add(schema.FRAME, {"compile_id": compile_id, **facts})
        recording.flush()

    def _log_libraries(self, recording: Recording) -> None:
        folders = library_folders()
        places.set_libraries(folders)
        if folders and self._libraries_logged != (now := (id(recording), recording.logs_replaced, folders)):
            self._libraries_logged = now
            recording.log.add(schema.LIBRARIES, {"folders": folders})


def _place(code: CodeType) -> tuple[str, int]:
    return code.co_filename, code.co_firstlineno


def _reachability(given: Any) -> Callable[[], bool]:
    """Whether the job can still call it without the wrapper. Holds on to no model."""
    if type(given) is FunctionType:
        function = weakref.ref(given)
        return lambda: (own := function()) is not None and own.__globals__.get(own.__name__) is own
    if type(given) is MethodType and type(given.__self__).__weakrefoffset__:
        instance, name = weakref.ref(given.__self__), getattr(given.__func__, "__name__", "_")
        # `model.forward = torch.compile(model.forward)` and `model.compile()` leave no such way.
        return lambda: (
            (own := instance()) is not None and not name.startswith("_") and name not in getattr(own, "__dict__", ())
        )
    is_module = callables.is_module(given)
    return lambda: is_module
