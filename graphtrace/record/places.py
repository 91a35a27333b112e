"""Finds the user's line in a stack. Reads names and line numbers, never values, and is safe on the job's threads."""

import os
import sysconfig
from types import CodeType, FrameType

import torch

from graphtrace import schema
from graphtrace.record.libraries import PACKAGE_FOLDERS

_MACHINERY, _LIBRARY, _USER = range(1, 4)
_OUR_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "")
_TORCH_FILES = (os.path.join(os.path.dirname(torch.__file__), ""), "<eval_with_key>")
_COMPILED_CODE_CALLS = os.path.join(_TORCH_FILES[0], "_dynamo", "eval_frame.py")
_STANDARD_FILES = (os.path.join(sysconfig.get_path("stdlib"), ""), "<frozen ")
# The script that pip writes for a command only starts the program.
_SCRIPTS_FOLDER = os.path.join(sysconfig.get_path("scripts"), "")
_MOST_FILES = 10_000
_MOST_FRAMES = 200

Stack = tuple[schema.SourceLine, ...]

_owners: dict[str, int] = {}
_libraries: tuple[str, ...] = ()


def set_libraries(folders: tuple[str, ...]) -> None:
    """Those of packages that are installed outside `site-packages`."""
    global _libraries
    if folders != _libraries:
        _libraries = folders
        _owners.clear()


def users_frame(frame: FrameType | None) -> FrameType | None:
    """The innermost one in the user's own code or, if the whole program is installed, outside PyTorch."""
    in_a_library = None
    while frame is not None:
        owner = _owners.get(frame.f_code.co_filename) or _owner(frame)
        if owner == _USER:
            return frame
        if owner == _LIBRARY and in_a_library is None:
            in_a_library = frame
        frame = frame.f_back
    return in_a_library


def line_of(frame: FrameType | None) -> tuple[str, int] | None:
    """Enough to tell places apart."""
    return None if frame is None else (frame.f_code.co_filename, frame.f_lineno)


def place_of(frame: FrameType | None, innermost: FrameType | None) -> schema.Place:
    """Where `frame` stands, and the name by which its author knows the function that it has called."""
    called = None
    while frame is not None and innermost is not None and innermost is not frame:
        if _is_public(innermost):
            called = innermost.f_code.co_name
        elif innermost.f_back is frame and innermost.f_code.co_filename == _COMPILED_CODE_CALLS:
            called = None  # the user's line is in a compiled function, and called none of these
        innermost = innermost.f_back
    return {"location": frame and source_line(frame, frame.f_lineno), "called": called}


def source_line(frame: FrameType, line: int | None) -> schema.SourceLine:
    return frame.f_code.co_filename, line, _qualified_name(frame.f_code)


def stack_of(lines: list[tuple[FrameType, int]]) -> Stack:
    """Takes and gives frames outermost first. Of a deep stack, the middle is left out."""
    stack = tuple(source_line(frame, line) for frame, line in lines if not is_ours(frame))
    return stack if len(stack) <= _MOST_FRAMES else stack[: _MOST_FRAMES // 2] + stack[-_MOST_FRAMES // 2 :]


def is_users(frame: FrameType) -> bool:
    return _owner(frame) == _USER


def is_users_code(code: CodeType) -> bool:
    return _owner_of_file(code.co_filename, "__main__") == _USER


def is_torchs(code: CodeType) -> bool:
    return code.co_filename.startswith(_TORCH_FILES)


def is_ours(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_OUR_FOLDER)


def _is_public(frame: FrameType) -> bool:
    """A decorator's wrapper is a closure. Ours around `Work.wait` stands for that built-in, which has no frame."""
    code = frame.f_code
    if is_ours(frame):
        return code.co_name == "wait"
    is_closure = code.co_freevars not in ((), ("__class__",))
    return not (is_closure or code.co_name.startswith(("_", "<")))


def _qualified_name(code: CodeType) -> str:
    name: str = getattr(code, "co_qualname", code.co_name)
    # A comprehension or a lambda goes by the function that holds it.
    scopes = name.split(".<locals>.")
    return next((scope for scope in reversed(scopes) if not scope.startswith("<")), scopes[-1])


def _owner(frame: FrameType) -> int:
    filename = frame.f_code.co_filename
    owner = _owner_of_file(filename, str(frame.f_globals.get("__name__")))
    if len(_owners) < _MOST_FILES:
        _owners[filename] = owner
    return owner


def _owner_of_file(filename: str, module: str) -> int:
    # Inductor's generated code is a module of PyTorch's, in whatever folder it is cached.
    if filename.startswith((_OUR_FOLDER, *_TORCH_FILES)) or module.startswith("torch."):
        return _MACHINERY
    if not PACKAGE_FOLDERS.isdisjoint(filename.split(os.sep)):
        return _LIBRARY
    if filename.startswith(_STANDARD_FILES) or (filename == "<string>" and module != "__main__"):
        return _MACHINERY
    return _LIBRARY if filename.startswith((_SCRIPTS_FOLDER, *_libraries)) else _USER
