"""A run's records as PyTorch logged them, for questions that the model does not answer."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from graphtrace.model import Trace
from graphtrace.read.files.decode import Decoder
from graphtrace.read.files.unpack import Stream, members
from graphtrace.read.limits import LimitExceeded
from graphtrace.read.log import payload
from graphtrace.read.log.file import is_binary
from graphtrace.read.log.scan import pid_of
from graphtrace.read.log.split import Splitter
from graphtrace.read.problems import Problems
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
            for member in members(path, path, Problems()):
                if not is_binary(member.stream.head):
                    yield from _records(member.stream, ranks)


def _records(stream: Stream, ranks: dict[tuple[str, int], int]) -> Iterator[dict[str, Any]]:
    file = os.path.abspath(stream.name)
    for record in Splitter(Problems()).split(Decoder(stream, Problems())):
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
