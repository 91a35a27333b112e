"""What the recorder knows of PyTorch's internals, and all that differs between its versions."""

import hashlib
import inspect
import logging
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch

DYNAMO = "torch._dynamo"
OUTPUT_CODE = "torch._inductor.output_code"
INDUCTOR_DEBUG = "torch._inductor.debug"
PROCESS_GROUPS = "torch.distributed.distributed_c10d"
# Called with the default process group when that is made, and with None when it is destroyed.
SET_DEFAULT_GROUP = "_update_default_pg"

trace_logger = logging.getLogger("torch.__trace")

_BACKWARD_CODE = re.compile(r"^# AOT ID: \['\d+_backward'\]", re.MULTILINE)


def trace_handler() -> Any:
    """The handler that owns the log file. From 2.13 there is none yet while `import torch` loads us."""
    internal = sys.modules.get("torch._logging._internal")
    if internal is None:
        return None
    # Not a subclass: draft_export's keeps only the records that it knows.
    attached = (handler for handler in trace_logger.handlers if type(handler) is internal.LazyTraceHandler)
    # dictConfig and draft_export detach it. 2.8 keeps no other reference, and makes a new one on every set_logs().
    return next(attached, getattr(internal, "LOG_TRACE_HANDLER", None))


def has_open_file(handler: Any) -> bool:
    """From 2.13 a fork child drops its parent's file at its first record."""
    return handler.stream is not None and getattr(handler, "_pid", os.getpid()) == os.getpid()


def give_file(handler: Any, descriptor: int) -> None:
    handler.stream = os.fdopen(descriptor, "w")
    if hasattr(handler, "_pid"):
        handler._pid = os.getpid()


def rank_and_world_size() -> tuple[int, int] | None:
    distributed = torch.distributed
    # Another thread can destroy the group between these calls.
    with suppress(ValueError, RuntimeError):
        if distributed.is_available() and distributed.is_initialized():
            return distributed.get_rank(), distributed.get_world_size()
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


def is_being_compiled() -> bool:
    """Unlike PyTorch's own function, this one is ours to hide from Dynamo."""
    return torch.compiler.is_dynamo_compiling()  # type: ignore[no-any-return]


def check_call_signature(call: Callable[..., Any]) -> None:
    """The wrapper passes on one argument, because that is quicker than passing on any."""
    signature = inspect.signature(call)
    if len(signature.parameters) != 2:
        raise TypeError(f"CompiledFxGraph.__call__ now takes {signature}")


def describe(graph: Any, *, compiling: bool) -> dict[str, Any]:
    """The fields of a graph's record that come from PyTorch. Only the compile that makes a graph knows its id."""
    trace_id = torch._guards.CompileContext.current_trace_id() if compiling else None
    compile_id = trace_id and trace_id.compile_id
    code = getattr(graph, "source_code", None)
    return {
        "compile_id": compile_id and str(compile_id),
        "attempt": trace_id and trace_id.attempt,
        "kind": _direction(getattr(graph, "fx_kwargs", {}), compile_id, code or ""),
        "cache_key": getattr(graph, "cache_key", None),
        "code_md5": md5(code) if code else None,
        "post_grad_md5": md5(text) if (text := getattr(graph, "inductor_post_grad_graph_str", None)) else None,
        "devices": sorted(getattr(graph, "device_types", ())),
    }


def _direction(flags: dict[str, Any], compile_id: Any, code: str) -> str:
    # Compiled autograd and regional compiles flag their backward graphs as inference.
    compiled_autograd = getattr(compile_id, "compiled_autograd_id", None) is not None
    if flags.get("is_backward") or compiled_autograd or _BACKWARD_CODE.search(code):
        return "backward"
    # A graph that was handed straight to Inductor has no flag, no id and no backward.
    return "inference" if flags.get("is_inference") or flags.get("graph_id", 0) is None else "forward"


def md5(text: str) -> str:
    """As in the `has_payload` of PyTorch's records."""
    return hashlib.md5(text.encode("utf-8", "replace"), usedforsecurity=False).hexdigest()
