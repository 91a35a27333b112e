"""What Dynamo still knows of the graphs that it compiled while the recorder was off."""

import functools
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import BuiltinMethodType, CodeType, FunctionType, MethodType
from typing import Any

import torch

from graphtrace.record import backend_compat, compat

_GRAPH_GLOBAL = "__compiled_fn"
_BACKWARD = "compiled_bw"
# The wrappers between Dynamo and a graph are of these packages' classes. Under DDP they are modules too.
_WRAPPERS = ("torch._functorch.", "torch._inductor.output_code")
_WRAPPING_MODULES = ("torch._dynamo.", "torch.fx.")
_MOST_OBJECTS = 5000


@dataclass
class CompiledFrame:
    """It keeps graphs alive, so it is not to be kept."""

    code: CodeType  # the user's
    compile_id: str | None
    backend: str
    wrapped: str | None  # the class of the module, where the frame is the one that PyTorch puts round its own
    # The global through which Dynamo's code calls what the backend made.
    scope: dict[str, Any]
    name: str
    graphs: list[Any] = field(default_factory=list)  # Inductor's, and those that the recorder has wrapped
    backward_holders: list[Any] = field(default_factory=list)  # AOTAutograd's objects with a compiled backward

    @property
    def facts(self) -> dict[str, Any]:
        code = self.code
        function = compat.function_fields(code.co_name, code.co_filename, code.co_firstlineno)
        return {**(function or {"function": self.wrapped}), "earlier": self.compile_id}


def compiled_frames(graph_classes: tuple[type, ...]) -> list[CompiledFrame]:
    utils = sys.modules.get("torch._dynamo.utils")
    if utils is None:
        return []
    frames = []
    for reference in list(utils.CleanupManager.instance.refs.values()):
        made = reference()
        code = utils.orig_code_map.get(made)
        for hook in utils.CleanupManager.instance.get(made, ()) if code else ():
            if hook.name.startswith(_GRAPH_GLOBAL) and hook.name in hook.scope:
                frames.append(CompiledFrame(code, *_cache_entry_facts(code, made), hook.scope, hook.name))
                _find_graphs(frames[-1], graph_classes)
    return frames


def _cache_entry_facts(code: CodeType, made: CodeType) -> tuple[str | None, str, str | None]:
    entries = torch._C._dynamo.eval_frame._debug_get_cache_entry_list(code)
    entry = next((entry for entry in entries if entry.code is made), None)
    compile_id, backend = getattr(entry, "compile_id", None), getattr(entry, "backend", None)
    name = backend_compat.backend_name(backend) if backend else "unknown"
    return compile_id and str(compile_id), name, _wrapped_module(entry)


def _wrapped_module(entry: Any) -> str | None:
    """From the guard on it. torch 2.8 does not tell."""
    root = getattr(getattr(entry, "guard_manager", None), "root", None)
    for guard in root.get_child_managers() if root else ():
        if guard.get_source() == "L['fn']" and hasattr(guard, "get_type_of_guarded_value"):
            kind = guard.get_type_of_guarded_value()
            return kind.__name__ if isinstance(kind, type) and issubclass(kind, torch.nn.Module) else None
    return None


def _find_graphs(frame: CompiledFrame, graph_classes: tuple[type, ...]) -> None:
    waiting = [frame.scope[frame.name]]
    seen: dict[int, object] = {}
    while waiting and len(seen) < _MOST_OBJECTS:
        found = waiting.pop()
        if id(found) in seen:
            continue
        seen[id(found)] = found
        if issubclass(type(found), graph_classes):
            frame.graphs.append(found)
        elif _is_wrapper(found):
            attributes = getattr(found, "__dict__", {})
            waiting += attributes.values()
            if attributes.get(_BACKWARD) is not None:
                frame.backward_holders.append(found)
        else:
            waiting += _held_by(found)


def _is_wrapper(found: object) -> bool:
    """Goes by types alone, so that no code of the job runs."""
    kind: Any = type(found)
    if issubclass(kind, type):
        return kind is type(torch.autograd.Function)
    return str(kind.__module__).startswith(_WRAPPING_MODULES if issubclass(kind, torch.nn.Module) else _WRAPPERS)


def _held_by(found: Any) -> Iterator[object]:
    kind = type(found)
    if kind is FunctionType:
        yield from _closure_of(found)
        # AOTAutograd generates some of its wrappers, and those keep what they call in globals of their own.
        if "__spec__" not in found.__globals__:
            yield from (found.__globals__.get(name) for name in found.__code__.co_names)
    elif kind in (MethodType, staticmethod):
        yield from (found.__func__, getattr(found, "__self__", None))
    elif kind is BuiltinMethodType:
        yield found.__self__
    elif kind is functools.partial:
        yield from (found.func, *found.args, *found.keywords.values())
    elif kind is dict:
        yield from (each for each in found.values() if issubclass(type(each), torch.nn.Module))


def _closure_of(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:
            continue
