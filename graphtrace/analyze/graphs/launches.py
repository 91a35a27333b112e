"""Ranks whose calls only launch work on a device. Their record tells where the host was, not how far the work got."""

from __future__ import annotations

from collections.abc import Collection
from itertools import accumulate

import numpy as np

from graphtrace._cores import map_on_cores
from graphtrace.analyze import thresholds
from graphtrace.model import Rank, Site
from graphtrace.schema import CAPTURE_SERIES

# The events in which a host does not wait for its device.
HOST_ONLY_KINDS = ("loader", "gc")
# Triton tunes its kernels in a graph's first call, and Inductor records its CUDA graph in the second.
_WARM_UP_CALLS = 2
_HOST_DEVICES = (None, "cpu", "meta")


def runs_on_device(rank: Rank) -> bool:
    """By the devices of its graphs; else by its collectives, if it has no graphs or their backend gave its status."""
    if any(graph.on_accelerator for graph in rank.graphs) or own_capture(rank):
        return True
    calls = (site.collective for site in rank.timeline.sites if site.collective)
    launches_calls = any(call.device not in _HOST_DEVICES for call in calls)
    return launches_calls and (bool(rank.group_statuses) or not any(graph.devices for graph in rank.graphs))


def own_capture(rank: Rank) -> Site | None:
    """Where the job captured CUDA graphs itself. Their replays leave no event."""
    return next((site for site in rank.timeline.sites if site.series == CAPTURE_SERIES), None)


def warm_up_calls(rank: Rank) -> list[int]:
    """The indexes of the executions that may have tuned or recorded kernels."""
    executions = rank.executions
    order = np.argsort(executions.graph_index.astype(np.min_scalar_type(len(executions.graphs))), kind="stable")
    counts = executions.call_counts().tolist()
    firsts = zip(executions.graphs, accumulate(counts, initial=0), counts, strict=False)
    return [
        int(order[first + n])
        for graph, first, calls in firsts
        if graph.on_accelerator
        for n in range(min(calls, _WARM_UP_CALLS))
    ]


def longest_lead_ns(ranks: Collection[Rank]) -> int:
    """How far one healthy host can be ahead of a device: by a backlog, and by all that another rank took to warm up."""
    return longest_backlog_ns(max(len(rank.executions) for rank in ranks)) + max(map_on_cores(_warm_up_ns, list(ranks)))


def _warm_up_ns(rank: Rank) -> int:
    in_calls = int(rank.executions.duration_ns[warm_up_calls(rank)].clip(0).sum())
    spans = (span for entry in rank.compiles for span in entry.spans)
    return in_calls + sum(span.duration_ns or 0 for span in spans)


def longest_backlog_ns(executions: int) -> int:
    """How long a healthy device may need for so many executions that are not known to have ended."""
    by_count = executions * thresholds.BACKLOG_OF_AN_EXECUTION_NS
    return int(min(max(by_count, thresholds.BACKLOG_LEAST_NS), thresholds.BACKLOG_MOST_NS))
