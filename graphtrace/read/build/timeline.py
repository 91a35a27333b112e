"""A rank's timeline from the recorder's entries. Format 1 has no record of a site: each kind and number makes one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from graphtrace import schema
from graphtrace.model import Graph, Rank, Site, Timeline
from graphtrace.read.build.gaps import find_gaps, report_notices
from graphtrace.read.build.graph_sites import GraphSites
from graphtrace.read.problems import Problems
from graphtrace.read.runs.process_log import ProcessLog


@dataclass
class RecordedProcess:
    log: ProcessLog
    graphs: dict[str, Graph]  # by the name that the process gave them


def fill_recorded(rank: Rank, processes: list[RecordedProcess], problems: Problems) -> None:
    rank.order_source = "graphtrace"
    sites, site_indexes = _sites(rank, processes, problems)
    parts = []
    for process, site_index in zip(processes, site_indexes, strict=True):
        entries = process.log.entries
        start_ns = entries.start_ns + process.log.clock_offset_ns
        parts.append([entries.seq, site_index, start_ns, entries.duration_ns, entries.outcome, entries.thread])
    columns = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    timeline = Timeline(sites, *columns)
    if (timeline.start_ns[1:] < timeline.start_ns[:-1]).any():
        timeline = timeline.take(np.argsort(timeline.start_ns, kind="stable"))
    rank.timeline = timeline
    for process in processes:
        gaps = find_gaps(process.log, timeline, problems)
        report_notices(process.log, bool(gaps), problems)
        rank.gaps += gaps
    rank.gaps.sort(key=lambda gap: gap.index)


def _sites(
    rank: Rank, processes: list[RecordedProcess], problems: Problems
) -> tuple[list[Site], list[NDArray[np.int32]]]:
    """The rank's sites, and for each process the site of each of its entries."""
    graphs = GraphSites(rank.graphs)
    tagged = [_distinct_tags(process.log) for process in processes]
    places = [_places(process, tags, graphs, problems) for process, (tags, _) in zip(processes, tagged, strict=True)]
    sites = graphs.sites()
    named: dict[tuple[str, str], int] = {}
    site_indexes = []
    for own, (_, tag_of_entry) in zip(places, tagged, strict=True):
        indexes = [each if isinstance(each, int) else named.setdefault(each, len(sites) + len(named)) for each in own]
        site_indexes.append(np.array(indexes, np.int32)[tag_of_entry])
    return sites + [Site(kind, name) for kind, name in named], site_indexes


def _distinct_tags(log: ProcessLog) -> tuple[list[int], NDArray[np.intp]]:
    """A tag is an entry's number and kind. Also gives each entry's place among them."""
    tags = log.entries.number.astype(np.int64) << schema.KIND_BITS | log.entries.kind
    if tags.max(initial=0) > 8 * len(tags):
        distinct, inverse = np.unique(tags, return_inverse=True)
        return distinct.tolist(), inverse
    # Numbers are small as a rule, and counting is several times quicker than sorting.
    used = np.bincount(tags) > 0
    return np.flatnonzero(used).tolist(), (np.cumsum(used) - 1)[tags]


def _places(
    process: RecordedProcess, tags: list[int], graphs: GraphSites, problems: Problems
) -> list[int | tuple[str, str]]:
    """For each tag, the position of its graph, or else the kind and name of its site."""
    labels = process.log.labels()
    places: list[int | tuple[str, str]] = []
    for tag in tags:
        number, kind = divmod(tag, 1 << schema.KIND_BITS)
        if kind == schema.KIND_EXECUTION:
            places.append(graphs.position(_graph(process, f"graph_{number}", graphs, problems)))
        elif kind == schema.KIND_MARK:
            places.append(("mark", labels.get(number, f"mark {number} (text missing)") or "mark"))
        else:
            places.append(("step", "step"))
    return places


def _graph(process: RecordedProcess, name: str, graphs: GraphSites, problems: Problems) -> Graph:
    if graph := process.graphs.get(name):
        return graph
    message = f"{name} ran, but the record that describes it is missing; it is shown as unknown"
    problems.add("unknown-graph", message, file=process.log.file)
    return graphs.stand_in((process.log, name), f"unknown {name}")
