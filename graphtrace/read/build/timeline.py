"""A rank's timeline from the recorder's entries. An entry's kind and number name its site."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from graphtrace import schema
from graphtrace.model import Graph, Rank, Site, Timeline
from graphtrace.read.build.described_sites import groups_of, sites_of
from graphtrace.read.build.gaps import find_gaps, report_notices
from graphtrace.read.build.graph_sites import GraphSites
from graphtrace.read.build.numbering import counts_of, number_events, totals
from graphtrace.read.build.stacks import samples_of, stacks_of, statuses_of
from graphtrace.read.problems import Problems
from graphtrace.read.runs.process_log import ProcessLog
from graphtrace.read.values import as_text, as_texts


@dataclass
class RecordedProcess:
    log: ProcessLog
    graphs: dict[str, Graph]  # by the name that the process gave them
    is_child: bool
    described: dict[int | None, Site] = field(default_factory=dict)

    @property
    def suffix(self) -> str:
        """A child has groups and series of its own, under the same names as its parent."""
        return " (child)" if self.is_child else ""


def fill_recorded(rank: Rank, processes: list[RecordedProcess], problems: Problems) -> None:
    rank.order_source = "graphtrace"
    for process in processes:
        groups = groups_of(process.log, process.suffix)
        rank.groups |= {group.name: group for group in groups.values()}
        process.described = sites_of(process.log, groups, process.suffix)
    sites, site_indexes = _sites(rank, processes, problems)
    parts = [_events(rank, process, sites, index) for process, index in zip(processes, site_indexes, strict=True)]
    timeline = parts[0]
    if len(parts) > 1:
        timeline = Timeline(sites, *map(np.concatenate, zip(*(part.columns for part in parts), strict=True)))
    if (timeline.start_ns[1:] < timeline.start_ns[:-1]).any():
        timeline = timeline.take(np.argsort(timeline.start_ns, kind="stable"))
    rank.timeline = timeline
    for process in processes:
        gaps = find_gaps(process.log, timeline, problems)
        report_notices(process.log, bool(gaps), problems)
        rank.gaps += gaps
    rank.gaps.sort(key=lambda gap: gap.index)
    main = processes[0]
    rank.stacks, rank.samples = stacks_of(main.log), samples_of(main.log, main.described)
    rank.group_statuses = statuses_of(main.log)
    stopped = {as_text(notice.body.get("probe")) for notice in main.log.named(schema.NOTICE)}
    rank.probes = frozenset(name for name in as_texts(main.log.record.get("probes")) if name not in stopped)


def _events(rank: Rank, process: RecordedProcess, sites: list[Site], site_index: NDArray[np.int32]) -> Timeline:
    entries, counts = process.log.entries, counts_of(process.log, process.suffix)
    start_ns = entries.start_ns + process.log.clock_offset_ns
    events = Timeline(sites, entries.seq, site_index, start_ns, entries.duration_ns, entries.outcome, entries.thread)
    known = [each.by_series for each in counts[-1:]]
    if (numbers := number_events(entries.seq, site_index, sites, counts)) is not None:
        events.number = numbers
        known.append(totals(sites, site_index, numbers))
    for series, count in (pair for each in known for pair in each.items()):
        rank.counts[series] = max(rank.counts.get(series, 0), count)
    return events


def _sites(
    rank: Rank, processes: list[RecordedProcess], problems: Problems
) -> tuple[list[Site], list[NDArray[np.int32]]]:
    """The rank's sites, and for each process the site of each of its entries."""
    graphs = GraphSites(rank.graphs)
    tagged = [_distinct_tags(process.log) for process in processes]
    places = [_places(process, tags, graphs, problems) for process, (tags, _) in zip(processes, tagged, strict=True)]
    sites = graphs.sites()
    others: dict[Site, int] = {}
    site_indexes = []
    for own, (_, tag_of_entry) in zip(places, tagged, strict=True):
        indexes = [each if isinstance(each, int) else others.setdefault(each, len(sites) + len(others)) for each in own]
        site_indexes.append(np.array(indexes, np.int32)[tag_of_entry])
    return [*sites, *others], site_indexes


def _distinct_tags(log: ProcessLog) -> tuple[list[int], NDArray[np.intp]]:
    """A tag is an entry's number and kind. Also gives each entry's place among them."""
    tags = log.entries.number.astype(np.int64) << schema.KIND_BITS | log.entries.kind
    if tags.max(initial=0) > 8 * len(tags):
        distinct, inverse = np.unique(tags, return_inverse=True)
        return distinct.tolist(), inverse
    # Numbers are small as a rule, and counting is several times quicker than sorting.
    used = np.bincount(tags) > 0
    return np.flatnonzero(used).tolist(), (np.cumsum(used) - 1)[tags]


def _places(process: RecordedProcess, tags: list[int], graphs: GraphSites, problems: Problems) -> list[int | Site]:
    """For each tag, the position of its graph, or else its site."""
    labels = process.log.labels()
    places: list[int | Site] = []
    for tag in tags:
        number, kind = divmod(tag, 1 << schema.KIND_BITS)
        if kind == schema.KIND_EXECUTION:
            places.append(graphs.position(_graph(process, f"graph_{number}", graphs, problems)))
        elif kind == schema.KIND_MARK:
            places.append(Site("mark", labels.get(number, f"mark {number} (text missing)") or "mark"))
        elif kind == schema.KIND_STEP:
            places.append(Site("step", "step", series=schema.STEP_SERIES + process.suffix))
        elif site := process.described.get(number):
            places.append(site)
        else:
            message = "has events of a site whose record is missing; they are shown as unknown, and not analysed"
            problems.add("unknown-site", message, file=process.log.file)
            places.append(Site("unknown", f"site {number}"))
    return places


def _graph(process: RecordedProcess, name: str, graphs: GraphSites, problems: Problems) -> Graph:
    if graph := process.graphs.get(name):
        return graph
    message = f"{name} ran, but the record that describes it is missing; it is shown as unknown"
    problems.add("unknown-graph", message, file=process.log.file)
    return graphs.stand_in((process.log, name), f"unknown {name}")
