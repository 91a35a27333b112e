"""From segments to processes: copies dropped, files joined, and children tied to their parents."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from graphtrace import schema
from graphtrace.read import limits
from graphtrace.read.events.journal import Journal
from graphtrace.read.log.segment import Item, Segment
from graphtrace.read.problems import Problems
from graphtrace.read.values import as_int, as_text

_RANK_IN_NAME = re.compile(r"(?<![a-z])rank[_ -]?(\d{1,6})(?![0-9a-z])[^/\\]*$", re.IGNORECASE)


@dataclass(eq=False)
class ProcessLog:
    """All that one process left behind."""

    segments: list[Segment]
    journals: list[tuple[str, Journal]] = field(default_factory=list)
    parent: ProcessLog | None = None

    @cached_property
    def record(self) -> dict[str, Any]:
        """The schema.ProcessRecord, or nothing if graphtrace did not run in it."""
        record: dict[str, Any] = {}
        for segment in self.segments:
            record |= segment.process or {}
        return record

    @cached_property
    def rank(self) -> int | None:
        ranks = [segment.rank for segment in self.segments] + [self.number("rank")]
        ranks += [rank_in_name(segment.file) for segment in self.segments]
        return next((rank for rank in ranks if rank is not None and 0 <= rank < limits.RANK), None)

    @property
    def pid(self) -> int:
        return self.segments[0].pid

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys([segment.file for segment in self.segments] + [name for name, _ in self.journals]))

    @property
    def clock_offset_ns(self) -> int:
        """Wall clock less monotonic clock."""
        return (self.number("wall_ns") or 0) - (self.number("monotonic_ns") or 0)

    @property
    def start_ns(self) -> int:
        return self.number("wall_ns") or self.segments[0].start_ns or 0

    @property
    def end_ns(self) -> int:
        return max(self.start_ns, *(segment.end_ns or 0 for segment in self.segments))

    def text(self, name: str) -> str | None:
        return as_text(self.record.get(name))

    def number(self, name: str) -> int | None:
        return as_int(self.record.get(name))

    def items(self) -> Iterator[Item]:
        for segment in self.segments:
            yield from segment.items

    def ancestors(self) -> Iterator[ProcessLog]:
        process = self.parent
        while process:
            yield process
            process = process.parent

    def strings(self) -> dict[int, str]:
        """A fork child goes on with its parent's table."""
        family = reversed([self, *self.ancestors()])
        return {n: text for process in family for segment in process.segments for n, text in segment.strings.items()}


def rank_in_name(file: str) -> int | None:
    match = _RANK_IN_NAME.search(file)
    return int(match[1]) if match else None


def find_processes(segments: list[Segment], problems: Problems) -> list[ProcessLog]:
    """Oldest first."""
    _report_disagreements(segments, problems)
    segments = sorted(_without_copies(segments), key=lambda segment: (segment.start_ns or 0, segment.rank or 0))
    processes: list[ProcessLog] = []
    by_pid: dict[int, list[ProcessLog]] = defaultdict(list)
    for segment in segments:
        process = next((known for known in reversed(by_pid[segment.pid]) if _continues(segment, known)), None)
        if process:
            process.segments.append(segment)
        else:
            processes.append(ProcessLog([segment]))
            by_pid[segment.pid].append(processes[-1])
    _find_parents(processes)
    return processes


def _report_disagreements(segments: list[Segment], problems: Problems) -> None:
    by_file = defaultdict(list)
    for segment in segments:
        if segment.rank is not None:
            by_file[segment.file].append(segment)
    for file, ranked in by_file.items():
        named = rank_in_name(file)
        if named is not None and all(segment.rank != named for segment in ranked):
            message = f"the name says rank {named} but the records say rank {ranked[0].rank}; went by the records"
            problems.add("rank-disagrees", message, ranked[0].rank_line, file)


def _without_copies(segments: list[Segment]) -> Iterable[Segment]:
    """The longest copy stays, since one may have been taken while the job ran."""
    copies: dict[bytes, list[Segment]] = defaultdict(list)
    for segment in segments:
        copies[segment.first_record].append(segment)
    for alike in copies.values():
        kept: dict[tuple[int | None, str | None], Segment] = {}
        for segment in sorted(alike, key=lambda segment: (-segment.record_count, rank_in_name(segment.file) is None)):
            rank = rank_in_name(segment.file) if segment.rank is None else segment.rank
            identity = (rank, segment.process_id)
            is_copy = identity in kept or (
                None in identity
                and any(
                    all(mine in (None, theirs) for mine, theirs in zip(identity, other, strict=True)) for other in kept
                )
            )
            if not is_copy:
                kept[identity] = segment
        yield from kept.values()


def _continues(segment: Segment, process: ProcessLog) -> bool:
    """Whether a segment with the same pid is a further file of this process."""
    ranks = {earlier.rank for earlier in process.segments} - {None}
    if segment.rank is not None and ranks - {segment.rank} and (segment.start_ns or 0) < process.end_ns:
        return False
    ids = {earlier.process_id for earlier in process.segments} - {None}
    if segment.process_id and ids:
        return segment.process_id in ids
    if segment.rank is not None and ranks - {segment.rank}:
        return False
    if segment.rank is None and len({rank_in_name(part.file) for part in (segment, *process.segments)} - {None}) > 1:
        return False
    return not (_has_own_strings(segment) and any(map(_has_own_strings, process.segments)))


def _has_own_strings(segment: Segment) -> bool:
    """A process numbers its file names from 0, once."""
    return 0 in segment.strings


def _find_parents(processes: list[ProcessLog]) -> None:
    by_id = {process.text("process"): process for process in processes if process.record}
    for index, process in enumerate(processes):
        if process.record:
            parent = by_id.get(process.text("parent") or "")
        else:
            parent = _guess_parent(process, processes[:index]) if _looks_like_child(process) else None
        if parent and parent is not process and process not in parent.ancestors():
            process.parent = parent


def _looks_like_child(process: ProcessLog) -> bool:
    return not any(map(_has_own_strings, process.segments)) or not _starts_compiles(process)


def _starts_compiles(process: ProcessLog) -> bool:
    return any(item.name == "dynamo_start" for item in process.items())


def _guess_parent(process: ProcessLog, earlier: list[ProcessLog]) -> ProcessLog | None:
    """A fork child inherits its parent's strings; a compile worker logs dumps while its parent runs."""
    inherits = not any(map(_has_own_strings, process.segments)) and _starts_compiles(process)
    codes = {item.logged_md5 for item in process.items()} - {None}

    def is_possible(other: ProcessLog) -> bool:
        if process.rank not in (None, other.rank):
            return False
        if inherits:
            return any(map(_has_own_strings, other.segments))
        return _starts_compiles(other) and process.start_ns <= other.end_ns

    def evidence(other: ProcessLog) -> tuple[bool, bool, int]:
        registered = (item.body.get("code_md5") for item in other.items() if item.name == schema.GRAPH)
        uses_its_code = any(isinstance(md5, str) and md5 in codes for md5 in registered)
        return uses_its_code, process.segments[0].file in other.files, other.start_ns

    return max(filter(is_possible, earlier), key=evidence, default=None)
