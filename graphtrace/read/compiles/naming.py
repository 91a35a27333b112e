"""Finding the user's function behind a frame that Dynamo or PyTorch made."""

import re
from collections.abc import Mapping

from graphtrace.ir.source_comments import source_comments
from graphtrace.model import Compile, Dump, Frame
from graphtrace.read.compiles.frames import innermost_user_frame, original_function
from graphtrace.read.values import as_int, as_text

COMPILED_AUTOGRAD = "compiled autograd"
_WRAPPED_TYPE = re.compile(r"source=L\['fn'\], .*? type=<class '[^']*?(\w+)'>")
_PLAIN_CALLABLES = ("function", "method", "partial", "builtin_function_or_method")


def name_compile(compile: Compile, earlier: list[Compile]) -> None:
    metrics, compile_id = compile.metrics, compile.compile_id
    frame = compile.stack[-1] if compile.stack else None
    if name := as_text(metrics.get("co_name")):
        frame = Frame(as_text(metrics.get("co_filename")) or "", as_int(metrics.get("co_firstlineno")), name)
    if compile_id.compiled_autograd_id is not None and (frame is None or frame.filename.startswith("<eval_with_key>")):
        frame = _caller_of_backward(compile)
    elif frame and frame.function == "inner" and frame.filename.endswith("external_utils.py"):
        frame = _wrapped_callable(compile) or frame
    if frame:
        compile.function, compile.resumed_at = original_function(frame.function) if frame.function else (None, None)
        compile.filename, compile.line = frame.filename or None, frame.line
        if compile.resumed_at or compile_id.compiled_autograd_id is not None:
            compile.line = _first_line(compile, earlier)
    elif twin := next((c for c in reversed(earlier) if c.compile_id.frame_id == compile_id.frame_id), None):
        # A compile that the recompile limit refuses has only its frame's number.
        compile.function, compile.filename, compile.line = twin.function, twin.filename, twin.line
        compile.resumed_at, compile.stack = twin.resumed_at, twin.stack


def first_user_line(dumps: Mapping[str, Dump]) -> Frame | None:
    """Where the first op comes from, by the comments in a printed graph."""
    for kind in ("dynamo_graph", "pre_grad_graph", "aot_graph", "post_grad_graph"):
        for comment in source_comments(dumps[kind].text if kind in dumps else ""):
            frame = Frame(comment.filename, comment.line, original_function(comment.function)[0])
            if not frame.in_torch:
                return frame
    return None


def _caller_of_backward(compile: Compile) -> Frame:
    caller = innermost_user_frame(compile.stack) or Frame("", None)
    is_function = caller.function and caller.function != "<module>" and not caller.in_torch
    name = original_function(caller.function or "")[0] if is_function else COMPILED_AUTOGRAD
    return Frame(caller.filename, caller.line, name)


def _wrapped_callable(compile: Compile) -> Frame | None:
    """torch.compile puts a frame called `inner` round PyTorch's own modules, partials and `@torch.no_grad()`."""
    wrapped = _WRAPPED_TYPE.search(compile.dumps["guards"].text) if "guards" in compile.dumps else None
    if wrapped and wrapped[1] not in _PLAIN_CALLABLES:
        return Frame("", None, wrapped[1])
    return first_user_line(compile.dumps)


def _first_line(compile: Compile, earlier: list[Compile]) -> int | None:
    """Of the function, for a frame that starts in the middle of it."""
    same = (other for other in earlier if (other.function, other.filename) == (compile.function, compile.filename))
    starts = (other.line for other in same if other.line is not None and other.line <= (compile.line or 0))
    return max(starts, default=compile.line)
