"""What is kept of one process of a running job: its compiles, its first entries and its latest ones."""

from collections import Counter, defaultdict, deque
from dataclasses import replace
from typing import Any

import numpy as np

from graphtrace import schema
from graphtrace.read.events.entries import Entries, merge
from graphtrace.read.log.segment import Item, Segment
from graphtrace.read.values import as_dict, as_int, as_list, as_text

# The first entries show how steps are numbered and what is usual. To the checks, what lies between is a gap.
FIRST_ENTRIES = 1024
LATEST_ENTRIES = 3072
_LATEST_SAMPLES = 600
# Records that go on coming for as long as the job runs, and how many of each are kept.
_LATEST_ITEMS = {schema.ALIVE: 1, schema.COUNTS: 4, schema.STACKS: 8, schema.STATUS: 16, schema.LABEL: 256}
_KNOWN_STACKS = 1000  # as many as the recorder refers back to


class Window:
    def __init__(self, segment: Segment) -> None:
        self.segment = segment  # the reader's own, which knows the process but holds only what is new
        self.next_seq = 0
        # On the process's clock: when it last began or ended something, and its last sign of life.
        self.progress_ns = self.alive_ns = 0
        self.is_cut = False
        self.executions_left_out = 0
        self.end: Item | None = None
        self._items: list[Item] = []
        self._latest: dict[str, deque[Item]] = {name: deque(maxlen=most) for name, most in _LATEST_ITEMS.items()}
        self._stacks: dict[int | None, dict[str, Any]] = {}
        self._entries: list[Entries] = []
        self._samples: list[Entries] = []
        self._unmerged = 0
        self._series_of_site: dict[int | None, str] = {}
        self._kept_from = FIRST_ENTRIES
        # Of each series, among the entries before `_kept_from`. None once some were never seen.
        self._counts: Counter[str] | None = Counter()

    @property
    def clock_offset_ns(self) -> int:
        process = self.segment.process or {}
        return int(process.get("wall_ns", 0) - process.get("monotonic_ns", 0))

    def take_news(self) -> None:
        segment = self.segment
        items, entries, samples = segment.items, segment.entries, segment.samples
        segment.items, segment.entries, segment.samples = [], None, None
        for item in items:
            self._add_item(item)
        if samples:
            self._samples = [merge([*self._samples, samples])[-_LATEST_SAMPLES:]]
        if entries:
            self.next_seq = max(self.next_seq, int(entries.seq[-1]) + 1)
            self.progress_ns = max(self.progress_ns, last_moment_ns(entries))
            self._entries.append(entries)
            self._unmerged += len(entries) + 64
            if self._unmerged > LATEST_ENTRIES:
                self._merge()
        self.alive_ns = max(self.alive_ns, self.progress_ns, (segment.end_ns or 0) - self.clock_offset_ns)

    def oldest_open(self) -> int:
        """The `seq` from which a journal may know more than the log."""
        entries = self._merge()
        still_open = entries.seq[(entries.outcome == schema.OPEN) & (entries.seq >= self.next_seq - LATEST_ENTRIES)]
        return int(still_open.min(initial=self.next_seq))

    def snapshot(self) -> Segment:
        items = self._items + [item for latest in self._latest.values() for item in latest]
        if self.is_cut and self._counts is not None:
            items.append(Item(schema.COUNTS, None, 0, body={"entries": self._kept_from, "counts": dict(self._counts)}))
        # A copy, since building a trace can change entries.
        entries = Entries.of([getattr(self._merge(), name) for name in schema.COLUMNS])
        return replace(self.segment, items=items, entries=entries, samples=next(iter(self._samples), None))

    def _add_item(self, item: Item) -> None:
        self._latest.get(item.name, self._items).append(item)
        if item.name == schema.END:
            self.end = item
        elif item.name == schema.SITE and (series := as_text(item.body.get("series"))):
            self._series_of_site[as_int(item.body.get("site"))] = series
        elif item.name == schema.STACKS:
            self._describe_stacks(item)
        elif item.compile_id:
            self.progress_ns = max(self.progress_ns, (item.time_ns or 0) - self.clock_offset_ns)

    def _describe_stacks(self, item: Item) -> None:
        """A stack that comes again has only its number, and its first record may be gone by then."""
        for thread in map(as_dict, as_list(item.body.get("threads"))):
            number = as_int(thread.get("stack"))
            if "frames" in thread:
                self._stacks[number] = {name: thread.get(name) for name in ("frames", "location", "called")}
            thread.update(self._stacks.get(number, {}))
        while len(self._stacks) > _KNOWN_STACKS:
            del self._stacks[next(iter(self._stacks))]

    def _merge(self) -> Entries:
        if self._unmerged or not self._entries:
            entries, kept_from = merge(self._entries), max(self.next_seq - LATEST_ENTRIES, self._kept_from)
            if kept_from > FIRST_ENTRIES:
                first, counted, kept = np.searchsorted(
                    entries.seq, [FIRST_ENTRIES, self._kept_from, kept_from]
                ).tolist()
                if not self.is_cut:
                    self._count(entries[:first], FIRST_ENTRIES)
                self.executions_left_out += int(np.count_nonzero(entries.kind[counted:kept] == schema.KIND_EXECUTION))
                self._count(entries[counted:kept], kept_from - self._kept_from)
                entries, self._kept_from, self.is_cut = merge([entries[:first], entries[kept:]]), kept_from, True
            self._entries, self._unmerged = [entries], 0
        return self._entries[0]

    def _count(self, entries: Entries, expected: int) -> None:
        if self._counts is None or len(entries) != expected:
            self._counts = None
            return
        sites, calls = np.unique(entries.number[entries.kind == schema.KIND_SITE], return_counts=True)
        by_series: dict[str | None, int] = defaultdict(int)
        by_series[schema.STEP_SERIES] = int(np.count_nonzero(entries.kind == schema.KIND_STEP))
        for site, number in zip(sites.tolist(), calls.tolist(), strict=True):
            by_series[self._series_of_site.get(site)] += number
        self._counts.update({series: number for series, number in by_series.items() if series and number})


def last_moment_ns(entries: Entries) -> int:
    return int((entries.start_ns + np.maximum(entries.duration_ns, 0)).max(initial=0))
