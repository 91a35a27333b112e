"""All that one process left behind, in however many logs and journals."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from graphtrace import schema
from graphtrace.read import limits
from graphtrace.read.events.entries import Entries, merge
from graphtrace.read.events.journal import Journal
from graphtrace.read.log.segment import Item, Segment
from graphtrace.read.runs.liveness import Liveness
from graphtrace.read.values import as_int, as_text

_RANK_IN_NAME = re.compile(r"(?<![a-z])rank[_ -]?(\d{1,6})(?![0-9a-z])[^/\\]*$", re.IGNORECASE)
# The recorder writes these again in a new log, and after a write that failed. The field tells which one it is.
_REPEATED = {
    schema.GRAPH: "graph",
    schema.FUSION: "graph",
    schema.LABEL: "label",
    schema.SITE: "site",
    schema.NOTICE: "message",
}


def rank_in_name(file: str) -> int | None:
    match = _RANK_IN_NAME.search(file)
    return int(match[1]) if match else None


@dataclass(eq=False)
class ProcessLog:
    """What is cached must not be asked for before the segments, and then the journals, are complete."""

    segments: list[Segment]  # in the order in which they were written
    journals: list[tuple[str, Journal]] = field(default_factory=list)  # with the file's name
    parent: ProcessLog | None = None
    liveness: Liveness = field(default=Liveness(running=None, writing=False))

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
    def file(self) -> str:
        """The one to name in a problem."""
        return self.segments[0].file

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys([segment.file for segment in self.segments] + [name for name, _ in self.journals]))

    @property
    def has_own_strings(self) -> bool:
        return any(segment.has_own_strings for segment in self.segments)

    @property
    def code_md5s(self) -> set[str]:
        """Of the graphs that it registered."""
        return set(filter(None, (as_text(item.body.get("code_md5")) for item in self.named(schema.GRAPH))))

    @property
    def clock_offset_ns(self) -> int:
        """Wall clock less monotonic clock."""
        return (self.number("wall_ns") or 0) - (self.number("monotonic_ns") or 0)

    @cached_property
    def start_ns(self) -> int:
        return self.number("wall_ns") or self.segments[0].start_ns or 0

    @cached_property
    def end_ns(self) -> int:
        """Of its logs."""
        return max(self.start_ns, *(segment.end_ns or 0 for segment in self.segments))

    @cached_property
    def last_seen_ns(self) -> int:
        if not self.record:
            return self.end_ns
        alive = [journal.alive_ns for _, journal in self.journals]
        signs = self.named(schema.ALIVE, schema.STACKS, schema.STATUS, schema.END)
        alive += [as_int(item.body.get("time_ns")) or 0 for item in signs]
        if len(self.entries):
            alive.append(int((self.entries.start_ns + self.entries.duration_ns.clip(0)).max()))
        logged = next((item.time_ns for item in reversed(self.items) if item.compile_id and item.time_ns), None)
        return max([logged or self.start_ns, *(time + self.clock_offset_ns for time in alive)])

    @cached_property
    def items(self) -> list[Item]:
        """Each once. Of a repeated record the first counts, with any fields that only a repeat has."""
        items = []
        firsts: dict[tuple[str, str | int], Item] = {}
        for item in _without_repeated_dumps(self.segments):
            which = item.body.get(_REPEATED[item.name]) if item.name in _REPEATED else None
            first = firsts.setdefault((item.name, which), item) if isinstance(which, str | int) else item
            if first is not item:
                first.body = item.body | first.body
                continue
            items.append(item)
            # A graph's record can be written long after the graph was registered.
            if item.name == schema.GRAPH and self.record and (registered := as_int(item.body.get("time_ns"))):
                item.time_ns = registered + self.clock_offset_ns
        return items

    @cached_property
    def end_record(self) -> Item | None:
        return next(reversed(self.named(schema.END)), None)

    @cached_property
    def entries(self) -> Entries:
        """Those of its logs and journals, merged."""
        parts = [segment.entries for segment in self.segments if segment.entries is not None]
        if len(parts) == 1 and not self.journals:
            return parts[0]
        logged_to = max((int(part.seq[-1]) for part in parts if len(part)), default=-1)
        whole = _whole_and_ended(parts[0]) if parts else 0
        news = (each.entries[int(each.entries.seq.searchsorted(whole)) :] for _, each in self.journals)
        entries = merge([*parts, *news]).compacted()
        return _before_a_torn_read(entries, logged_to, self.journals) if self.liveness.writing else entries

    def labels(self) -> dict[int | None, str | None]:
        """The texts of its marks, by number."""
        kept = [label for _, journal in self.journals for label in journal.labels.items()]
        logged = [(as_int(item.body.get("label")), item.body.get("text")) for item in self.named(schema.LABEL)]
        return {number: as_text(text) for number, text in (*kept, *logged)}

    def text(self, name: str) -> str | None:
        return as_text(self.record.get(name))

    def number(self, name: str) -> int | None:
        return as_int(self.record.get(name))

    def named(self, *names: str) -> list[Item]:
        return [item for item in self.items if item.name in names]

    def ancestors(self) -> Iterator[ProcessLog]:
        process = self.parent
        while process:
            yield process
            process = process.parent

    def strings(self) -> Mapping[int, str]:
        return ChainMap(*(process._own_strings for process in self.writers_of_its_strings()))

    def writers_of_its_strings(self) -> Iterator[ProcessLog]:
        """A fork child goes on with its parent's table."""
        for process in (self, *self.ancestors()):
            if process._own_strings:
                yield process
            if process.has_own_strings:
                return

    @cached_property
    def _own_strings(self) -> dict[int, str]:
        return {number: text for segment in self.segments for number, text in segment.strings.items()}


def _without_repeated_dumps(segments: list[Segment]) -> Iterator[Item]:
    """A log that replaces another repeats the dumps of its graphs, outside any compile."""
    seen: set[str | None] = set()
    for segment in segments:
        for item in segment.items:
            if not (segment.replaces_a_log and item.compile_id is None and item.logged_md5 and item.logged_md5 in seen):
                yield item
            seen.add(item.logged_md5)


def _whole_and_ended(entries: Entries) -> int:
    """How many of the first entries there are of which a journal can tell nothing more."""
    is_settled = (entries.seq == np.arange(len(entries))) & (entries.outcome != schema.OPEN)
    return int(np.append(is_settled, False).argmin())


def _before_a_torn_read(entries: Entries, logged_to: int, journals: list[tuple[str, Journal]]) -> Entries:
    """A hole in a live journal, past the log's end, is only what had not been stored yet when that part was read."""
    oldest = min((int(journal.entries.seq[0]) for _, journal in journals if len(journal.entries)), default=0)
    first = int(np.searchsorted(entries.seq, max(logged_to, oldest)))
    holes = np.flatnonzero(np.diff(entries.seq[first:]) > 1)
    return entries[: first + int(holes[0]) + 1] if len(holes) else entries
