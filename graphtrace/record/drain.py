"""Moves entries and labels from the journal into the log."""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphtrace import schema
from graphtrace.record import faults
from graphtrace.record.batches import batch_record, single_record
from graphtrace.record.labels import REMEMBERED, Labels
from graphtrace.record.log import Log
from graphtrace.record.ring import SLOTS, Ring
from graphtrace.schema.slots import Columns, to_columns

SINGLE_RECORDS = 1000
DEFAULT_MAX_MB = 1024
# The journal's counts are renewed at every drain. The log needs them only should a part of it be lost.
_COUNTS_EVERY_NS = 10 * 10**9


Slots = NDArray[np.void]


class Taken(NamedTuple):
    """What has come out of the ring since the last drain."""

    late: Slots  # the ends of entries that were taken while open
    runs: list[Slots]
    labels: list[tuple[int, str]]
    counts: dict[str | None, int]


def take(ring: Ring, labels: Labels, counts: dict[str | None, int]) -> Taken:
    ring.save(ring.newest())
    # In this order, so that an entry comes after its label and before its end.
    return Taken(ring.take_late(), ring.take_saved(), labels.take_new(), counts)


class Drain:
    def __init__(self, log: Log, compile_id_of: Callable[[int], str | None]) -> None:
        self.full = False
        self.next_ticket = self._logged_to = 1
        self._log = log
        self._compile_id_of = compile_id_of
        self._process = log.process["process"]
        self._max_mb = _max_mb()
        # Enough for any mark that the ring holds or that is still to come.
        self._recent_labels: deque[tuple[int, str]] = deque(maxlen=SLOTS + REMEMBERED)
        # The graphs of the single records. None once they have been summed up, and batches follow.
        self._singles: list[int] | None = []
        self._logged_counts: dict[str | None, int] = {}
        self._counts_logged_at = 0

    def write(self, taken: Taken) -> None:
        late, runs, labels, counts = taken
        self._recent_labels += labels
        if labels and self._has_room():
            self._add_labels(labels)
        # Past the size limit, only what the log shows as open gets its end.
        late = late.compress(late["ticket"] < self._logged_to) if self.full else late
        for slots in runs:
            new = slots[np.searchsorted(slots["ticket"], self.next_ticket) :]
            # The ends that the last batch lacked go with the next, which saves a record.
            if len(late) and len(new) and self._singles is None and self._has_room():
                new, late = np.concatenate([late, new]), late[:0]
            self._add_new(new)
        if len(late):
            self._add_batch(to_columns(late))
        if time.monotonic_ns() - self._counts_logged_at >= _COUNTS_EVERY_NS:
            self.add_counts(counts)

    def add_counts(self, counts: dict[str | None, int]) -> None:
        if counts != self._logged_counts and not self.full:
            self._logged_counts, self._counts_logged_at = counts, time.monotonic_ns()
            self._log.add_here(schema.COUNTS, counts_record(counts))

    def repeat_recent(self, ring: Ring) -> None:
        """For a new log: what the old one had and the ring still holds."""
        self._add_labels(self._recent_labels)
        self._logged_counts, self._counts_logged_at = {}, 0
        if len(slots := ring.still_held(self.next_ticket)):
            self._add_batch(to_columns(slots))

    def finish(self, counts: dict[str | None, int]) -> None:
        self.add_counts(counts)
        self.end_singles()

    def end_singles(self) -> None:
        """tlparse compares ranks by the last artifact whose name holds "graph_execution", in PyTorch's own form."""
        numbers, self._singles = self._singles, None
        if numbers:
            order = [{"compile_id": self._compile_id_of(number)} for number in numbers]
            self._log.add_artifact(schema.PYTORCH_ORDER, {"graph_execution_order": order})

    def _add_labels(self, labels: Iterable[tuple[int, str]]) -> None:
        for number, text in labels:
            self._log.add_here(schema.LABEL, {"label": number, "text": text})

    def _add_new(self, slots: NDArray[np.void]) -> None:
        if len(slots):
            entries = to_columns(slots)
            added = self._add_singles(entries)
            if added < len(slots) and self._has_room():
                self._add_batch(entries[:, added:])
                added = len(slots)
            if added:
                self._logged_to = int(slots["ticket"][added - 1]) + 1
            self.next_ticket = int(slots["ticket"][-1]) + 1

    def _add_batch(self, entries: Columns) -> None:
        self._log.add_here(schema.EXECUTION, batch_record(self._process, entries))

    def _add_singles(self, entries: Columns) -> int:
        """Returns how many entries it took. Marks go between the executions, so a cut log has no holes."""
        added = 0
        if self._singles is None:
            return added
        for index in np.flatnonzero(entries[schema.KIND] == schema.KIND_EXECUTION).tolist():
            if self._singles is None or not self._has_room():
                break
            if added < index:
                self._add_batch(entries[:, added:index])
            entry = entries[:, index].tolist()
            self._log.add_artifact(schema.EXECUTION, single_record(self._process, entry))
            added = index + 1
            self._singles.append(entry[schema.NUMBER])
            if len(self._singles) == SINGLE_RECORDS:
                self.end_singles()
        return added

    def _has_room(self) -> bool:
        if not self.full and self._log.size >= self._max_mb * 2**20:
            self.full = True
            message = faults.warn_once(
                f"the trace has reached GRAPHTRACE_MAX_MB={self._max_mb:g}, so from here on only the newest "
                f"{SLOTS:,} executions are kept; raise it to keep all"
            )
            self.end_singles()
            self._log.add_here(schema.NOTICE, {"cause": "size-limit", "message": message})
        return not self.full


def counts_record(counts: dict[str | None, int]) -> dict[str, object]:
    return {"entries": counts[None], "counts": {series: count for series, count in counts.items() if series}}


def _max_mb() -> float:
    text = os.environ.get("GRAPHTRACE_MAX_MB") or str(DEFAULT_MAX_MB)
    try:
        limit = float(text)
    except ValueError:
        limit = math.nan
    if limit >= 0:
        return limit
    faults.warn_once(f"GRAPHTRACE_MAX_MB={text!r} is not a number of megabytes; using {DEFAULT_MAX_MB}")
    return DEFAULT_MAX_MB
