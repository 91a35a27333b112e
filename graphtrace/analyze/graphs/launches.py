"""Ranks whose calls only launch work on a device. Their record tells where the host was, not how far the work got."""

from __future__ import annotations

from graphtrace.model import Rank

HOST_DEVICES = (None, "cpu", "meta")


def runs_on_device(rank: Rank) -> bool:
    """By the devices of its graphs; else by the backends that told their status or, with no graph, its collectives."""
    if any(graph.on_accelerator for graph in rank.graphs):
        return True
    calls = (site.collective for site in rank.timeline.sites if site.collective)
    launches_calls = any(call.device not in HOST_DEVICES for call in calls)
    return launches_calls and (bool(rank.group_statuses) or not any(graph.devices for graph in rank.graphs))
