"""What the recorder knows of PyTorch's internals, and all that differs between its versions."""

import functools
import hashlib
import inspect
import logging
import os
import re
import sys
import threading
import types
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import torch

from graphtrace.record import patches

DYNAMO = "torch._dynamo"
OUTPUT_CODE = "torch._inductor.output_code"
INDUCTOR_DEBUG = "torch._inductor.debug"
PROCESS_GROUPS = "torch.distributed.distributed_c10d"
# Called with the default process group when that is made, and with None when it is destroyed.
SET_DEFAULT_GROUP = "_update_default_pg"
# Keys of PyTorch's records.
COMPILE_START = "dynamo_start"
COMPILE_END = "compilation_metrics"

SCALER_UPDATE = "_amp_update_scale_"

CompileKey = tuple[int | None, ...]
_COMPILE_ID_PARTS = ("compiled_autograd_id", "frame_id", "frame_compile_id")

is_dynamo_compiling = torch.compiler.is_dynamo_compiling
trace_logger = logging.getLogger("torch.__trace")

_BACKWARD_CODE = re.compile(r"^# AOT ID: \['\d+_backward'\]", re.MULTILINE)


def trace_handler() -> Any:
    """The handler that owns the log file. From 2.13 there is none yet while `import torch` loads us."""
    internal = sys.modules.get("torch._logging._internal")
    if internal is None:
        return None
    # Not a subclass: draft_export's keeps only the records that it knows.
    kind = getattr(internal, "LazyTraceHandler", None)
    attached = [handler for handler in trace_logger.handlers if type(handler) is kind]
    # dictConfig and draft_export detach it. 2.8 keeps no other reference, and makes a new one on every set_logs().
    return attached[0] if attached else getattr(internal, "LOG_TRACE_HANDLER", None)


def has_open_file(handler: Any) -> bool:
    """From 2.13 a fork child drops its parent's file at its first record."""
    return handler.stream is not None and getattr(handler, "_pid", os.getpid()) == os.getpid()


def open_log(handler: Any, folder: str) -> tuple[Any, str | None]:
    """A new file's stream and path. A handler of our own makes it as PyTorch would, without PyTorch's lock."""
    opener = type(handler)(folder)
    opener.terminator = ""
    # Logging makes this thread known to `threading`.
    threading.current_thread().name = "graphtrace"
    try:
        opener.emit(logging.makeLogRecord({}))
        stream, opener.stream = opener.stream, None
        return stream, getattr(opener, "_stream_path", None)
    finally:
        opener.close()


def mark_file_as_open(handler: Any, path: str | None) -> None:
    if hasattr(handler, "_pid"):
        handler._pid, handler._stream_path = os.getpid(), path


def interned_names() -> list[dict[str, Any]]:
    """PyTorch logs each file name once, and then refers to it by number."""
    return [{"str": entry} for entry in list(torch._logging.structured.INTERN_TABLE.items())]


def is_distributed() -> bool:
    return bool(torch.distributed.is_available() and torch.distributed.is_initialized())


def rank_and_world_size() -> tuple[int, int] | None:
    # Another thread can destroy the group between these calls.
    with suppress(ValueError, RuntimeError):
        if is_distributed():
            return torch.distributed.get_rank(), torch.distributed.get_world_size()
    return None


def is_compile_worker() -> bool:
    return bool(sys.argv) and sys.argv[0].endswith(os.path.join("_inductor", "compile_worker", "__main__.py"))


def is_launcher() -> bool:
    """True of torchrun's agent and of tools that call it."""
    return "torch.distributed.run" in sys.modules or _main_module() == "torch.distributed.run"


def _main_module() -> str | None:
    return getattr(getattr(sys.modules.get("__main__"), "__spec__", None), "name", None)


def hide_from_dynamo(function: Callable[..., Any], *, callees: bool) -> None:
    """Dynamo otherwise compiles any frame that starts while it is active, which would change compile ids."""
    frames = torch._C._dynamo.eval_frame
    action = frames._FrameAction
    strategy = frames._FrameExecStrategy(action.SKIP, action.SKIP if callees else action.DEFAULT)
    frames.set_code_exec_strategy(function.__code__, strategy)


def forbid_inlining(function: Callable[..., Any]) -> None:
    """Dynamo breaks the graph at a call into Inductor, and must do so at our wrapper too."""
    vars(function)["_torchdynamo_disable"] = True


def kind_of_span(name: str) -> str | None:
    """By the labels that PyTorch gives its own work. None for a part of a compile, which the log has anyway."""
    if name.startswith("Optimizer.step#"):
        return "optimizer"
    if name.startswith("enumerate(DataLoader)#"):
        return "loader"
    return None if name.endswith(" (dynamo_timed)") else "span"


# Takes the operator's name, its arguments and keywords, and a function that runs it.
Interceptor = Callable[[str, tuple[Any, ...], dict[str, Any], Callable[[], Any]], Any]


def intercept(namespace: str, interceptors: Mapping[str, Interceptor]) -> Any:
    """Puts a kernel before every backend's, which so sees callers in C++ too. Returns the library that holds it.

    Tracing is done at earlier dispatch keys, so only real calls get this far, and those on the meta device.
    """
    library = torch.library.Library(namespace, "IMPL")
    patches.on_undo(library._destroy)
    later_keys = torch._C._dispatch_keyset_full_after(torch._C.DispatchKey.BackendSelect)

    def kernel_for(name: str, interceptor: Interceptor) -> Callable[..., Any]:
        redispatch = getattr(getattr(torch.ops, namespace), name).default._handle.redispatch_boxed

        def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
            return interceptor(name, args, kwargs, functools.partial(redispatch, keys & later_keys, *args, **kwargs))

        hide_from_dynamo(kernel, callees=True)
        return kernel

    for name, interceptor in interceptors.items():
        library.impl(name, kernel_for(name, interceptor), "BackendSelect", with_keyset=True)
    return library


def scriptable(wrapper: Any) -> Callable[..., Any]:
    """TorchScript reads the wrapped function's source, but looks its names up in the wrapper's globals."""
    copy = types.FunctionType(wrapper.__code__, wrapper.__wrapped__.__globals__, closure=wrapper.__closure__)
    return functools.update_wrapper(copy, wrapper.__wrapped__)


def check_graph_class(graph_class: type) -> None:
    """Tries once what the hooks then do on the job's threads, where they cannot catch an error."""
    # The wrapper passes on one argument, because that is quicker than passing on any.
    signature = inspect.signature(graph_class.__call__)
    if len(signature.parameters) != 2:
        raise TypeError(f"CompiledFxGraph.__call__ now takes {signature}")
    if not graph_class.__weakrefoffset__:
        raise TypeError("CompiledFxGraph no longer takes weak references")
    current_trace_id()


def current_trace_id() -> Any:
    """Only the compile that makes a graph knows its id, and only in its own thread."""
    return torch._guards.CompileContext.current_trace_id()


def current_tracer() -> Any:
    """Dynamo's tracer of the frame that this thread is compiling, or None. It holds the frame's values."""
    return getattr(getattr(sys.modules.get("torch._dynamo.symbolic_convert"), "tls", None), "current_tx", None)


def traced_code(tracer: Any) -> list[types.CodeType]:
    """That of the frame, then that of each function that was inlined."""
    context = getattr(getattr(tracer, "output", None), "tracing_context", None)
    return list(getattr(context, "traced_code", ()))


def traced_objects(tracer: Any) -> list[object]:
    """The frame's own values, then the objects that Dynamo met on its way."""
    return [*tracer.f_locals.values(), *getattr(tracer.output.side_effects, "keepalive", ())]


def before_any_break(code: types.CodeType) -> types.CodeType:
    """The function's own code, for that which Dynamo has made to go on after a break."""
    resumed = sys.modules["torch._dynamo.resume_execution"].ContinueExecutionCache.generated_code_metadata
    return before_any_break(resumed[code].code) if code in resumed else code


def compile_key(trace_id: Any) -> CompileKey:
    return tuple(getattr(trace_id.compile_id, part, None) for part in _COMPILE_ID_PARTS)


def logged_compile_key(envelope: Mapping[str, Any]) -> CompileKey:
    return tuple(map(envelope.get, _COMPILE_ID_PARTS))


def compiled_function(envelope: Mapping[str, Any]) -> dict[str, Any]:
    """From a compile's last record. Nothing if the frame is one of PyTorch's wrappers."""
    metrics = envelope[COMPILE_END]
    return function_fields(metrics.get("co_name"), str(metrics.get("co_filename")), metrics.get("co_firstlineno"))


def function_fields(function: str | None, filename: str, line: int | None) -> dict[str, Any]:
    if filename.startswith((os.path.join(os.path.dirname(torch.__file__), ""), "<eval_with_key>")):
        return {}
    return {"function": function, "filename": filename, "line": line}


def dumps_of(graph: Any) -> list[tuple[dict[str, Any], str]]:
    """The envelopes and texts that PyTorch logs for a graph that comes from its cache."""
    envelopes: dict[str, dict[str, Any]] = {
        "inductor_post_grad_graph_str": {"inductor_post_grad_graph": {}},
        "source_code": {"inductor_output_code": {"filename": f"{getattr(graph, 'cache_key', None)}.py"}},
    }
    return [(envelope, text) for name, envelope in envelopes.items() if (text := getattr(graph, name, None))]


def describe_compile(trace_id: Any) -> dict[str, Any]:
    compile_id = trace_id and trace_id.compile_id
    fields = {"compile_id": compile_id and str(compile_id), "attempt": trace_id and trace_id.attempt}
    # Compiled autograd's graphs pass for inference.
    return fields if getattr(compile_id, "compiled_autograd_id", None) is None else {**fields, "kind": "backward"}


def describe(graph: Any) -> dict[str, Any]:
    """The fields of the record of one of Inductor's graphs."""
    code = getattr(graph, "source_code", None)
    return {
        "kind": _direction(getattr(graph, "fx_kwargs", {}), code or ""),
        "cache_key": getattr(graph, "cache_key", None),
        "code_md5": md5(code) if code else None,
        "post_grad_md5": md5(text) if (text := getattr(graph, "inductor_post_grad_graph_str", None)) else None,
        "devices": sorted(getattr(graph, "device_types", ())),
    }


def _direction(flags: dict[str, Any], code: str) -> str:
    # Regional compiles flag their backward graphs as inference.
    if flags.get("is_backward") or _BACKWARD_CODE.search(code):
        return "backward"
    # A graph that was handed straight to Inductor has no flag, no id and no backward.
    return "inference" if flags.get("is_inference") or flags.get("graph_id", 0) is None else "forward"


def md5(text: str) -> str:
    """As in the `has_payload` of PyTorch's records."""
    return hashlib.md5(text.encode("utf-8", "replace"), usedforsecurity=False).hexdigest()
