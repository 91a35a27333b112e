"""From lines to records: a header line with JSON, then the payload's lines, each after a tab."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from graphtrace.read import limits
from graphtrace.read.files.decode import Chunk
from graphtrace.read.log.prefixes import Prefixes, channel_of
from graphtrace.read.log.stretches import Stretch, find_stretches
from graphtrace.read.problems import Problems

HEADER = re.compile(rb'V(\d{4} \d\d:\d\d:\d\d\.\d{3,9}) +(\d{1,20}) [^\]\n]{1,512}\] (?=\{"|\{?\r*$)', re.M)
_CUT_HEADER = re.compile(rb"V(\d{0,4}|\d{4} [\d:.]{0,15}|\d{4} [\d:.]{15} [^\]]*\]?)$")
_BETWEEN_RECORDS = re.compile(rb"\n(?!\t)")
_RETURN = ord("\r")
_MOST_BLANK_LINES = 1000
_BYTES_PER_BLOCK = 64  # what Python needs to hold one


@dataclass(slots=True)
class Record:
    line: int
    stamp: bytes  # "1225 04:00:00.123000"
    pid: bytes
    envelope: bytes
    envelope_offset: int | None
    blocks: list[bytes]  # see payload.assemble
    blocks_offset: int | None = None  # set if the blocks stand in the file just so, one after another
    line_end: bytes = b""  # carriage returns that were added to each line
    size: int = 0
    blanks: int = 0
    last: bool = False  # nothing of its writer follows
    payload_is_lost: bool = False  # and that has been reported


def records_in(piece: Record | Stretch) -> Iterator[Record]:
    if isinstance(piece, Record):
        yield piece
        return
    line, offset = piece.line, piece.offset
    for text in _BETWEEN_RECORDS.split(piece.text):
        head, newline, block = text.partition(b"\n")
        record = Record(line, head[1 : len(piece.first_stamp) + 1], piece.pid, head.partition(b"] ")[2], None, [])
        record.blocks += [block] if newline else []
        if offset is not None:
            record.envelope_offset = offset + len(head) - len(record.envelope)
            record.blocks_offset = offset + len(head) + 1 if newline else None
            offset += len(text) + 1
        line += text.count(b"\n") + 1
        yield record


def _joined(record: Record | Stretch) -> Record | Stretch:
    """Mends a payload that only the borders of chunks divide."""
    if isinstance(record, Record) and record.blocks_offset is not None and len(record.blocks) > 1:
        record.blocks = [b"\n".join(record.blocks)]
    return record


class Splitter:
    """Lines of several writers can be mixed, so each channel (line prefix) has its own open record."""

    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._prefixes = Prefixes()
        self._open: dict[bytes, Record] = {}
        self._channel_by_pid: dict[bytes, bytes] = {}
        self._latest = b""
        self._closed: list[Record | Stretch] = []
        self._last_other_line = (0, b"")

    def split(self, chunks: Iterable[Chunk]) -> Iterator[Record | Stretch]:
        line_count = 0
        for chunk in chunks:
            line_count = chunk.first_line + len(chunk.newlines) - 1
            self._read_chunk(chunk)
            yield from map(_joined, self._closed)
            self._closed.clear()
        line, text = self._last_other_line
        cut_in_header = line == line_count and _CUT_HEADER.match(text)
        if cut_in_header and self._open:
            self._problems.add("truncated", "ends inside a record, which was left out", line)
        for record in self._open.values():
            record.last = not cut_in_header
            yield _joined(record)

    def _read_chunk(self, chunk: Chunk) -> None:
        data, newlines = chunk.data, chunk.newlines
        if b"]" not in data and not (self._open and (len(newlines) < 10_000 or b"\t" in data or b"  " in data)):
            return
        # Only lines that do not start with a tab are visited; the tab lines after each are one block.
        starts = np.concatenate(([0], newlines[:-1] + 1))
        heads = np.flatnonzero(np.frombuffer(data, np.uint8)[starts] != ord("\t"))
        bounds = np.append(starts[heads], len(data))
        if bounds[0]:
            self._add_block(b"", data[: bounds[0] - 1], chunk.offset, chunk.first_line)
        places = np.stack([heads + chunk.first_line, bounds[:-1], newlines[heads], bounds[1:]], axis=1)
        done = 0
        if header := HEADER.match(data, bounds[0]):
            for position, stretch in find_stretches(chunk, heads, bounds[:-1], header[2]):
                self._read_lines(chunk, places[done:position].tolist())
                done = position + (len(stretch) if self._take_stretch(stretch) else 0)
        self._read_lines(chunk, places[done:].tolist())

    def _take_stretch(self, stretch: Stretch) -> bool:
        if self._latest or self._open.keys() - {b""}:
            return False
        self._closed += [*self._open.values(), stretch]
        self._open.clear()
        return True

    def _read_lines(self, chunk: Chunk, places: list[list[int]]) -> None:
        data = chunk.data
        for line, start, end, following in places:
            header = HEADER.match(data, start, end)
            if header and self._take_plain_record(header, end, following, line, chunk):
                continue
            if header := header or self._header_within(data, start, end):
                self._start_record(header, start, end, line, chunk)
            else:
                self._add_other_line(data[start:end], line)
            if following > end + 1:
                offset = None if chunk.offset is None else chunk.offset + end + 1
                self._add_block(b"", data[end + 1 : following - 1], offset, line + 1)

    def _take_plain_record(self, header: re.Match[bytes], end: int, following: int, line: int, chunk: Chunk) -> bool:
        """A short cut for a log as PyTorch wrote it: no prefix, no carriage return, and the same writer as before."""
        data, _, _, offset = chunk
        stamp, pid = header.groups()
        earlier = self._open.get(b"")
        if earlier is None or earlier.pid != pid or self._latest or offset is None or data[end - 1] == _RETURN:
            return False
        self._closed.append(earlier)
        at = header.end()
        record = self._open[b""] = Record(line, stamp, pid, data[at:end], offset + at, [])
        if following > end + 1:
            record.blocks.append(data[end + 1 : following - 1])
            record.blocks_offset, record.size = offset + end + 1, following - end - 1
        return True

    def _header_within(self, data: bytes, start: int, end: int) -> re.Match[bytes] | None:
        header = HEADER.search(data, start, end) if data.find(b"] ", start, end) > 0 else None
        if header and self._open:
            # A dump can quote a record; its line has a tab after the prefix.
            before = data[start : header.start()]
            if (prefix := self._prefixes.match(before)) and before[len(prefix) :].startswith(b"\t"):
                return None
        return header

    def _start_record(self, header: re.Match[bytes], start: int, end: int, line: int, chunk: Chunk) -> None:
        channel = b""
        if header.start() > start:
            prefix = chunk.data[start : header.start()]
            self._prefixes.learn(prefix)
            channel = channel_of(prefix)
        stamp, pid = header.groups()
        earlier = self._channel_by_pid.get(pid, channel)
        if earlier != channel and earlier in self._open and self._open[earlier].pid == pid:
            self._closed.append(self._open.pop(earlier))
        if channel in self._open:
            self._closed.append(self._open.pop(channel))
        text = chunk.data[header.end() : end]
        envelope = text.rstrip(b"\r")
        offset = None if chunk.offset is None else chunk.offset + header.end()
        self._open[channel] = Record(line, stamp, pid, envelope, offset, [], line_end=text[len(envelope) :])
        self._channel_by_pid[pid] = self._latest = channel

    def _add_other_line(self, text: bytes, line: int) -> None:
        prefix = self._prefixes.match(text)
        rest = text[len(prefix) :]
        if rest.startswith((b"\t", b" ")) or not rest.rstrip(b"\r"):
            self._add_block(channel_of(prefix) if prefix else b"", rest, None, line)
        else:
            self._last_other_line = (line, rest[:600])
            if b'"has_payload": "' in rest[-200:] or b'"frame_compile_id": ' in rest[-200:]:
                self._problems.add("bad-record", "has a record whose start is missing; it was left out", line)

    def _add_block(self, channel: bytes, block: bytes, offset: int | None, line: int) -> None:
        record = self._open.get(channel) or self._open.get(self._latest)
        if record is None:
            if line == 1 and block.startswith(b"\t"):
                self._problems.add("truncated", "starts inside a record, which was left out", line)
            return
        if record.line_end:
            block, offset = block.replace(record.line_end + b"\n", b"\n").removesuffix(record.line_end), None
        record.blanks = 0 if block else record.blanks + 1
        if not record.blocks:
            record.blocks_offset = offset
        elif record.blocks_offset is not None and offset != record.blocks_offset + record.size:
            record.blocks_offset = None
        record.size += len(block) + 1
        if record.size + _BYTES_PER_BLOCK * len(record.blocks) > limits.RECORD_BYTES:
            message = f"has a record over {limits.RECORD_BYTES // limits.MIB} MiB, far more than PyTorch writes"
            raise limits.LimitExceeded(message)
        if record.blanks <= _MOST_BLANK_LINES:
            record.blocks.append(block)
