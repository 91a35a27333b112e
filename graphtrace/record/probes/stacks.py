"""Where threads stand: the working one ten times a second, and all of them once progress has stopped."""

import time
from typing import Any

import numpy as np

from graphtrace import schema
from graphtrace.record import places, threads
from graphtrace.record.batches import batch_record
from graphtrace.record.probes.base import RecorderProbe
from graphtrace.record.probes.stall import Stall
from graphtrace.record.recording import Recording
from graphtrace.record.sites import IN_FULL

# Stacks are written at a stall, and again when its length doubles or they settle elsewhere.
_LOOK_EVERY_NS = 500_000_000
_SAMPLES_A_RECORD = 100
_REMEMBERED_STACKS = 1000
# Finer times would only take room.
_SAMPLE_GRAIN_NS = 1 << 20


class Stacks(RecorderProbe):
    name = "stacks"
    subject = "stacks"

    def install(self) -> None:
        self.restart_in_child()

    def restart_in_child(self) -> None:
        self._stall = Stall()
        self._looked_at = self._written_at = 0
        # The working thread's stack at the last look, and in the last record.
        self._seen: places.Stack | None = None
        self._written: places.Stack | None = None
        self._samples: list[tuple[int, ...]] = []
        self._sample_count = 0
        self._numbers: dict[tuple[int, places.Stack], int] = {}  # by the log that has it, and the stack
        self._next_number = 0

    def poll(self, recording: Recording) -> None:
        now, stall = time.monotonic_ns(), self._stall
        if stall.has_ended(recording, now):
            self._written = None
        if not recording.log.started:
            return
        if not stall.is_long(recording, now):
            self._sample(recording, now)
        elif now - self._looked_at >= _LOOK_EVERY_NS:
            self._look(recording, now, is_due=now - stall.since >= 2 * (self._written_at - stall.since))

    def finish(self, recording: Recording) -> None:
        if self._samples:
            recording.log.add(schema.SAMPLES, batch_record(recording.log.process["process"], np.array(self._samples).T))
            self._samples = []

    def _look(self, recording: Recording, now: int, *, is_due: bool) -> None:
        standing = threads.all_stacks(recording.ring.newest_thread())
        stack = standing[0].stack if standing else None
        has_settled = stack == self._seen
        self._looked_at, self._seen = now, stack
        if not has_settled:
            self._sample(recording, now)
        if self._written is None or (stack != self._written and (has_settled or is_due)):
            self._written, self._written_at = stack, now
            self.finish(recording)
            described = [self._describe(thread, recording.logs_replaced) for thread in standing]
            recording.log.add(schema.STACKS, {"time_ns": now, "threads": described})
            recording.flush()

    def _describe(self, standing: threads.Standing, log: int) -> dict[str, Any]:
        facts = {"thread": standing.thread, "name": standing.name}
        if (log, standing.stack) in self._numbers:
            return {**facts, "stack": self._numbers[log, standing.stack]}
        if len(self._numbers) >= _REMEMBERED_STACKS:
            self._numbers.clear()
        number = self._numbers[log, standing.stack] = self._next_number
        self._next_number += 1
        return {**facts, "stack": number, "frames": standing.stack, **standing.place}

    def _sample(self, recording: Recording, now: int) -> None:
        if recording.is_full or (found := threads.working_place(recording.ring.newest_thread())) is None:
            return
        thread, place = found
        key: tuple[object, ...] = (Stacks, *place.values())
        if key not in recording.sites.known and recording.sites.detail_for("sample") != IN_FULL:
            key, place = (Stacks,), {"location": None, "called": None}
        site = recording.sites.known.get(key) or self._recorder.add_site(
            recording, key, {"kind": "sample", "name": "sample", **place}
        )
        number, time_ns = site.tag >> schema.KIND_BITS, now - now % _SAMPLE_GRAIN_NS
        self._samples.append((self._sample_count, schema.KIND_SITE, number, thread, time_ns, 0, schema.RETURNED))
        self._sample_count += 1
        if len(self._samples) == _SAMPLES_A_RECORD:
            self.finish(recording)
