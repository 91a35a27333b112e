"""Stacks, from records and from tracebacks in text."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from graphtrace.model import Frame
from graphtrace.read.values import as_dict, as_int, as_list, as_text

_RESUMED = re.compile(r"(?:torch_dynamo_)?resume_in_(.+)_at_(\d{1,9})|<(?:resume|graph break) in (.+)>", re.DOTALL)
_GUARD_PLACE = re.compile(r"(\S+):(\d{1,9}) in (\S+)")
_TRACEBACK_FRAME = re.compile(r'^ *File "(.*)", line (\d{1,9}), in (.*)$(?:\n {4,}(?!File ")(\S.*))?', re.MULTILINE)


def original_function(name: str) -> tuple[str, int | None]:
    """The user's name for a frame that resumes after a break, and the line of the latest break."""
    line = None
    while match := _RESUMED.fullmatch(name):
        name, line = match[1] or match[3], line or (int(match[2]) if match[2] else None)
    return name, line


def logged_stack(frames: Any, strings: Mapping[int, str]) -> tuple[Frame, ...]:
    stack = []
    for frame in map(as_dict, as_list(frames)):
        logged = frame.get("filename")
        filename = as_text(logged) or (strings.get(logged) if type(logged) is int else None) or "<unknown file>"
        stack.append(Frame(filename, as_int(frame.get("line")), as_text(frame.get("name")), as_text(frame.get("loc"))))
    return tuple(stack)


def traceback_stack(text: str) -> tuple[Frame, ...]:
    return tuple(
        Frame(filename, int(line), original_function(function)[0], code or None)
        for filename, line, function, code in _TRACEBACK_FRAME.findall(text)
    )


def commented_frame(guard: str) -> Frame | None:
    """From `x == 1  # if x:  # model.py:7 in forward`, whose path lacks its start."""
    _, *comments = guard.split("  # ")
    for position, comment in enumerate(comments):
        if place := _GUARD_PLACE.match(comment.lstrip("(")):
            code = "  # ".join(comments[:position]).strip() or None
            return Frame(place[1], int(place[2]), original_function(place[3].rstrip(")"))[0], code)
    return None


def innermost_user_frame(stack: Sequence[Frame]) -> Frame | None:
    """Outside torch if there is such a frame."""
    return next((frame for frame in reversed(stack) if not frame.in_torch), stack[-1] if stack else None)
