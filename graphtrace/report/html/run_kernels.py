"""The kernels of all graphs in one list, for finding the costliest of the run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator

from graphtrace.report.html.payload.graphs import KernelCallData, KernelTableData, RunKernel, TimeData

_MOST_SOURCES = 3


def run_kernels(table: KernelTableData, rank: int, graph: str, row: int, graph_calls: int | None) -> list[RunKernel]:
    """One graph's part of the list. Layers that call one kernel from the same lines, on equal sizes, share a row."""
    alike: dict[Hashable, list[KernelCallData]] = defaultdict(list)
    for call in table["calls"]:
        if call["kind"] != "control":
            alike[call["name"], _sources(table, call), call["read"], call["written"], call["branch"]].append(call)
    kernels: list[RunKernel] = []
    for calls in alike.values():
        slowest = max(calls, key=lambda call: [time["ns"] or 0 for time in call["times"]])
        sources = _sources(table, slowest)
        runs = None if slowest["branch"] else graph_calls
        kernels.append(
            {
                "rank": rank,
                "graph": graph,
                "row": row,
                "call": slowest,
                "repeats": len(calls),
                "calls": None if runs is None else runs * len(calls),
                "sources": [table["sources"][position] for position in sources[:_MOST_SOURCES]],
                "moreSources": len(sources[_MOST_SOURCES:]),
                "totals": {} if runs is None else dict(_totals(calls, runs)),
            }
        )
    return kernels


def _sources(table: KernelTableData, call: KernelCallData) -> tuple[int, ...]:
    positions = (table["nodes"][node]["source"] for node in call["nodes"])
    return tuple(dict.fromkeys(position for position in positions if position is not None))


def _totals(calls: list[KernelCallData], runs: int) -> Iterator[tuple[str, float]]:
    by_source: dict[str, list[TimeData]] = defaultdict(list)
    for time in (time for call in calls for time in call["times"] if time["ns"] is not None):
        by_source[time["source"]].append(time)
    for source, times in by_source.items():
        yield source, runs * sum(time["ns"] or 0 for time in times)
