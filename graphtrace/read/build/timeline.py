"""A rank's executions, from the recorder's entries or, failing those, from what PyTorch logged."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphtrace import schema
from graphtrace.model import NO_TIME, CompileId, Executions, Gap, Graph, Mark, Rank
from graphtrace.read.compiles.graphs import FoundGraph
from graphtrace.read.compiles.group import parse_compile_id
from graphtrace.read.events.batches import KIND_EXECUTION, KIND_MARK, KIND_STEP, Entries
from graphtrace.read.problems import Problems
from graphtrace.read.runs.processes import ProcessLog
from graphtrace.read.values import as_dict, as_int, as_list, as_text, parse_json


@dataclass
class GraphTable:
    """The graphs that executions can point to."""

    graphs: list[Graph]
    _positions: dict[Graph, int] = field(default_factory=dict)
    _stand_ins: dict[object, Graph] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._positions = {graph: position for position, graph in enumerate(self.graphs)}

    def position(self, graph: Graph) -> int:
        return self._positions[graph]

    def stand_in(self, key: object, name: str, like: Graph | None = None, compile_id: CompileId | None = None) -> Graph:
        """For a graph that the log does not describe, or for one of several that it does not tell apart."""
        if key not in self._stand_ins:
            graph = self._stand_ins[key] = Graph(name, compile_id)
            if like:
                graph.compile_id, graph.compile, graph.devices = like.compile_id, like.compile, like.devices
                graph.function, graph.filename, graph.line = like.function, like.filename, like.line
                graph.resumed_at = like.resumed_at
            self._positions[graph] = len(self.graphs)
            self.graphs.append(graph)
        return self._stand_ins[key]


@dataclass
class RecordedOrder:
    process: ProcessLog
    entries: Entries
    graphs: dict[str, Graph]  # by the name that the process gave them


def fill_recorded(rank: Rank, orders: list[RecordedOrder], problems: Problems) -> None:
    rank.order_source = "graphtrace"
    table = GraphTable(list(rank.graphs))
    parts = [_execution_columns(order, table, problems) for order in orders]
    columns = parts[0] if len(parts) == 1 else [np.concatenate(column) for column in zip(*parts, strict=True)]
    if not columns:
        rank.executions = Executions(table.graphs)
        return
    if (np.diff(columns[1]) < 0).any():
        by_start = np.argsort(columns[1], kind="stable")
        columns = [column[by_start] for column in columns]
    rank.executions = Executions(table.graphs, *columns)
    for order in orders:
        rank.marks += _marks(order, KIND_MARK, rank.executions)
        rank.step_marks += _marks(order, KIND_STEP, rank.executions)
        rank.gaps += _gaps(order, rank.executions, problems)
    for marks in (rank.marks, rank.step_marks):
        marks.sort(key=lambda mark: mark.time_ns)
    rank.gaps.sort(key=lambda gap: gap.index)


def _execution_columns(order: RecordedOrder, table: GraphTable, problems: Problems) -> list[NDArray[Any]]:
    entries = order.entries
    chosen = entries.kind == KIND_EXECUTION
    rows = slice(None) if chosen.all() else chosen
    numbers, inverse = np.unique(entries.number[rows], return_inverse=True)
    positions = []
    for name in (f"graph_{number}" for number in numbers.tolist()):
        if (graph := order.graphs.get(name)) is None:
            message = f"{name} ran, but the record that describes it is missing; it is shown as unknown"
            problems.add("unknown-graph", message, file=order.process.files[0])
            graph = table.stand_in((order.process, name), f"unknown {name}")
        positions.append(table.position(graph))
    return [
        np.array(positions, np.int32)[inverse],
        entries.start_ns[rows] + order.process.clock_offset_ns,
        entries.duration_ns[rows],
        entries.outcome[rows],
        entries.thread[rows],
    ]


def _marks(order: RecordedOrder, kind: int, executions: Executions) -> list[Mark]:
    rows = np.flatnonzero(order.entries.kind == kind)
    if not len(rows):
        return []
    notes = (item.body for item in order.process.items() if item.name == schema.LABEL)
    labels = {as_int(note.get("label")): as_text(note.get("text")) for note in notes} if kind == KIND_MARK else {}
    times = order.entries.start_ns[rows] + order.process.clock_offset_ns
    columns = order.entries.number[rows], times, np.searchsorted(executions.start_ns, times)
    default = "mark" if kind == KIND_MARK else "step"
    return [
        Mark(labels.get(number) or default, time, index)
        for number, time, index in zip(*(column.tolist() for column in columns), strict=True)
    ]


def _gaps(order: RecordedOrder, executions: Executions, problems: Problems) -> list[Gap]:
    missing = np.diff(order.entries.seq, prepend=-1) - 1
    rows = np.flatnonzero(missing > 0)
    indexes = np.searchsorted(executions.start_ns, order.entries.start_ns[rows] + order.process.clock_offset_ns)
    gaps = [Gap(index, count) for index, count in zip(indexes.tolist(), missing[rows].tolist(), strict=True)]
    if gaps:
        message = f"{int(missing.sum()):,} executions or marks are missing, the first before index {gaps[0].index:,}"
        problems.add("gap", message, file=order.process.files[0])
    return gaps


def fill_from_pytorch(rank: Rank, processes: list[ProcessLog], found: list[FoundGraph], problems: Problems) -> None:
    table = GraphTable(list(rank.graphs))
    items = [(process, item) for process in processes for item in process.items()]
    graphs: list[Graph] = []
    starts: list[int] = []
    if singles := [item for _, item in items if item.name == schema.EXECUTION]:
        rank.order_source = "single-records"
        names = [item.body.get("graph") or "graph" for item in singles]
        by_name = {name: _by_aot_id(name, found, table) for name in dict.fromkeys(names)}
        graphs = [by_name[name] for name in names]
        starts = [NO_TIME if item.time_ns is None else item.time_ns for item in singles]
    else:
        for process, item in items:
            if item.name == schema.PYTORCH_ORDER and item.dump:
                try:
                    ids = _logged_ids(item.dump.data)
                except ValueError as error:
                    message = f"PyTorch's execution order is not valid JSON ({error}); it was left out"
                    problems.add("bad-json", message, item.line, process.files[0])
                    continue
                rank.order_source = "pytorch"
                by_id = {key: _by_compile_id(key, rank, item.time_ns, table) for key in dict.fromkeys(ids)}
                graphs += [by_id[key] for key in ids]
    unknown = np.full(len(graphs), NO_TIME, np.int64)
    rank.executions = Executions(
        table.graphs,
        np.array([table.position(graph) for graph in graphs], np.int32),
        np.array(starts, np.int64) if starts else unknown,
        unknown,
        np.full(len(graphs), schema.UNKNOWN, np.uint8),
        unknown,
    )


def _logged_ids(data: bytes) -> list[CompileId | None]:
    logged = parse_json(data)
    entries = as_list(as_dict(logged).get("graph_execution_order")) or as_list(logged)
    return [parse_compile_id(entry.get("compile_id") if isinstance(entry, dict) else entry) for entry in entries]


def _by_aot_id(name: str, found: list[FoundGraph], table: GraphTable) -> Graph:
    graphs = [each.graph for each in found if each.lowering and f"graph_{each.lowering.aot_id}" == name]
    if len(graphs) == 1:
        return graphs[0]
    one_compile = len({graph.compile for graph in graphs}) == 1
    return table.stand_in(name, f"unknown {name}", graphs[0] if one_compile else None)


def _by_compile_id(compile_id: CompileId | None, rank: Rank, before_ns: int | None, table: GraphTable) -> Graph:
    """PyTorch logs one id for a forward graph and its backward."""
    if compile_id is None:
        return table.stand_in(None, "unknown")
    compiles = [compile for compile in rank.compiles if compile.compile_id == compile_id]
    begun = [compile for compile in compiles if (compile.start_ns or 0) <= (before_ns or 0)] or compiles
    graphs = begun[-1].graphs if begun else []
    if len(graphs) == 1:
        return graphs[0]
    key = begun[-1] if begun else compile_id
    return table.stand_in(key, f"unknown of {compile_id}", graphs[0] if graphs else None, compile_id)
