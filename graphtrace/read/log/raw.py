"""A run's records as PyTorch logged them, for questions that the model does not answer."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from graphtrace.model import Trace
from graphtrace.read.files.decode import Decoder
from graphtrace.read.files.find import InputFile
from graphtrace.read.files.unpack import members
from graphtrace.read.limits import LimitExceeded
from graphtrace.read.log import payload, tlparse
from graphtrace.read.log.file import is_binary
from graphtrace.read.log.scan import pid_of
from graphtrace.read.log.split import Record, Splitter, records_in
from graphtrace.read.problems import Problems
from graphtrace.read.profiles.json_stream import is_trace_event_file
from graphtrace.read.values import as_dict, as_text, parse_json


def raw_records(trace: Trace) -> Iterator[dict[str, Any]]:
    """Reads the files again. What cannot be read is passed over, since `trace.problems` already has it."""
    ranks = {
        (os.path.abspath(file), process.pid): number
        for number, rank in trace.ranks.items()
        for process in rank.processes
        for file in process.files
    }
    for path in trace.files:
        with suppress(LimitExceeded, OSError):
            for name, records in _logs_in(path):
                yield from _described(os.path.abspath(name), records, ranks)


def _logs_in(path: str) -> Iterator[tuple[str, Iterator[Record]]]:
    record_lists = []
    for member in members(path, path, Problems()):
        stream = member.stream
        if tlparse.is_record_list(stream.head):
            record_lists.append(tlparse.read_record_list(stream))
        elif not is_binary(stream.head) and not is_trace_event_file(stream.head):
            pieces = Splitter(Problems()).split(Decoder(stream, Problems()))
            yield stream.name, chain.from_iterable(map(records_in, pieces))
    for listed, records in tlparse.with_records(InputFile(path, path, 0, "named"), record_lists):
        yield listed.name, records


def _described(file: str, records: Iterator[Record], ranks: dict[tuple[str, int], int]) -> Iterator[dict[str, Any]]:
    for record in records:
        pid = int(pid_of(record))
        try:
            envelope = as_dict(parse_json(record.envelope))
        except ValueError:
            continue
        if (file, pid) in ranks:
            md5 = as_text(envelope.get("has_payload"))
            text = payload.assemble(record.blocks, md5).data.decode(errors="replace") if md5 else None
            place = {"rank": ranks[file, pid], "pid": pid, "line": record.line, "time": record.stamp.decode()}
            yield place | {"record": envelope, "payload": text}
