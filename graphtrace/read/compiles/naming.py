"""Finding the user's function behind a frame that Dynamo or PyTorch made."""

import re
from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Mapping

from graphtrace.ir.source_comments import source_comments
from graphtrace.model import Compile, CompileId, Dump, Frame
from graphtrace.read.compiles.frames import innermost_user_frame, original_function
from graphtrace.read.log.segment import Item
from graphtrace.read.values import as_int, as_text

COMPILED_AUTOGRAD = "compiled autograd"
_WRAPPED_TYPE = re.compile(r"source=L\['fn'\], .*? type=<class '[^']*?(\w+)'>")
_PLAIN_CALLABLES = ("function", "method", "partial", "builtin_function_or_method")


class EarlierCompiles:
    """Those of a rank so far, for what a compile does not say of itself."""

    def __init__(self) -> None:
        self.latest_by_id: dict[CompileId, Compile] = {}
        self.latest_by_frame: dict[int | None, Compile] = {}
        self._first_lines: dict[tuple[str | None, str | None], list[int]] = defaultdict(list)  # each sorted

    def add(self, compile: Compile) -> None:
        self.latest_by_id[compile.compile_id] = self.latest_by_frame[compile.compile_id.frame_id] = compile
        if compile.line is not None:
            insort(self._first_lines[compile.function, compile.filename], compile.line)

    def first_line(self, compile: Compile) -> int | None:
        """Of the function, for a frame that starts in the middle of it."""
        lines = self._first_lines[compile.function, compile.filename]
        above = bisect_right(lines, compile.line or 0)
        return lines[above - 1] if above else compile.line


def name_compile(compile: Compile, registrations: list[Item], earlier: EarlierCompiles) -> None:
    metrics, compile_id = compile.metrics, compile.compile_id
    frame = compile.stack[-1] if compile.stack else next(filter(None, map(registered_frame, registrations)), None)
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
            compile.line = earlier.first_line(compile)
    elif same := earlier.latest_by_frame.get(compile_id.frame_id):
        # A compile that the recompile limit refuses has only its frame's number.
        compile.function, compile.filename, compile.line = same.function, same.filename, same.line
        compile.resumed_at, compile.stack = same.resumed_at, same.stack


def registered_frame(registration: Item) -> Frame | None:
    """A graph's record names the function where it is repeated in a log that lacks the compile."""
    function, filename = (as_text(registration.body.get(name)) for name in ("function", "filename"))
    return Frame(filename or "", as_int(registration.body.get("line")), function) if function or filename else None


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
