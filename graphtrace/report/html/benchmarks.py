"""The results of `graphtrace bench` that a report was given."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from graphtrace._text import duration, printable
from graphtrace.model import Graph
from graphtrace.report.html.payload.graphs import TimeData

if TYPE_CHECKING:
    from graphtrace.replay.results import Results, Row

UNPLACED_SOURCE = "benchmark"


class Benchmarks:
    """Where several files have figures for one graph or kernel, the last counts."""

    def __init__(self, files: Iterable[str] = (), code: bool = True) -> None:
        self._results = {file: _load(file) for file in files}
        self._code = code
        self._matched: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._results)

    def of_graph(self, graph: Graph) -> list[TimeData]:
        return self._times(graph, lambda results: results.for_graph(graph))

    def of_kernel(self, graph: Graph, index: int, name: str) -> list[TimeData]:
        return self._times(graph, lambda results: results.for_kernel(graph, index, name))

    def warnings(self) -> list[str]:
        """For the files from which nothing was taken so far."""
        lacking = "" if self._code else ", which has no kernels (--no-dumps)"
        return [
            f"No result in {printable(file)} is for a graph or kernel of this report{lacking}. "
            "Results of --bench hold only for the same ops and shapes; measure this run with graphtrace bench."
            for file in self._results
            if file not in self._matched
        ]

    def _times(self, graph: Graph, find: Callable[[Results], Row | None]) -> list[TimeData]:
        found = {file: row for file, results in self._results.items() if (row := find(results))}
        self._matched.update(found)
        return [self._time(row, graph) for row in list(found.values())[-1:]]

    def _time(self, row: Row, graph: Graph) -> TimeData:
        times = [f"{fuser}: {duration(ms * 1e6)}" for fuser, ms in row.times_ms.items()]
        # An error or a note can quote the model.
        remarks = [line for line in (row.error, *row.notes) if line and self._code]
        figure, comma, verdicts = row.summary.partition(", ")
        spread = f" ±{row.spread[row.fuser]:.0%}" if row.fuser in row.spread else ""
        return {
            "source": _source(row.device, graph),
            "ns": None if row.time_ms is None else row.time_ms * 1e6,
            "summary": figure + spread + comma + verdicts,
            "lines": [*times, *remarks],
        }


def _load(file: str) -> Results:
    from graphtrace.replay.results import load_results

    return load_results(file)


def _source(device: str | None, graph: Graph) -> str:
    """Says so if the job ran on another kind of device."""
    own = [kind for kind in graph.devices if kind not in ("cpu", "meta")] or graph.devices
    if device is None:
        return f"{UNPLACED_SOURCE} on an unknown device" if graph.on_accelerator else UNPLACED_SOURCE
    differs = own and device.partition(":")[0] not in own
    return f"benchmark on {device}" + (f", not {own[0]}" if differs else "")
