"""Makes large traces from real recordings: python -m benchmarks.inputs FOLDER [NAME...]

Each made-up rank gets its own pid, host, device, paths, addresses, cache keys and times, since plain copies would
flatter deduplication.
"""

import base64
import hashlib
import json
import re
import shutil
import sys
import uuid
import zlib
from pathlib import Path

import numpy as np

from graphtrace import schema
from graphtrace.read.events.batches import decode_records
from graphtrace.read.events.journal import read_journal
from graphtrace.record.batches import batch_record
from tests.support import JOBS, job_environment, run_job

LONG_RUN = Path(__file__).with_name("long_run.py")
LONG_DDP_RUN = Path(__file__).with_name("long_ddp_run.py")
RANKS_PER_HOST = 8
# name: (script, ranks, environment)
RECORDINGS = {
    "ddp": (JOBS / "ddp.py", 2, {}),
    "one-rank": (JOBS / "gpt2.py", 1, {}),
    "10k": (LONG_RUN, 2, {"STEPS": 2_000}),
    "10k-ddp": (LONG_DDP_RUN, 2, {"STEPS": 2_000}),
    "10k-hang": (LONG_DDP_RUN, 2, {"STEPS": 2_000, "HANG": 1}),
    "trainer": (JOBS / "trainer.py", 1, {}),
    "200k-executions": (LONG_RUN, 1, {"STEPS": 40_000}),
    "2m-executions": (LONG_RUN, 1, {"STEPS": 400_000}),
}
# name: (recording, ranks). In those from a long run, only the rank that ODD_RANK names is made from rank 1.
MULTIPLIED = {"64-ranks": ("ddp", 64), "102-ranks": ("10k", 102), "1024-ranks": ("10k", 1024)}
MULTIPLIED |= {
    f"{size}-small-{kind}": (source, size)
    for size in (1000, 10_000)
    for kind, source in {"ranks": "10k", "ddp-ranks": "10k-ddp", "hung-ranks": "10k-hang"}.items()
}
# The dumps that small ranks keep.
SMALL_DUMPS = {"inductor_output_code", "inductor_post_grad_graph", schema.EXECUTION}
ODD_RANK = 77
# name: (recording, how many times as long each dump is)
INFLATED = {"10x-dumps": ("one-rank", 10)}
NAMES = [*RECORDINGS, *MULTIPLIED, *INFLATED]

HEADER = re.compile(r"(V\d{4} \d\d:\d\d:\d\d\.)\d{6} \d+ (\S+) (.*)")
NUMBERS = re.compile(r"(?<![\d.])(?:1[34]\d{13}|9\d{13})(?!\d)")  # object addresses
KEYS = re.compile(r"\b[acf][a-z2-7]{51}\b")
EVENT_TIME = re.compile(r'(?<="ts": )\d+\.?\d*')


def make(folder, name):
    """The folder of this input, made if it is not there yet."""
    target, draft = folder / name, folder / f"{name}.draft"
    if target.exists():
        return target
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    if name in RECORDINGS:
        script, ranks, env = RECORDINGS[name]
        run_job(script, job_environment(draft, uuid.uuid4().hex, **env), ranks, "HANG" in env and "last step")
    elif name in MULTIPLIED:
        source, size = MULTIPLIED[name]
        logs = sorted(map(read_records, make(folder, source).glob("*.log")), key=rank_of)
        if "small" in name:
            logs = [list(filter(is_small, records)) for records in logs]
        for rank in range(size):
            records = logs[rank == ODD_RANK if source.startswith("10k") else rank % 2]
            path = draft / f"dedicated_log_torch_trace_rank_{rank}_{uuid.uuid4().hex[:8]}.log"
            made_up = MadeUpRank(rank, size, has_a_gpu="hung" not in name)
            write_records(path, made_up.records(records))
            for journal in make(folder, source).glob(f"*{records[0][2][schema.PROCESS]['process']}.journal"):
                (draft / f"graphtrace_{made_up.process}.journal").write_bytes(made_up.journal(journal.read_bytes()))
    else:
        source, times = INFLATED[name]
        (log,) = make(folder, source).glob("*.log")
        write_records(draft / log.name, (inflate(record, times) for record in read_records(log)))
    return draft.rename(target)


def read_records(path):
    """(stamp, place, envelope, payload) for each record."""
    records = []
    for text in re.split(r"\n(?!\t)", path.read_bytes().decode().removesuffix("\n")):
        head, *lines = text.split("\n\t")
        stamp, place, envelope = HEADER.fullmatch(head).groups()
        records.append((stamp, place, json.loads(envelope), "\n".join(lines) if lines else None))
    return records


def write_records(path, records):
    """Mends the checksums, and the keys that are made of them."""
    digests, pid = {}, None
    with open(path, "w", encoding="utf-8", newline="") as file:
        for number, (stamp, place, envelope, payload) in enumerate(records):
            pid = pid or envelope[schema.PROCESS]["pid"]
            if payload is not None:
                digest = digests[envelope["has_payload"]] = hashlib.md5(payload.encode()).hexdigest()
                envelope = envelope | {"has_payload": digest}
            if graph := envelope.get(schema.GRAPH):
                keys = {key: digests.get(graph[key]) for key in ("code_md5", "post_grad_md5")}
                envelope = envelope | {schema.GRAPH: graph | keys}
            file.write(f"{stamp}{min(number // 4, 999):03}000 {pid} {place} {json.dumps(envelope)}\n")
            if payload is not None:
                file.write("\t" + payload.replace("\n", "\n\t") + "\n")


def is_small(record):
    _, _, envelope, payload = record
    key, body = next(iter(envelope.items()))
    return payload is None or (body["name"] if key == "artifact" else key) in SMALL_DUMPS


def rank_of(records):
    return next(envelope["rank"] for _, _, envelope, _ in records if "rank" in envelope)


def inflate(record, times):
    """Adds comment lines, all different, to the dumps that are code."""
    stamp, place, envelope, payload = record
    if payload and not payload.lstrip().startswith(("{", "[")):
        lines = payload.split("\n")
        payload += "".join(f"\n# {copy}.{n} {line}" for copy in range(1, times) for n, line in enumerate(lines))
    return stamp, place, envelope, payload


class MadeUpRank:
    def __init__(self, rank, size, has_a_gpu=True):
        self.rank, self.size, self.has_a_gpu = rank, size, has_a_gpu
        self.host, self.device = divmod(rank, RANKS_PER_HOST)
        self.random = np.random.default_rng(rank)
        self.process = self.random.bytes(8).hex()
        self.skew_us = int(np.random.default_rng(self.host).integers(2_000_000))
        self.pid = int(self.random.integers(1000, 4_000_000))
        self.address_shift = 16 * int(self.random.integers(2**30))

    def records(self, records):
        for stamp, place, envelope, payload in records:
            key, body = next(iter(envelope.items()))
            if key == "artifact" and body["name"] == schema.EXECUTION:
                payload = json.dumps(self.single(json.loads(payload)))
            elif key == "chromium_event":
                payload = EVENT_TIME.sub(lambda time: str(float(time[0]) + self.skew_us), payload)
            elif payload is not None:
                payload = self.text(payload)
            rank = {"rank": self.rank} if "rank" in envelope else {}
            yield stamp, place, envelope | {key: self.body(key, body)} | rank, payload

    def body(self, key, body):
        if key == schema.PROCESS:
            names = {"host": f"node{self.host}", "launcher": f"agent{self.host}", "process": self.process}
            numbers = {"rank": self.rank, "world_size": self.size, "pid": self.pid}
            return body | names | numbers | {"wall_ns": body["wall_ns"] + 1000 * self.skew_us}
        if key == schema.EXECUTION:
            return self.batch(body)
        if key == schema.GROUP:
            return body | {"process": self.process, "members": [[0, self.size, 1]]}
        if key.endswith("compilation_metrics"):
            times = {name: value for name, value in body.items() if name.endswith("_us") and value}
            moved = {name: self.skew_us + us if us > 10**15 else us + self.rank for name, us in times.items()}
            return body | moved
        if isinstance(body, dict) and "process" in body:
            return (
                body
                | {"process": self.process}
                | ({"devices": ["cuda"]} if key == schema.GRAPH and self.has_a_gpu else {})
            )
        return body

    def journal(self, data):
        text = json.dumps(self.body(schema.PROCESS, read_journal(data).record)).encode()
        magic, version, slots, _, _ = schema.JOURNAL_HEADER.unpack_from(data)
        heartbeat, _, _ = schema.JOURNAL_STATUS.unpack_from(data, schema.JOURNAL_HEADER.size)
        head = schema.JOURNAL_HEADER.pack(magic, version, slots, len(text), zlib.crc32(text))
        head += schema.JOURNAL_STATUS.pack(heartbeat, self.rank, self.size) + text
        return head.ljust(schema.JOURNAL_SLOTS_AT, b"\0") + data[schema.JOURNAL_SLOTS_AT :]

    def single(self, execution):
        start, duration = divmod(int(self.random.random() * 2000**2), 2000)
        times = {"start_ns": execution["start_ns"] + start}
        if execution["duration_ns"] is not None:
            times["duration_ns"] = execution["duration_ns"] + duration
        return execution | times | {"process": self.process}

    def batch(self, body):
        if body["count"] < 10:  # hundreds of these lie between the single records, and would take most of the time
            return body | {"process": self.process}
        entries, _ = decode_records([], [body])
        columns = np.array([getattr(entries, name) for name in schema.COLUMNS], "<i8")
        jitter = self.random.integers(2000, size=(2, len(entries)))
        columns[schema.START] += jitter[0]
        columns[schema.DURATION] += jitter[1] * (entries.duration_ns >= 0)
        return batch_record(self.process, columns)

    def text(self, text):
        if self.has_a_gpu:
            text = text.replace(']cpu"', f']cuda:{self.device}"').replace("'cpu'", f"'cuda:{self.device}'")
        text = text.replace("/tmp/", f"/scratch/node{self.host}/{self.device}/")
        text = NUMBERS.sub(lambda number: str(int(number[0]) + self.address_shift), text)
        return KEYS.sub(lambda key: key[0][0] + self.key(key[0]), text)

    def key(self, key):
        return base64.b32encode(hashlib.sha256(f"{key}{self.device}".encode()).digest()).decode().lower()[:51]


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(f"{__doc__}\nNames: {' '.join(NAMES)}")
    for name in sys.argv[2:] or NAMES:
        print(make(Path(sys.argv[1]), name), flush=True)
