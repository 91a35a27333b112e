"""A rank's timeline where the recorder did not run, from the order that PyTorch logs by itself."""

from bisect import bisect_right
from collections import defaultdict

import numpy as np

from graphtrace import schema
from graphtrace.model import NO_TIME, Compile, CompileId, Graph, Rank, Timeline
from graphtrace.read.build.graph_sites import GraphSites
from graphtrace.read.compiles.graphs import FoundGraph
from graphtrace.read.compiles.group import parse_compile_id
from graphtrace.read.log.segment import Item
from graphtrace.read.problems import Problems
from graphtrace.read.runs.process_log import ProcessLog
from graphtrace.read.values import as_dict, as_list, parse_json


def fill_from_pytorch(rank: Rank, processes: list[ProcessLog], found: list[FoundGraph], problems: Problems) -> None:
    table = GraphSites(rank.graphs)
    singles = [item for process in processes for item in process.named(schema.EXECUTION)]
    if singles:
        rank.order_source = "single-records"
        graphs = _from_single_records(singles, found, table)
    else:
        graphs = _from_order_artifacts(rank, processes, table, problems)
    unknown = np.full(len(graphs), NO_TIME, np.int64)
    starts = [NO_TIME if item.time_ns is None else item.time_ns for item in singles]
    rank.timeline = Timeline(
        table.sites(),
        np.arange(len(graphs)),
        np.array([table.position(graph) for graph in graphs], np.int32),
        np.array(starts, np.int64) if singles else unknown,
        unknown,
        np.full(len(graphs), schema.UNKNOWN, np.uint8),
        unknown,
    )


def _from_single_records(singles: list[Item], found: list[FoundGraph], table: GraphSites) -> list[Graph]:
    """They name a graph by its AOT ID, which a forward graph and its backward share."""
    by_name = defaultdict(list)
    for each in found:
        if each.lowering:
            by_name[f"graph_{each.lowering.aot_id}"].append(each.graph)

    def graph_named(name: str) -> Graph:
        graphs = by_name[name]
        if len(graphs) == 1:
            return graphs[0]
        one_compile = len({graph.compile for graph in graphs}) == 1
        return table.stand_in(name, f"unknown {name}", graphs[0] if one_compile else None)

    names = [item.body.get("graph") or "graph" for item in singles]
    meant = {name: graph_named(name) for name in dict.fromkeys(names)}
    return [meant[name] for name in names]


def _from_order_artifacts(
    rank: Rank, processes: list[ProcessLog], table: GraphSites, problems: Problems
) -> list[Graph]:
    by_id: dict[CompileId | None, list[Compile]] = defaultdict(list)
    for compile in rank.compiles:
        by_id[compile.compile_id].append(compile)
    graphs = []
    for process in processes:
        for item in process.named(schema.PYTORCH_ORDER):
            if (ids := _logged_ids(item, process, problems)) is not None:
                rank.order_source = "pytorch"
                meant = {key: _graph_of(key, by_id[key], item.time_ns, table) for key in dict.fromkeys(ids)}
                graphs += [meant[key] for key in ids]
    return graphs


def _logged_ids(item: Item, process: ProcessLog, problems: Problems) -> list[CompileId | None] | None:
    if item.dump is None:
        return None
    try:
        logged = parse_json(item.dump.data)
    except ValueError as error:
        message = f"PyTorch's execution order is not valid JSON ({error}); it was left out"
        problems.add("bad-json", message, item.line, process.file)
        return None
    entries = as_list(as_dict(logged).get("graph_execution_order")) or as_list(logged)
    return [parse_compile_id(entry.get("compile_id") if isinstance(entry, dict) else entry) for entry in entries]


def _graph_of(compile_id: CompileId | None, compiles: list[Compile], before_ns: int | None, table: GraphSites) -> Graph:
    """`compiles` are those with this id, in start order. PyTorch logs one id for a forward graph and its backward."""
    if compile_id is None:
        return table.stand_in(None, "unknown")
    begun = bisect_right(compiles, before_ns or 0, key=lambda compile: compile.start_ns or 0)
    latest = compiles[begun - 1] if compiles else None
    graphs = latest.graphs if latest else []
    if len(graphs) == 1:
        return graphs[0]
    return table.stand_in(latest or compile_id, f"unknown of {compile_id}", graphs[0] if graphs else None, compile_id)
