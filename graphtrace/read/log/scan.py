"""Sorting one stream's records by the process that wrote them."""

from collections.abc import Iterable
from typing import Any

from graphtrace import schema
from graphtrace.model import TraceError
from graphtrace.read import limits
from graphtrace.read.log.segment import Segment
from graphtrace.read.log.segment_builder import SegmentBuilder, Storage
from graphtrace.read.log.split import HEADER, Record, records_in
from graphtrace.read.log.stretches import Stretch
from graphtrace.read.problems import Problems
from graphtrace.read.values import as_dict, as_int, as_list, parse_json

_ENVELOPE_KEYS = {
    *("rank", "frame_id", "frame_compile_id", "compiled_autograd_id", "attempt"),
    *("has_payload", "stack", "subgraph_name"),
}
_LONGEST_PID = 10  # old releases logged a thread id, which is longer, in the pid's place


def pid_of(record: Record) -> bytes:
    return record.pid if len(record.pid) <= _LONGEST_PID else b"0"


class Scanner:
    def __init__(self, file: str, storage: Storage, problems: Problems) -> None:
        self._file = file
        self._storage = storage
        self._problems = problems
        self._builders: list[SegmentBuilder] = []
        self._current: dict[bytes, SegmentBuilder] = {}
        self._by_rank: dict[tuple[bytes, int], SegmentBuilder] = {}

    def scan(self, pieces: Iterable[Record | Stretch]) -> None:
        for piece in pieces:
            if isinstance(piece, Record):
                self._scan_record(piece)
            elif not ((builder := self._current.get(piece.pid)) and builder.add_stretch(piece)):
                self.scan(records_in(piece))

    def finish(self) -> list[Segment]:
        return [builder.finish() for builder in self._builders]

    def _scan_record(self, record: Record) -> None:
        try:
            envelope = as_dict(parse_json(record.envelope))
        except ValueError as error:
            self._salvage(record, error)
            return
        key = next((key for key in envelope if key not in _ENVELOPE_KEYS), None)
        if key is None:
            self._problems.add("bad-record", "has a record of no kind, which was left out", record.line)
            return
        if key == schema.PROCESS:
            self._check_format(as_dict(envelope[key]))
        self._builder_for(record, key, envelope).add(record, key, envelope)

    def _salvage(self, record: Record, error: ValueError) -> None:
        """A log that was cut and then added to has the next record in the middle of a line."""
        following = [*HEADER.finditer(record.envelope)]
        if record.last and not following:
            self._problems.add("truncated", "ends inside a record, which was left out", record.line)
        elif len(record.envelope) > 1:
            cause = "json-too-deep" if "nested" in str(error) else "bad-record"
            self._problems.add(cause, f"has a record that cannot be parsed ({error}); it was left out", record.line)
        if following:
            record.stamp, record.pid = following[-1].groups()
            record.envelope, record.envelope_offset = record.envelope[following[-1].end() :], None
            self._scan_record(record)

    def _check_format(self, process: dict[str, Any]) -> None:
        if (version := as_int(process.get("format")) or 0) > schema.FORMAT_VERSION:
            raise TraceError(
                f"{self._file} has trace format {version}, and this graphtrace reads up to"
                f" {schema.FORMAT_VERSION}; upgrade graphtrace"
            )

    def _builder_for(self, record: Record, key: str, envelope: dict[str, Any]) -> SegmentBuilder:
        pid = pid_of(record)
        rank = self._rank(record, envelope)
        builder = self._current.get(pid)
        if builder and rank is not None and builder.segment.rank not in (None, rank):
            builder = self._by_rank.get((pid, rank))
        if builder is None or self._starts_anew(builder, record, key, envelope):
            first_record = b"%s %s %s" % (record.stamp, record.pid, record.envelope[:400])
            segment = Segment(self._file, int(pid), first_record)
            builder = SegmentBuilder(segment, self._storage, self._problems)
            self._builders.append(builder)
        if rank is not None and builder.segment.rank is None:
            builder.segment.rank, builder.segment.rank_line = rank, record.line
            self._by_rank[pid, rank] = builder
        self._current[pid] = builder
        return builder

    def _rank(self, record: Record, envelope: dict[str, Any]) -> int | None:
        rank = envelope.get("rank")
        if rank is None or (type(rank) is int and 0 <= rank < limits.RANK):
            return rank
        self._problems.add("bad-record", "has a record whose rank is not one; ignored that rank", record.line)
        return None

    @staticmethod
    def _starts_anew(builder: SegmentBuilder, record: Record, key: str, envelope: dict[str, Any]) -> bool:
        """Logs get joined into one file, and containers hand out the same pids again and again."""
        segment = builder.segment
        if key == "str":
            return as_list(envelope[key])[1:] == [0] and segment.has_own_strings
        if key == schema.PROCESS and segment.process:
            return segment.process_id != as_dict(envelope[key]).get("process") or builder.is_copy_of_first(record)
        return builder.is_copy_of_first(record)
