"""Calls of the graphs of any backend but Inductor.

A backend can pass its graph on to AOTAutograd or Inductor. Only what the innermost compiler returns is recorded.
"""

import functools
import inspect
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any

import torch

from graphtrace import schema
from graphtrace.record import backend_compat, compat, patches, places
from graphtrace.record.earlier_graphs import CompiledFrame
from graphtrace.record.graphs import BackendGraph, KnownGraph
from graphtrace.record.imports import when_imported
from graphtrace.record.probes.base import RecorderProbe
from graphtrace.record.probes.graph_calls import recording_call

Function = Callable[..., Any]


class _ThisThread(threading.local):
    backend: str | None = None  # the one that is compiling, if its graphs are ours to record
    compiled = 0  # rises with each graph that any compiler has taken on


@dataclass
class _AotPass:
    backend: str
    forward: str | None = None  # the name of its forward graph


class _AsModule(torch.nn.Module):  # type: ignore[misc]
    """Dynamo sees more frames around a module than around a function. This one runs no hooks of its own."""

    def __init__(self, forward: Function) -> None:
        super().__init__()
        self.forward = forward

    def __call__(self, *args: Any) -> Any:
        return self.forward(*args)


class OtherBackends(RecorderProbe):
    name = "backends"
    subject = "the graphs of backends other than Inductor"

    _thread = _ThisThread()

    def install(self) -> None:
        self._record = recording_call(_run, self._recorder)
        patches.replace(self._recorder, "notice_compile", self._notice_compile)
        patches.replace(self._recorder, "notice_earlier", self._wrap_earlier)
        # They run with Dynamo on or off, as the job has it, and must leave it so for the job's code.
        for passing_on in (_run, self._record, OtherBackends._compile, OtherBackends._compile_for_aot):
            compat.hide_from_dynamo(passing_on, callees=False)
        for own in (OtherBackends._recorded, OtherBackends._notice_compile, OtherBackends._with_our_compilers):
            compat.hide_from_dynamo(own, callees=True)
        by_module = {
            backend_compat.BACKEND_CALLER: self._patch_backend_caller,
            backend_compat.OUTPUT_GRAPH: self._patch_overrides,
            backend_compat.AOT_AUTOGRAD: self._patch_aot_autograd,
        }
        when_imported({module: [partial(self._patch_with, patch)] for module, patch in by_module.items()})

    def _patch_with(self, patch: Callable[[ModuleType], None], module: ModuleType) -> None:
        self._on_the_worker(partial(patch, module))

    def _patch_backend_caller(self, module: ModuleType) -> None:
        """Dynamo calls a backend through this class, and DDPOptimizer does so for each of its parts."""
        original = module.WrapBackendDebug.__call__

        @functools.wraps(original)
        def call_backend(caller: Any, /, *args: Any, **kwargs: Any) -> Any:
            return self._compile(caller, partial(original, caller), *args, **kwargs)

        compat.hide_from_dynamo(call_backend, callees=False)
        patches.replace(module.WrapBackendDebug, "__call__", call_backend)

    def _patch_overrides(self, module: ModuleType) -> None:
        """From 2.13 a setting can give single graphs another backend."""
        if original := getattr(module, backend_compat.BACKEND_OVERRIDE, None):

            def override(*args: Any, **kwargs: Any) -> Any:
                backend = original(*args, **kwargs)
                return backend and functools.wraps(backend, updated=())(partial(self._compile, backend, backend))

            patches.replace(module, backend_compat.BACKEND_OVERRIDE, override)

    def _patch_aot_autograd(self, module: ModuleType) -> None:
        original = module.aot_module_simplified
        signature = inspect.signature(original)
        if missing := set(backend_compat.AOT_COMPILERS.values()) - set(signature.parameters):
            raise TypeError(f"aot_module_simplified no longer takes {min(missing)}")

        @functools.wraps(original)
        def aot_module_simplified(*args: Any, **kwargs: Any) -> Any:
            args, kwargs = self._with_our_compilers(signature, args, kwargs)
            return original(*args, **kwargs)

        compat.hide_from_dynamo(aot_module_simplified, callees=False)
        patches.replace(module, "aot_module_simplified", aot_module_simplified)
        if module.aot_module_simplified is aot_module_simplified:
            _replace_in_importers(original, aot_module_simplified)
            patches.on_undo(partial(_replace_in_importers, aot_module_simplified, original))

    def _wrap_earlier(self, frame: CompiledFrame) -> None:
        """Nothing of ours is in the way of such a graph, so the names by which it is called are turned."""
        if frame.graphs or frame.backend == schema.INDUCTOR:
            return
        facts = {"backend": frame.backend, "kind": "forward" if frame.backward_holders else "unknown"}
        graph = BackendGraph(frame.scope[frame.name], facts)
        patches.replace(frame.scope, frame.name, self._calling(graph))
        frame.graphs.append(graph)
        wrappers: dict[int, Function] = {}
        for holder in frame.backward_holders:
            if id(backward := holder.compiled_bw) not in wrappers:
                frame.graphs.append(BackendGraph(backward, {**facts, "kind": "backward"}))
                wrappers[id(backward)] = self._calling(frame.graphs[-1])
            patches.replace(holder, "compiled_bw", wrappers[id(backward)])

    def _compile(self, backend: Any, compiler: Function, /, gm: Any, *args: Any, **kwargs: Any) -> Any:
        thread, name = self._thread, backend_compat.backend_name(backend)
        is_ours = self.is_on and name != schema.INDUCTOR and backend_compat.is_compiling_for_the_job()
        outer, before = thread.backend, thread.compiled
        try:
            thread.backend = name if is_ours else None
            compiled = compiler(gm, *args, **kwargs)
        finally:
            thread.backend = outer
        if not is_ours or thread.compiled != before or not callable(compiled):
            return compiled
        facts = {"backend": name, "kind": "unknown"}
        self._on_the_worker(lambda: facts.update(kind=backend_compat.kind_of_dynamo_graph(gm)))
        if not self.is_on:
            return compiled
        compiled = backend_compat.as_dynamo_runs_it(compiled, gm)
        recorded, _ = self._recorded(compiled, facts)
        return _AsModule(recorded) if isinstance(compiled, torch.nn.Module) else recorded

    def _with_our_compilers(self, signature: inspect.Signature, args: Any, kwargs: Any) -> tuple[Any, Any]:
        call = signature.bind(*args, **kwargs)
        forward = call.arguments[backend_compat.AOT_COMPILERS["forward"]]
        if backend_compat.is_inductors(forward):
            self._notice_compile()
        elif self._thread.backend and not backend_compat.caches_any_aot_result():
            aot = _AotPass(self._thread.backend)
            for kind, parameter in backend_compat.AOT_COMPILERS.items():
                compiler = call.arguments.get(parameter) or forward
                call.arguments[parameter] = partial(self._compile_for_aot, aot, kind, compiler)
            return call.args, call.kwargs
        return args, kwargs

    def _compile_for_aot(self, aot: _AotPass, kind: str, compiler: Function, *args: Any, **kwargs: Any) -> Any:
        before = self._thread.compiled
        compiled = compiler(*args, **kwargs)
        if not self.is_on or self._thread.compiled != before or not callable(compiled):
            return compiled
        facts = {"backend": aot.backend, "kind": kind, "aot": True, "forward": aot.forward}
        recorded, graph = self._recorded(compiled, facts)
        if kind == "forward":
            aot.forward = graph.name
        return recorded

    def _recorded(self, compiled: Function, facts: dict[str, Any]) -> tuple[Function, KnownGraph]:
        graph = BackendGraph(compiled, facts)
        graph.known = self._recorder.register(graph)
        return self._calling(graph), graph.known

    def _calling(self, graph: BackendGraph) -> Function:
        compiled, record = graph.compiled, self._record

        # Not with functools.wraps: Dynamo would follow the attributes that it copies, and call past this function.
        def call_graph(*args: Any) -> Any:
            return compiled(*args) if graph.has_given_way else record(graph, args)

        compat.hide_from_dynamo(call_graph, callees=False)
        vars(call_graph)["_boxed_call"] = getattr(compiled, "_boxed_call", False)
        return call_graph

    def _notice_compile(self) -> KnownGraph | None:
        """Returns the graph, if any, whose backend has put this compile off until now, when the graph is to run."""
        self._thread.compiled += 1
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()) if places.is_ours(frame))
        frame = next((frame for frame in frames if frame.f_code.co_name == "call_graph"), None)
        if frame is None or backend_compat.is_compiling_other_code():
            return None
        graph: BackendGraph = frame.f_locals["graph"]
        if not graph.has_given_way and graph.known and (recording := self._recorder.started_recording()):
            graph.has_given_way = True
            site = {"kind": "span", "name": schema.LATE_COMPILE, "instead_of": graph.known.name}
            self._recorder.add_site(recording, graph.known, site)
        return graph.known


def _replace_in_importers(old: Function, new: Function) -> None:
    """They take the function by name, before or after it is patched."""
    for importer in filter(None, map(sys.modules.get, backend_compat.AOT_IMPORTERS)):
        if vars(importer).get("aot_module_simplified") is old:
            vars(importer)["aot_module_simplified"] = new


def _run(graph: BackendGraph, args: tuple[Any, ...]) -> Any:
    return graph.compiled(*args)
