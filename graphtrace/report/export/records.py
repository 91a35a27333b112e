"""Every record of the log as a JSON line."""

import json
from collections.abc import Iterator

import orjson

from graphtrace.model import Trace
from graphtrace.read.log.raw import raw_records


def record_lines(trace: Trace) -> Iterator[bytes]:
    for record in raw_records(trace):
        try:
            yield orjson.dumps(record) + b"\n"
        except TypeError:  # lone surrogates, or very deep nesting
            yield json.dumps(record).encode() + b"\n"
