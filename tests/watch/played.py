"""A job that writes its logs and journals as the recorder does, on a clock that a test turns.

Its compiles, sites and steps are those of rank 0 of sample_traces/stuck_loader, a real DDP job. Its times are made up.
"""

import json
import lzma
import os
import socket
import time
import zlib
from functools import cache

import numpy as np

import graphtrace
from benchmarks.inputs import MadeUpRank, read_records, write_records
from graphtrace import schema
from graphtrace.read.events.journal import read_journal
from graphtrace.record.batches import batch_record
from graphtrace.schema.slots import SLOT_TYPE
from graphtrace.watch.follower import Follower
from tests.support import SAMPLES

SECOND = 10**9
SLOTS = 1 << 14
OF_THE_RUN = (schema.EXECUTION, schema.COUNTS, schema.STACKS, schema.SAMPLES, schema.ALIVE, schema.END)
SAMPLE = SAMPLES / "stuck_loader"


class Packed:
    def __init__(self, path):
        self.read_bytes = lambda: lzma.decompress(path.read_bytes())


@cache
def template():
    """The records that describe the job, its entries up to step 5, and those of that step."""
    records = read_records(Packed(next(SAMPLE.glob("*rank_0*"))))
    kept = [each for each in records if not ({*each[2], each[2].get("artifact", {}).get("name")} & set(OF_THE_RUN))]
    process = kept[0][2][schema.PROCESS]["process"]
    entries = read_journal(Packed(SAMPLE / f"graphtrace_{process}.journal.xz").read_bytes()).entries
    rows = np.array([getattr(entries, name) for name in schema.COLUMNS], np.int64)
    timeline = graphtrace.load_trace(SAMPLE).ranks[0].timeline
    fetches = timeline.seq[timeline.rows_of("loader")]
    kinds = dict(zip(timeline.seq.tolist(), (event.kind for event in timeline), strict=True))
    step = [seq for seq in range(fetches[5], fetches[6]) if kinds[seq] != "gc"]
    return kept, rows[:, : fetches[5]], rows[:, step], [kinds[seq] for seq in step]


class PlayedRank:
    def __init__(self, folder, number, size, facts):
        records, start, _, _ = template()
        records = list(MadeUpRank(number, size).records(records))
        for _, _, envelope, _ in records:
            if schema.PROCESS in envelope:
                self.process = envelope[schema.PROCESS] = envelope[schema.PROCESS] | facts
        self.id = self.process["process"]
        self.log = folder / f"dedicated_log_torch_trace_rank_{number}_{self.id}.log"
        self.journal = folder / f"graphtrace_{self.id}.journal"
        write_records(self.log, records)
        text = json.dumps(self.process).encode()
        header = schema.JOURNAL_HEADER.pack(schema.JOURNAL_MAGIC, 2, SLOTS, len(text), zlib.crc32(text))
        head = header + schema.JOURNAL_STATUS.pack(0, -1, -1) + text
        self.journal.write_bytes(head.ljust(schema.JOURNAL_SLOTS_AT + SLOTS * 32 + 8192, b"\0"))
        self.slots = np.memmap(self.journal, SLOT_TYPE, offset=schema.JOURNAL_SLOTS_AT, shape=SLOTS)
        self.heartbeat = np.memmap(self.journal, "<i8", offset=schema.JOURNAL_HEADER.size, shape=1)
        # What a reader on another host does not see yet: "slots", "heartbeat" or "log".
        self.late = set()
        self.count = self.quiet_since = self.last_alive = 0
        self._unstored, self._unlogged, self._lines = [], [], []
        self.add(start.copy())

    def add(self, rows):
        rows[schema.SEQ] = self.count + np.arange(rows.shape[1])
        self.count += rows.shape[1]
        self._unstored.append(rows), self._unlogged.append(rows)

    def write(self, now, key, **body):
        wall = (now + self.process["wall_ns"] - self.process["monotonic_ns"]) // SECOND
        record = json.dumps({key: {"process": self.id, **body}, "rank": self.process["rank"]})
        stamp = time.strftime("%m%d %H:%M:%S", time.gmtime(wall))
        self._lines.append(f"V{stamp}.000000 {self.process['pid']} graphtrace:0] {record}\n")

    def tick(self, now, drains):
        if drains and self._unlogged:
            rows, self._unlogged, self.quiet_since = np.hstack(self._unlogged), [], now
            self.write(now, schema.EXECUTION, **batch_record(self.id, rows))
        elif drains and now - self.quiet_since >= max(2 * SECOND, 1.25 * (self.last_alive - self.quiet_since)):
            self.write(now, schema.ALIVE, time_ns=now)
            self.last_alive = now
        if "heartbeat" not in self.late:
            self.heartbeat[0] = now
        if "slots" not in self.late and self._unstored:
            seq, kind, number, thread, start, duration, _ = np.hstack(self._unstored)[:, -SLOTS:]
            fields = np.where(duration < 0, 0, start + duration), start, number << 2 | kind, thread, seq + 1
            self.slots[(seq + 1) % SLOTS] = np.rec.fromarrays(fields, dtype=SLOT_TYPE)
            self._unstored = []
        if "log" not in self.late and self._lines:
            with open(self.log, "a") as log:
                log.writelines(self._lines)
            self._lines = []


class PlayedJob:
    """Its first five steps are recorded ones. `is_here` gives its ranks this host and this process's pid."""

    def __init__(self, folder, size=2, steps_a_second=10, is_here=False, patience_s=None, without=(), **facts):
        folder.mkdir(parents=True, exist_ok=True)
        records, start, step, kinds = template()
        clocks = {name: records[0][2][schema.PROCESS][name] for name in ("wall_ns", "monotonic_ns")}
        facts = (
            clocks
            | {"launcher": None}
            | ({"host": socket.gethostname(), "pid": os.getpid()} if is_here else {})
            | facts
        )
        self.ranks = [PlayedRank(folder, number, size, facts) for number in range(size)]
        self.now = int(start[schema.START].max()) + SECOND // 10
        self.offset = clocks["wall_ns"] - clocks["monotonic_ns"]
        self.step = step[:, [kind not in without for kind in kinds]]
        self.kinds = [kind for kind in kinds if kind not in without]
        self.steps, self.steps_a_second, self.seconds = 5, steps_a_second, 0
        self.follower = Follower(str(folder), patience_s and patience_s * SECOND)
        self.findings = []

    def run(self, seconds, watched=True):
        for _ in range(seconds):
            if self.steps_a_second:
                self._add_steps()
            self.now, self.seconds = self.now + SECOND, self.seconds + 1
            for rank in self.ranks:
                rank.tick(self.now, drains=self.seconds % 2 == 0)
            if watched:
                self.refresh()
        return self

    def refresh(self):
        refresh = self.follower.refresh(self.now + self.offset)
        assert refresh.problems == []
        self.status = refresh.status
        self.findings += [(self.seconds, finding) for finding in refresh.findings]

    def stall(self, stuck):
        """One rank stays in its next fetch, and the others in the collective that follows."""
        for rank in self.ranks:
            rows = self.rows_of_steps(1)[:, : 1 if rank is self.ranks[stuck] else self.kinds.index("collective") + 1]
            rows[schema.DURATION, -1], rows[schema.OUTCOME, -1] = -1, schema.OPEN
            rank.add(rows)
        self.steps_a_second = 0
        return self

    def end(self):
        for rank in self.ranks:
            rank.late.clear()
            rank.tick(self.now, drains=True)
            rank.write(self.now, schema.END, time_ns=self.now, entries=rank.count, error=None)
            rank.tick(self.now, drains=False)
            rank.journal.unlink()
        self.refresh()
        return self

    def errors(self):
        return [(second, finding) for second, finding in self.findings if finding.severity != "info"]

    def _add_steps(self):
        for rank in self.ranks:
            rank.add(self.rows_of_steps(self.steps_a_second))
        self.steps += self.steps_a_second

    def rows_of_steps(self, count):
        rows = np.tile(self.step, count)
        each_ns = SECOND // self.steps_a_second // self.step.shape[1]
        rows[schema.START], rows[schema.DURATION] = self.now + each_ns * np.arange(rows.shape[1]), each_ns - 1000
        return rows
