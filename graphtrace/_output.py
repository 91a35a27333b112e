"""Writing results: whole or not at all, and never over an input or a trace."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from graphtrace.model import TraceError
from graphtrace.schema import JOURNAL_MAGIC

# `extract` puts this beside a rank's dumps, which can quote records, so that the reader passes over them.
DUMPS_NOTICE_NAME = "_about.txt"
DUMPS_NOTICE = (
    b"graphtrace extract wrote this rank's dumps here, with a folder for each compile.\n"
    b"A dump is left out if the same compile has its text beside a script, or on a lower rank.\n"
)
_TRACE_FILE_NAME = re.compile(r"(dedicated_log_torch_trace_.*\.log|graphtrace_\w+\.journal)(\.(gz|bz2|xz|zst|lz4))?")
_LOG_RECORD = re.compile(rb'(\[rank\d+\]:)?[VIWEF]\d{4} [\d:.]+ +\d+ \S+:\d+\] \{"')


def checked_target(path: str | os.PathLike[str], inputs: Iterable[str]) -> Path:
    """The file that writing to `path` would change. Raises TraceError if that is an input, a log or a journal."""
    # A pipe, such as /dev/stdout can be, has no other name.
    target = Path(path if _is_special(path) else os.path.realpath(path))
    if os.path.exists(target):
        if any(os.path.exists(file) and os.path.samefile(target, file) for file in inputs):
            raise TraceError(f"{os.fspath(path)} is one of the inputs; choose another output path")
        if os.path.isfile(target) and _is_trace_file(target):
            raise TraceError(f"{os.fspath(path)} is part of a trace; choose another output path")
    return target


@contextmanager
def open_output(path: str | os.PathLike[str], inputs: Iterable[str] = ()) -> Iterator[BinaryIO]:
    """`inputs` is `Trace.files`. Missing folders are made."""
    try:
        target = checked_target(path, inputs)
        with open(target, "wb") if _is_special(target) else _replacing(target) as stream:
            yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TraceError(f"cannot write {os.fspath(path)}: {error.strerror}; choose another output path") from error


def _is_special(path: str | os.PathLike[str]) -> bool:
    """A device or a pipe is written to, and must not be replaced."""
    return os.path.exists(path) and not os.path.isfile(path)


def _is_trace_file(path: Path) -> bool:
    """Also of a rank or a run that the command was not given."""
    head = b""
    with suppress(OSError), open(path, "rb") as file:
        head = file.read(1024)
    return bool(_TRACE_FILE_NAME.fullmatch(path.name) or head.startswith(JOURNAL_MAGIC) or _LOG_RECORD.match(head))


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".graphtrace-{os.urandom(6).hex()}.tmp")
    try:
        nameless = _nameless_file(target.parent)
        with nameless or open(draft, "xb") as stream:
            yield stream
            if nameless:
                _give_name(nameless, draft)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _nameless_file(folder: Path) -> BinaryIO | None:
    """Not even SIGKILL leaves one behind. Only Linux has them, and not on every file system."""
    try:
        return open(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "r+b")
    except (AttributeError, OSError):
        return None


def _give_name(file: BinaryIO, path: Path) -> None:
    file.flush()
    try:
        # Without a `src_dir_fd`, Python would link the symbolic link itself.
        os.link(f"/proc/self/fd/{file.fileno()}", path, src_dir_fd=file.fileno())
    except OSError:
        file.seek(0)
        with open(path, "xb") as copy:
            shutil.copyfileobj(file, copy)


def file_stem(text: str) -> str:
    """Trace text as part of a file name: no separators, no leading dot or dash, not too long."""
    return re.sub(r"[^\w.-]+", "_", text).strip("._-").encode()[:120].decode(errors="ignore") or "unnamed"
