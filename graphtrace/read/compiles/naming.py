"""Finding the user's function behind a frame that Dynamo, PyTorch or a decorator made."""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from graphtrace.model import Compile, CompileId, Frame
from graphtrace.read.compiles.frames import innermost_user_frame, original_function
from graphtrace.read.compiles.locations import Sources
from graphtrace.read.compiles.wrappers import class_of_self, wrapped_in_log
from graphtrace.read.log.segment import Item
from graphtrace.read.values import as_int, as_list, as_text

COMPILED_AUTOGRAD = "compiled autograd"


class EarlierCompiles:
    """Those of a rank so far, for what a compile does not say of itself."""

    def __init__(self) -> None:
        self.latest_by_id: dict[CompileId, Compile] = {}
        self.latest_by_frame: dict[int | None, Compile] = {}
        self.functions: set[tuple[str | None, str | None]] = set()  # file and name, as a traceback gives them
        self.backward_passes: dict[Frame | None, list[Compile]] = defaultdict(list)  # by the line that called them
        self._first_lines: dict[tuple[str | None, str | None], list[int]] = defaultdict(list)  # each sorted
        self._definitions: dict[tuple[str | None, int | None], Compile] = {}
        self._wrapped: dict[tuple[int | None, Frame], set[Frame]] = defaultdict(set)
        self._wrapped_lines: dict[tuple[str | None, str | None], int | None] = {}

    def add(self, compile: Compile) -> None:
        self.latest_by_id[compile.compile_id] = self.latest_by_frame[compile.compile_id.frame_id] = compile
        self._definitions[compile.filename, compile.line] = compile
        if compile.wrapper:
            wrapped = Frame(compile.filename or "", compile.line, compile.label)
            self._wrapped[compile.compile_id.frame_id, compile.wrapper].add(wrapped)
            self._wrapped_lines.setdefault((compile.function, compile.filename), compile.line)
        elif compile.line is not None:
            insort(self._first_lines[compile.function, compile.filename], compile.line)

    def first_line(self, compile: Compile) -> int | None:
        """Of the function, for a frame that starts in the middle of it."""
        lines = self._first_lines[compile.function, compile.filename]
        above = bisect_right(lines, compile.line or 0)
        return lines[above - 1] if above else compile.line

    def wrapped_line(self, compile: Compile) -> int | None:
        """The log shows only some line of a wrapped function. The first that it showed stands for all its compiles."""
        return self._wrapped_lines.get((compile.function, compile.filename), compile.line)

    def only_wrapped(self, frame_id: int | None, wrapper: Frame) -> Frame | None:
        """For a compile that ended before its guards, if its frame has always stood for one function."""
        wrapped = self._wrapped.get((frame_id, wrapper), ())
        return next(iter(wrapped)) if len(wrapped) == 1 else None

    def at_the_place_of(self, compile: Compile) -> Compile | None:
        return self._definitions.get((compile.filename, compile.line))


def name_compile(
    compile: Compile,
    registrations: list[Item],
    recorded: dict[str, Any] | None,
    stopped_at: Sequence[Frame],
    sources: Sources,
    earlier: EarlierCompiles,
) -> None:
    """`recorded` is what the recorder saw of its frame, and `stopped_at` the traceback of a break or failure in it."""
    metrics, compile_id = compile.metrics, compile.compile_id
    frame = compile.stack[-1] if compile.stack else next(filter(None, map(registered_frame, registrations)), None)
    if name := as_text(metrics.get("co_name")):
        frame = Frame(as_text(metrics.get("co_filename")) or "", as_int(metrics.get("co_firstlineno")), name)
    if compile_id.compiled_autograd_id is not None and (frame is None or frame.filename.startswith("<eval_with_key>")):
        _place(compile, _caller_of_backward(compile))
        compile.line = earlier.first_line(compile)
    elif frame:
        wrapped = _recorded_frame(recorded) if recorded else None
        if recorded is None and (found := wrapped_in_log(frame, compile.dumps, compile.stack[:-1], stopped_at)):
            wrapped = sources.with_full_name(found, compile)
        elif recorded is None and "guards" not in compile.dumps:
            wrapped = earlier.only_wrapped(compile_id.frame_id, frame)
        if wrapped:
            _name_after_wrapped(compile, frame, wrapped, earlier)
            compile.line = compile.line if recorded else earlier.wrapped_line(compile)
        else:
            _name_after_own_frame(compile, frame, recorded, sources, earlier)
    elif same := earlier.latest_by_frame.get(compile_id.frame_id):
        # A compile that the recompile limit refuses has only its frame's number.
        compile.function, compile.filename, compile.line = same.function, same.filename, same.line
        compile.resumed_at, compile.stack = same.resumed_at, same.stack
        compile.owner, compile.wrapper = same.owner, same.wrapper
        if same.wrapper and recorded and (wrapped := _recorded_frame(recorded)):
            compile.owner = None
            _name_after_wrapped(compile, same.wrapper, wrapped, earlier)


def wrapper_part(compile: Compile) -> str | None:
    """A break leaves a wrapper with work of its own, which is not to be taken for that of the function inside."""
    name, resumed_at = original_function(compile.wrapper.function or "") if compile.wrapper else (None, None)
    if resumed_at:
        return f"in {name} after line {resumed_at}"
    return f"in {name}" if name and any(event.kind == "graph-break" for event in compile.events) else None


def registered_frame(registration: Item) -> Frame | None:
    """A graph's record names the function where it is repeated in a log that lacks the compile."""
    function, filename = (as_text(registration.body.get(name)) for name in ("function", "filename"))
    return Frame(filename or "", as_int(registration.body.get("line")), function) if function or filename else None


def _place(compile: Compile, frame: Frame) -> None:
    compile.function, compile.resumed_at = original_function(frame.function) if frame.function else (None, None)
    compile.filename, compile.line = frame.filename or None, frame.line


def _recorded_frame(recorded: dict[str, Any]) -> Frame | None:
    filename, line, name = [*as_list(recorded.get("wraps")), None, None, None][:3]
    return Frame(as_text(filename) or "", as_int(line), as_text(name)) if as_text(name) else None


def _name_after_wrapped(compile: Compile, frame: Frame, wrapped: Frame, earlier: EarlierCompiles) -> None:
    _place(compile, wrapped)
    compile.wrapper = frame
    if frame.in_torch and frame.function != "forward" and wrapped.filename:
        # PyTorch adds this frame by itself, so the function goes by the name that it has without it.
        owner, _, compile.function = (compile.function or "").rpartition(".")
        compile.owner = owner or None
    # What goes on after a break may no longer hold the object, and so knows only the class that defines the method.
    same = earlier.at_the_place_of(compile) if original_function(frame.function or "")[1] else None
    if same and same.filename and same.wrapper and not frame.in_torch:
        compile.function = same.label


def _name_after_own_frame(
    compile: Compile, frame: Frame, recorded: dict[str, Any] | None, sources: Sources, earlier: EarlierCompiles
) -> None:
    _place(compile, frame)
    if compile.resumed_at or compile.compile_id.compiled_autograd_id is not None:
        compile.line = earlier.first_line(compile)
    if not sources.is_users(frame):
        compile.owner = as_text(recorded.get("class")) if recorded else class_of_self(compile.dumps)
        if compile.owner is None and (same := earlier.at_the_place_of(compile)):
            compile.owner = same.owner


def _caller_of_backward(compile: Compile) -> Frame:
    caller = innermost_user_frame(compile.stack) or Frame("", None)
    is_function = caller.function and caller.function != "<module>" and not caller.in_torch
    name = original_function(caller.function or "")[0] if is_function else COMPILED_AUTOGRAD
    return Frame(caller.filename, caller.line, name)
