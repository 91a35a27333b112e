"""Writing results: whole or not at all, and never over an input."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from graphtrace.model import TraceError


def refuse_inputs(path: str | os.PathLike[str], inputs: Iterable[str]) -> None:
    if os.path.exists(path) and any(os.path.exists(file) and os.path.samefile(path, file) for file in inputs):
        raise TraceError(f"{os.fspath(path)} is one of the inputs; choose another output path")


@contextmanager
def open_output(path: str | os.PathLike[str], inputs: Iterable[str] = ()) -> Iterator[BinaryIO]:
    """`inputs` is `Trace.files`. Missing folders are made."""
    refuse_inputs(path, inputs)
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            # A device or a pipe, such as /dev/stdout, must not be replaced.
            with open(path, "wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".graphtrace-{os.urandom(6).hex()}.tmp")
        try:
            with open(draft, "xb") as stream:
                yield stream
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TraceError(f"cannot write {os.fspath(path)}: {error.strerror}; choose another output path") from error


def file_stem(text: str) -> str:
    """Trace text as part of a file name: no separators, no leading dot or dash, not too long."""
    return re.sub(r"[^\w.-]+", "_", text).strip("._-").encode()[:120].decode(errors="ignore") or "unnamed"
