"""Fuzzes the reader from bytes to Trace: python -m tests.fuzz.splitter -max_total_time=600

Needs atheris. Any exception but TraceError is a fault.
"""

import gzip
import re
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["graphtrace"]):
    from graphtrace.model import TraceError
    from graphtrace.read.files import decode
    from graphtrace.read.load import load_runs

from tests.read.logs import ONE_PROCESS


def seeds():
    """One short record of each kind from a real log, in a few forms."""
    by_kind = {}
    for record in re.split(rb"\n(?!\t)", next(ONE_PROCESS.glob("*.log")).read_bytes()):
        head, newline, payload = record.partition(b"\n")
        head = re.sub(rb'"\w+": (null|"(?:[^"\\]|\\.){200,}"), ', b"", head)
        by_kind.setdefault(re.sub(rb"\d", b"", head.partition(b"] ")[2])[:45], head + newline + payload[:300] + b"\n")
    records = list(by_kind.values())
    for log in (b"".join(records), *(b"".join(records[n : n + 4]) for n in range(0, len(records), 4))):
        yield from (log, gzip.compress(log), log.decode().encode("utf-16"), log.replace(b"\n", b"\r\n"))
        yield from (log.replace(b"\n", b"\n12:00:01 [rank0]:"), log.replace(b"\n\t", b"\n    "))


def main(folder):
    def read(data):
        (folder / "input").write_bytes(data)
        try:
            traces = load_runs(folder / "input")
        except TraceError:
            return
        for rank in (rank for trace in traces for rank in trace.ranks.values()):
            rank.compile_phases()
            assert all(
                isinstance(dump.text, str) for holder in (rank, *rank.compiles) for dump in holder.dumps.values()
            )

    decode._CHUNK_BYTES = 997
    (folder / "corpus").mkdir()
    for number, seed in enumerate(seeds()):
        (folder / "corpus" / str(number)).write_bytes(seed)
    atheris.Setup([*sys.argv, str(folder / "corpus")], read)
    atheris.Fuzz()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
