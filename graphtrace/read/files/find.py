"""From the paths that the user names to files on disk."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from graphtrace.model import TraceError
from graphtrace.read.files.outputs import without_outputs
from graphtrace.read.files.unpack import members
from graphtrace.read.limits import LimitExceeded
from graphtrace.read.problems import Problems
from graphtrace.schema import JOURNAL_MAGIC

_SKIPPED_FOLDERS = {".git", "__pycache__", "__MACOSX"}
_JOURNAL_NAME = re.compile(r"graphtrace_\w+\.journal")


@dataclass(frozen=True)
class InputFile:
    name: str  # as the user would write it
    path: str  # absolute, for workers and for later reads
    size: int
    # "named", "in-folder", or "beside-log": a journal that counts only if it is of a process in a named log.
    found: str

    @property
    def is_recorders_journal(self) -> bool:
        """Under the name that the recorder gives it, so a job may be writing it, and removes it when it ends."""
        return is_journal_name(self.name)


def find_files(paths: Sequence[str], problems: Problems) -> list[InputFile]:
    if not paths:
        raise TraceError("no path given; name the folder that TORCH_TRACE pointed to")
    files: dict[str, InputFile] = {}

    def add(name: str, found: str) -> None:
        try:
            file = InputFile(name, os.path.abspath(name), os.stat(name).st_size, found)
            files.setdefault(os.path.realpath(name), file)
        except OSError as error:
            if not is_removed_journal(name):
                problems.add("unreadable", f"cannot be read: {error.strerror}", file=name)

    for path in paths:
        if os.path.isdir(path):
            for name in _walk(path, problems):
                add(name, "in-folder")
        elif os.path.exists(path):
            add(path, "named")
        # A shell's `*` can have named the journal of a job that has ended since.
        elif len(paths) == 1 or not is_removed_journal(path):
            raise TraceError(f"{path} does not exist; name the folder that TORCH_TRACE pointed to, or a log in it")
    logs = [path for path in paths if os.path.isfile(path)]
    linked = [os.path.realpath(path) for path in logs if os.path.islink(path)]
    for folder in dict.fromkeys(map(os.path.dirname, logs + linked)):
        for name in _journals_in(folder):
            add(name, "beside-log")
    return list(files.values())


def is_removed_journal(path: str) -> bool:
    """Nothing is lost with it: a job removes its journal only once the log holds all of it."""
    return is_journal_name(path) and not os.path.lexists(path)


def is_journal_name(path: str) -> bool:
    return _JOURNAL_NAME.fullmatch(os.path.basename(path)) is not None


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
        for name in sorted(without_outputs(folder, names)):
            path = os.path.join(folder, name)
            # Opening a pipe would block. A dangling link goes on, to be reported.
            if os.path.isfile(path) or not os.path.exists(path):
                yield path


def _journals_in(folder: str) -> list[str]:
    try:
        names = sorted(name for name in os.listdir(folder or ".") if "graphtrace" in name or ".journal" in name)
    except OSError:
        return []
    paths = (os.path.join(folder, name) for name in names)
    return [path for path in paths if os.path.isfile(path) and _holds_journal(path)]


def _holds_journal(path: str) -> bool:
    with suppress(OSError, LimitExceeded):
        for member in members(path, path, Problems()):
            return member.stream.head.startswith(JOURNAL_MAGIC)
    return False
