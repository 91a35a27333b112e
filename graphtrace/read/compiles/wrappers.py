"""Seeing through a decorator or wrapper by the log alone: by its guards, tracebacks and the comments in its graphs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from graphtrace.ir.source_comments import source_comments
from graphtrace.model import Dump, Frame
from graphtrace.read.compiles.frames import commented_frame, original_function

_VARIABLE = re.compile(r"^\| \+- \w+: source=L\['(\w+)'\],(?:.*? type=<class '[^']*?(\w+)'>)?", re.MULTILINE)
_PASSES_ON = re.compile(r"(?<![\w.])(\w+)\((?:\w+, )?\*\w+(?:, \*\*\w+)?\)")
_GRAPH_KINDS = ("dynamo_graph", "pre_grad_graph", "aot_graph", "post_grad_graph")
_PLAIN_CALLABLES = ("function", "method", "partial", "builtin_function_or_method")


def wrapped_in_log(
    frame: Frame, dumps: Mapping[str, Dump], callers: Sequence[Frame], stopped_at: Sequence[Frame]
) -> Frame | None:
    """What the frame only wraps, if anything. `stopped_at` is the traceback of a break or failure in it."""
    guards = _Guards(dumps["guards"].text if "guards" in dumps else "")
    own = next((n for n, each in enumerate(stopped_at) if _function_of(each) == _function_of(frame)), None)
    called = stopped_at if own is None else stopped_at[own + 1 :]
    if not guards.text:
        only_passes_on = own is not None and re.fullmatch(f"return {_PASSES_ON.pattern}", stopped_at[own].code or "")
        return _first_at_work(called) if only_passes_on else None
    is_forward = [each.function for each in callers[-2:]] == ["_call_impl", "compile_wrapper"]
    if frame.in_torch and (name := guards.called_object()):
        return Frame("", None, name)
    if frame.in_torch and frame.function == "forward" and (child := guards.only_child()):
        inside = _first_at_work([each for each in called if each not in callers]) or first_user_line(dumps)
        return replace(inside or Frame("", None), function=f"{child}.forward", code=None)
    if not guards.calls_a_variable(frame, any_arguments=is_forward and frame.function != "forward"):
        return None
    owner, in_method = guards.instance()
    inside = _first_at_work(called if own is not None else ()) or in_method or _outermost(frame, dumps, guards)
    if inside is None:
        return Frame("", None, f"{owner}.forward") if owner and is_forward else None
    return replace(inside, function=f"{owner}.{inside.function}" if owner else inside.function, code=None)


def class_of_self(dumps: Mapping[str, Dump]) -> str | None:
    return _Guards(dumps["guards"].text).class_of("L['self']") if "guards" in dumps else None


def first_user_line(dumps: Mapping[str, Dump]) -> Frame | None:
    """Where the first op comes from, by the comments in a printed graph."""
    return next(_lines_with_ops(dumps), None)


def _lines_with_ops(dumps: Mapping[str, Dump]) -> Iterator[Frame]:
    for kind in _GRAPH_KINDS:
        for comment in source_comments(dumps[kind].text if kind in dumps else ""):
            frame = Frame(comment.filename, comment.line, original_function(comment.function)[0])
            if not frame.in_torch:
                yield frame


def _outermost(wrapper: Frame, dumps: Mapping[str, Dump], guards: "_Guards") -> Frame | None:
    """A global function that is guarded was called by another."""
    helpers = set(re.findall(r"G\['(\w+)'\]\.__code__, \d", guards.text))
    lines = (each for each in _lines_with_ops(dumps) if _function_of(each) != _function_of(wrapper))
    return next((each for each in lines if each.function not in helpers), None)


def _first_at_work(stack: Sequence[Frame]) -> Frame | None:
    frames = (each for each in stack if not each.in_torch and each.function != "<module>")
    found = next((each for each in frames if not _PASSES_ON.search(each.code or "")), None)
    return found and replace(found, code=None)


def _function_of(frame: Frame) -> tuple[str, str]:
    return frame.filename, original_function(frame.function or "")[0]


class _Guards:
    def __init__(self, text: str) -> None:
        self.text = text
        self._types: dict[str, str] = dict(_VARIABLE.findall(text))  # old releases give no types

    def class_of(self, source: str) -> str | None:
        found = re.search(rf"source={re.escape(source)}, .*? type=<class '[^']*?(\w+)'>", self.text)
        return found[1] if found else None

    def called_object(self) -> str | None:
        """torch.compile puts a frame round what Dynamo would skip, such as PyTorch's own modules, and calls it `fn`."""
        name = self.class_of("L['fn']") if self._takes_any_arguments else None
        return None if name in _PLAIN_CALLABLES else name

    def only_child(self) -> str | None:
        """The class of the one module to which a module passes on all its arguments."""
        child = (
            r"_type_id\(L\['self'\]\.(?:__dict__\['_modules'\]|_modules)\['\w+'\], \d+\), type=<class '[^']*?(\w+)'>"
        )
        children = re.findall(child, self.text) if self._takes_any_arguments else []
        return children[0] if len(children) == 1 else None

    def calls_a_variable(self, frame: Frame, any_arguments: bool) -> bool:
        """Whether it hands its arguments to a function that it holds, as the result of a decorator does."""
        held = [name for name, kind in self._types.items() if kind in _PLAIN_CALLABLES]
        if held and (any_arguments or self._takes_any_arguments):
            return True
        if self._types and not held and any(self._types.values()):
            return False
        here = re.findall(rf"  # (.*)  # \S+ in {re.escape(frame.function or '')}\b", self.text)
        passed_to = {name for code in here for name in _PASSES_ON.findall(code)}
        return not passed_to.isdisjoint(self._types) or (frame.in_torch and frame.function == "inner")

    def instance(self) -> tuple[str | None, Frame | None]:
        """The class of the module whose method is wrapped, and the line that first uses a part of it."""
        for source in ("L['self']", "L['args'][0]", "L['fn'].__self__"):
            parts = rf"_type_id\({re.escape(source)}\._(?:modules|parameters|buffers), .*"
            uses = re.findall(parts, self.text)
            # A function that calls the module is no method of it.
            if uses and f"___dict_contains('forward', {source}.__dict__)" not in self.text:
                frames = filter(None, map(commented_frame, uses))
                return self.class_of(source), next((each for each in frames if _uses_self(each)), None)
        return None, None

    @property
    def _takes_any_arguments(self) -> bool:
        return "args" in self._types or "kwargs" in self._types


def _uses_self(frame: Frame) -> bool:
    """A guard's comment lacks the start of the path, so PyTorch's own layers are told by their folder."""
    return "self." in (frame.code or "") and "nn/modules/" not in frame.filename
