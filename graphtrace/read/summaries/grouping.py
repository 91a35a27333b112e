"""Guesses from their first bytes which files are of one rank. A wrong guess costs only time."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any, NamedTuple

from graphtrace import schema
from graphtrace.read.events.journal import Journal, read_journal
from graphtrace.read.files.find import InputFile
from graphtrace.read.files.unpack import members
from graphtrace.read.limits import MIB, LimitExceeded
from graphtrace.read.problems import Problems
from graphtrace.read.runs.process_log import rank_in_name
from graphtrace.read.values import as_dict, as_int, as_text, parse_json

_PROCESS_RECORD = b'] {"%s": ' % schema.PROCESS.encode()
_TASK_BYTES = 32 * MIB
_FEWEST_TASKS = 64

Group = list[InputFile]


class Head(NamedTuple):
    record: Mapping[str, Any]  # of the process that wrote the file, if it says
    journal: Journal | None  # without its entries


def read_heads(files: Sequence[InputFile]) -> list[Head]:
    return list(map(_read_head, files))


def _read_head(file: InputFile) -> Head:
    # What is wrong with a file is reported when it is read. A pipe can be read only once.
    with suppress(OSError, ValueError, LimitExceeded):
        if os.path.isfile(file.path):
            with closing(members(file.path, file.name, Problems())) as contents:
                head = next((member.stream.head[: schema.JOURNAL_SLOTS_AT] for member in contents), b"")
            if head.startswith(schema.JOURNAL_MAGIC):
                journal = read_journal(head)
                return Head(journal.record, journal)
            if record := head.partition(_PROCESS_RECORD)[2].partition(b"\n")[0]:
                return Head(as_dict(parse_json(record[: record.rfind(b"}")])), None)
    return Head({}, None)


def group_by_rank(heads: dict[InputFile, Head]) -> list[Group]:
    ranks: dict[str | None, int] = {}  # by the id of a process
    for file, head in heads.items():
        rank = as_int(head.record.get("rank"))
        if (rank := rank_in_name(file.name) if rank is None else rank) is not None:
            ranks.setdefault(as_text(head.record.get("process")) or file.path, rank)
    groups: dict[Hashable, Group] = defaultdict(list)
    for file, head in heads.items():
        process, parent = as_text(head.record.get("process")) or file.path, as_text(head.record.get("parent"))
        groups[ranks.get(process, ranks.get(parent, process))].append(file)
    return list(groups.values())


def in_tasks(groups: list[Group]) -> Iterator[list[Group]]:
    """The ranks of one task share what they have in common, such as frames, also once they have been sent."""
    sizes = [sum(file.size for file in group) for group in groups]
    most = min(_TASK_BYTES, sum(sizes) // _FEWEST_TASKS)
    first = size = 0
    for end, own in enumerate(sizes, 1):
        size += own
        if size >= most or end == len(groups):
            yield groups[first:end]
            first, size = end, 0
