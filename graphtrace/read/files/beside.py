"""Files that another file names, in its folder or in its archive."""

import os
from collections.abc import Collection
from contextlib import suppress

from graphtrace.read.files.find import InputFile
from graphtrace.read.files.unpack import members
from graphtrace.read.problems import Problems


def name_beside(name: str, relative: str) -> str:
    return os.path.normpath(os.path.join(os.path.dirname(name), relative))


def read_beside(file: InputFile, names: Collection[str]) -> dict[str, bytes]:
    """Those of these files that are there. The names come from a trace, so none may lead out of the folder."""
    folder = os.path.realpath(os.path.dirname(file.path))
    found = {}
    for name in names:
        path = os.path.realpath(os.path.join(folder, os.path.relpath(name, os.path.dirname(file.name) or ".")))
        if path.startswith(os.path.join(folder, "")) and os.path.isfile(path):
            with suppress(OSError):
                for member in members(path, name, Problems()):
                    found[name] = member.stream.read()
    return found


def read_in_archive(file: InputFile, names: Collection[str]) -> dict[str, bytes]:
    """Those of these members that are there, in one pass."""
    every = ((os.path.normpath(member.stream.name), member) for member in members(file.path, file.name, Problems()))
    return {name: member.stream.read() for name, member in every if name in names}
