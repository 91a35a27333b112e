"""Small hand-built logs, and a comparable digest of a trace."""

import hashlib
import json
import zlib

import numpy as np

from graphtrace import schema
from graphtrace.record.batches import batch_record
from tests.support import SAMPLES

TWO_RANKS = SAMPLES / "two_ranks"
ONE_PROCESS = SAMPLES / "one_process"


def contents(trace):
    return {
        number: {
            "compiles": [(str(c.compile_id), c.function, c.status, texts(c.dumps)) for c in rank.compiles],
            "graphs": [(g.name, g.function, g.kind, texts(g.dumps)) for g in rank.graphs],
            "executions": order_of(rank),
            "phases": rank.compile_phases(),
        }
        for number, rank in trace.ranks.items()
    }


def texts(dumps):
    return {key: dump.text for key, dump in dumps.items()}


def order_of(rank):
    return [(e.graph.name, e.start_ns, e.duration_ns, e.outcome) for e in rank.executions]


def gaps(trace):
    return [(gap.index, gap.count) for gap in trace.ranks[0].gaps]


def causes(trace):
    return [problem.cause for problem in trace.problems]


class Log:
    """What one process writes."""

    def __init__(self, pid=100, rank=None, stamp="0301 10:00:00"):
        self.pid, self.rank, self.stamp = pid, rank, stamp
        self.lines = []

    def add(self, key, body=None, payload=None, frame=None, **envelope):
        record = {key: {} if body is None else body}
        if self.rank is not None:
            record["rank"] = self.rank
        if frame is not None:
            record |= {"frame_id": frame, "frame_compile_id": 0, "attempt": 0}
        record |= envelope
        if payload is not None:
            record["has_payload"] = hashlib.md5(payload.encode()).hexdigest()
        record = {name: value for name, value in record.items() if value is not ...}
        self.lines.append(f"V{self.stamp}.{len(self.lines):03}000 {self.pid} torch/x.py:1] {json.dumps(record)}")
        if payload is not None:
            self.lines += [f"\t{line}" for line in payload.split("\n")]
        return self

    def artifact(self, name, payload, encoding="string", **envelope):
        return self.add("artifact", {"name": name, "encoding": encoding}, payload, **envelope)

    def start(self, function="f", frame=0, **envelope):
        if frame == 0:
            self.add("str", ["/src/train.py", 0], rank=...)
        stack = [{"line": 7, "name": function, "filename": 0}]
        return self.add("dynamo_start", {"stack": stack}, frame=frame, **envelope)

    def finish(self, function="f", frame=0, metrics=None, **envelope):
        facts = {"co_name": function, "co_filename": "/src/train.py", "co_firstlineno": 7}
        return self.add("compilation_metrics", facts | (metrics or {}), frame=frame, **envelope)

    def compile(self, function="f", frame=0, kinds=("inference",)):
        self.start(function, frame).add("dynamo_output_graph", payload=f"graph of {function}", frame=frame)
        for kind in kinds:
            self.add("inductor_output_code", payload=f"# AOT ID: ['{frame}_{kind}']\n# {function}", frame=frame)
        return self.finish(function, frame)

    def recorded(self, process, start_s=0, **facts):
        anchor = {"wall_ns": (1_772_359_200 + start_s) * 10**9, "monotonic_ns": 0}
        body = {"process": process, "format": 1, "host": "a", "pid": self.pid, "rank": self.rank} | anchor | facts
        self.process = body
        return self.add("graphtrace_process", body, rank=...)

    def note(self, key, **body):
        """One of the recorder's records."""
        return self.add(f"graphtrace_{key}", {"process": self.process["process"], **body})

    def graph(self, number=0, frame=0, **facts):
        return self.note("graph", graph=f"graph_{number}", compile_id=f"{frame}/0", kind="inference", **facts)

    def entries(self, seqs, kind=schema.KIND_EXECUTION, number=0):
        """Each starts at `seq` microseconds."""
        return self.rows([[seq, kind, number, 1, 1000 * seq, 500, schema.RETURNED] for seq in seqs])

    def rows(self, rows):
        return self.add(schema.EXECUTION, batch_record(self.process["process"], np.array(rows, np.int64).T))

    def write_journal(self, folder, seqs, slots=8):
        """The ring after the entries `seqs` of graph 0 have been stored in it."""
        ring = np.zeros(slots, schema.JOURNAL_SLOT_FIELDS)
        for seq in seqs:
            ring[(seq + 1) % slots] = (1000 * seq + 500, 1000 * seq, 0, 1, seq + 1)
        text = json.dumps(self.process).encode()
        header = schema.JOURNAL_HEADER.pack(schema.JOURNAL_MAGIC, 1, slots, len(text), zlib.crc32(text))
        head = header + schema.JOURNAL_STATUS.pack(0, -1, -1) + text
        path = folder / f"graphtrace_{self.process['process']}.journal"
        path.write_bytes(head.ljust(schema.JOURNAL_SLOTS_AT, b"\0") + ring.tobytes())
        return path

    def __bytes__(self):
        return "".join(f"{line}\n" for line in self.lines).encode()

    def write(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(self))
        return path
