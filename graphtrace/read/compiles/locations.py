"""Whose code a frame is, and which line of a traceback is the user's."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from graphtrace.ir.source_comments import source_comments
from graphtrace.model import Compile, CompileEvent, Frame
from graphtrace.read.compiles.frames import original_function

_BESIDE_TORCH = re.compile(r"(.*[/\\])torch[/\\]_dynamo[/\\]")


class Sources:
    """The files of one process."""

    def __init__(self, strings: Mapping[int, str], recorded_libraries: Iterable[str], callers: Sequence[Frame]) -> None:
        """`callers` is the stack of its first compile, whose outermost frame is the script."""
        self.strings = strings
        self._recorded_libraries = tuple(recorded_libraries)
        self._script = next((frame.filename for frame in callers if not frame.in_library), "")

    @cached_property
    def libraries(self) -> tuple[str, ...]:
        """Folders of installed packages. What lies beside torch is one, unless the script does too."""
        beside = {found[1] for name in self.strings.values() if (found := _BESIDE_TORCH.match(name))}
        return (*self._recorded_libraries, *(folder for folder in beside if not self._script.startswith(folder)))

    def is_users(self, frame: Frame) -> bool:
        return bool(frame.filename) and not (frame.in_library or frame.filename.startswith(self.libraries))

    def with_full_name(self, frame: Frame, compile: Compile) -> Frame:
        """A guard names a file without whatever its path has in common with torch's."""
        return replace(frame, filename=self._full_name(frame.filename, compile) or frame.filename)

    def _full_name(self, short: str, compile: Compile) -> str | None:
        if not short or short.startswith(("/", "<")):
            return short
        known = (compile.filename or "", *self.strings.values())
        if matches := [name for name in known if name.endswith(short)]:
            return min(matches, key=len)
        graph = compile.dumps["dynamo_graph"].text if "dynamo_graph" in compile.dumps else ""
        return next((each.filename for each in source_comments(graph) if each.filename.endswith(short)), None)

    def location_of(
        self, event: CompileEvent, compile: Compile, compiled: Collection[tuple[str | None, str | None]]
    ) -> Frame | None:
        """The user's innermost line in compiled code; else a package's; else, but for a break, the line that called.

        `compiled` holds the file and name of each function that Dynamo has taken on.
        """
        callers = [replace(each, function=original_function(each.function or "")[0]) for each in compile.stack[:-1]]
        own = list(event.stack) or self._lone_frame(event, compile)
        is_break = event.kind == "graph-break"  # whose traceback has the callers already
        stack = own if is_break else [*callers, *own]
        outside = len(stack) - len(own)
        start = next((n for n, each in enumerate(stack) if (each.filename, each.function) in compiled), outside)
        inside = stack[min(start, outside) if not is_break else start :]
        if event.kind.startswith("recompile"):
            # The line that reads a value says more of a guard than one further out.
            inside = [each for each in own if not _is_in(compile.wrapper, each) or self.is_users(each)]
        choices = [each for each in inside if self.is_users(each)] or [each for each in inside if _in_a_package(each)]
        if not choices and not is_break:
            choices = [each for each in stack if self.is_users(each)]
        return choices[-1] if choices else event.location

    def _lone_frame(self, event: CompileEvent, compile: Compile) -> list[Frame]:
        """Without a traceback, the place is a guard's comment, or just where the function begins."""
        place = event.location
        if place is None or (filename := self._full_name(place.filename, compile)) is None:
            return []
        place = replace(place, filename=filename)
        is_the_start = (filename, place.line) == (compile.filename, compile.line)
        return [] if is_the_start and not self.is_users(place) else [place]


def _is_in(function: Frame | None, frame: Frame) -> bool:
    name = function and original_function(function.function or "")[0]
    return function is not None and (function.filename, name) == (frame.filename, frame.function)


def _in_a_package(frame: Frame) -> bool:
    return not (frame.in_torch or frame.in_standard_library)
