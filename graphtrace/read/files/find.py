"""From the paths that the user names to files on disk."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from graphtrace.model import TraceError
from graphtrace.read.problems import Problems
from graphtrace.schema import JOURNAL_MAGIC

_SKIPPED_FOLDERS = {".git", "__pycache__", "__MACOSX"}


@dataclass(frozen=True)
class InputFile:
    name: str  # as the user would write it
    path: str  # absolute, for workers and for later reads
    size: int
    # A journal that lies beside a named log. It counts only if it belongs to a process in that log.
    sidecar: bool = False


def find_files(paths: Sequence[str], problems: Problems) -> list[InputFile]:
    if not paths:
        raise TraceError("no path given; name the folder that TORCH_TRACE pointed to")
    found: dict[str, InputFile] = {}

    def add(name: str, sidecar: bool = False) -> None:
        try:
            file = InputFile(name, os.path.abspath(name), os.stat(name).st_size, sidecar)
            found.setdefault(os.path.realpath(name), file)
        except OSError as error:
            problems.add("unreadable", f"cannot be read: {error.strerror}", file=name)

    for path in paths:
        if not os.path.exists(path):
            raise TraceError(f"{path} does not exist; name the folder that TORCH_TRACE pointed to, or a log in it")
        for name in _walk(path, problems) if os.path.isdir(path) else [path]:
            add(name)
    for folder in dict.fromkeys(os.path.dirname(path) for path in paths if os.path.isfile(path)):
        for name in _journals_in(folder):
            add(name, sidecar=True)
    return list(found.values())


def _walk(top: str, problems: Problems) -> Iterator[str]:
    def report(error: OSError) -> None:
        problems.add("unreadable", f"cannot be listed: {error.strerror}", file=error.filename)

    visited = set()
    for folder, subfolders, names in os.walk(top, onerror=report, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(set(subfolders) - _SKIPPED_FOLDERS)
        for name in sorted(names):
            path = os.path.join(folder, name)
            # Opening a pipe would block. A dangling link goes on, to be reported.
            if os.path.isfile(path) or not os.path.exists(path):
                yield path


def _journals_in(folder: str) -> Iterator[str]:
    try:
        names = sorted(name for name in os.listdir(folder or ".") if "graphtrace" in name)
    except OSError:
        return
    for path in filter(os.path.isfile, (os.path.join(folder, name) for name in names)):
        try:
            with open(path, "rb") as file:
                if file.read(len(JOURNAL_MAGIC)) == JOURNAL_MAGIC:
                    yield path
        except OSError:
            continue
