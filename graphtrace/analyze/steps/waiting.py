"""When a rank waited in its collectives, from its own record."""

from __future__ import annotations

import numpy as np

from graphtrace.analyze.steps.intervals import Times
from graphtrace.model import Rank, Timeline


def tells_only_launches(rank: Rank) -> bool:
    """Then its waits look like work, also between its collectives on the CPU."""
    calls = {(site.collective.group, site.collective.device) for site in rank.timeline.sites if site.collective}
    backends = {name: group.backend or "" for name, group in rank.groups.items()}
    return any(device != "cpu" or "gloo" not in backends.get(group or "", "") for group, device in calls)


def wait_starts(timeline: Timeline, wait_ends: Times) -> Times:
    """By row. A rank goes on after launching an async collective, so it waits only after the last thing that it began.

    A span is no sign of work while it lasts: FSDP waits inside them.
    """
    starts, ends = timeline.start_ns, timeline.start_ns + np.maximum(timeline.duration_ns, 0)
    since, is_call, is_span = starts.copy(), timeline.is_of("collective"), timeline.is_of("span")
    threads = timeline.thread[is_call]
    for thread in np.unique(threads[np.append(True, threads[1:] != threads[:-1])[: len(threads)]]):
        rows = np.flatnonzero(timeline.thread == thread)
        calls = rows[is_call[rows]]
        until = wait_ends[calls]
        last = np.maximum(rows[(np.searchsorted(starts[rows], until) - 1).clip(0)], calls)
        waits_in_it = is_call[last] | (is_span[last] & (ends[last] > until))
        since[calls] = np.minimum(np.where(waits_in_it, starts[last], ends[last]), until)
    return since
