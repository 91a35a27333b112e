"""The log of a block that begins while the process is being recorded already. It gets a copy of what happens."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from graphtrace import schema
from graphtrace.record.drain import Drain, Slots, Taken
from graphtrace.record.endings import end_record
from graphtrace.record.graph_records import repeat_graph
from graphtrace.record.graphs import KnownGraph
from graphtrace.record.log import Log
from graphtrace.record.torch_log import TorchLog

Counts = dict[str | None, int]
DescribedGraphs = dict[int, tuple[KnownGraph, dict[str, Any]]]  # by number, each with its record


class Excerpt:
    """Its entries and series are numbered from its own start, so it reads like the log of a whole process."""

    def __init__(self, torch_log: TorchLog, process: schema.ProcessRecord) -> None:
        self.log = Log(torch_log, process, is_late=True)
        self.graphs: DescribedGraphs = {}
        self._drain = Drain(self.log, lambda number: self.graphs.get(number, (None, {}))[1].get("compile_id"))

    def begin(self, first_ticket: int, counts: Counts, descriptions: Iterable[tuple[str, Mapping[str, Any]]]) -> None:
        self._tickets_before = first_ticket - 1
        self._counts_before = {**counts, None: self._tickets_before}
        for key, description in descriptions:
            if "instead_of" not in description:
                self.log.add(key, description)
        self.log.flush()

    def write(self, taken: Taken, graphs: DescribedGraphs) -> None:
        runs = [self._own(run) for run in taken.runs]
        for tag in np.unique(np.concatenate([run["tag"] for run in runs])).tolist() if runs else ():
            number, kind = divmod(tag, 1 << schema.KIND_BITS)
            if kind == schema.KIND_EXECUTION and number in graphs and number not in self.graphs:
                known, record = self.graphs[number] = graphs[number]
                repeat_graph(self.log, known, {"earlier": record["compile_id"], **record})
        self._drain.write(Taken(self._own(taken.late), runs, taken.labels, self._own_counts(taken.counts)))

    def close(self, counts: Counts, error: BaseException | None) -> None:
        self._drain.finish(self._own_counts(counts))
        self.log.add(schema.END, end_record(self._drain.next_ticket - 1, error))
        self.log.flush()
        self.log.end()

    def _own(self, slots: Slots) -> Slots:
        own = slots[slots["ticket"] > self._tickets_before]
        own["ticket"] -= self._tickets_before
        return own

    def _own_counts(self, counts: Counts) -> Counts:
        since = {series: count - self._counts_before.get(series, 0) for series, count in counts.items()}
        return {series: count for series, count in since.items() if count > 0} if since.get(None, 0) > 0 else {}
