"""Where a rank waits, in words."""

from __future__ import annotations

import numpy as np

from graphtrace.analyze.checks.straggler.rank_time import RankTime
from graphtrace.analyze.wording import graph_phrase, with_notes
from graphtrace.model import Graph


def graph_around(time: RankTime, row: int) -> Graph | None:
    """The graph that a collective is part of."""
    graphs = time.timeline.rows_of("graph")
    before = graphs[: np.searchsorted(graphs, row)][-1:].tolist()
    return time.timeline[before[0]].graph if before and time.ends[before[0]] > time.starts[row] else None


def wait_phrase(time: RankTime, row: int) -> str:
    """Such as "all_reduce, from backward (train.py:61)", or the graph that holds the call."""
    if (graph := graph_around(time, row)) and graph.collectives:
        return graph_phrase(graph)
    site = time.timeline[row].site
    caller = f", from {site.called}" if site.called not in (None, site.name) else ""
    return with_notes(site.name + caller, str(site.location or ""))
