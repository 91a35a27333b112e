"""All that the page knows about one rank. It is inflated when a view first shows that rank."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from graphtrace.model import Compile, Graph, Rank
from graphtrace.report.html import compile_data
from graphtrace.report.html.blobs import Blobs
from graphtrace.report.html.dump_data import DumpList
from graphtrace.report.html.graph_table import GraphTable, graphs_of
from graphtrace.report.html.lanes import Lanes
from graphtrace.report.html.scope import Scope
from graphtrace.report.html.stack_trie import stack_trie
from graphtrace.report.html.step_data import step_summary
from graphtrace.report.html.texts import TextRef


@dataclass
class RankData:
    scope: Scope
    blobs: Blobs
    table: GraphTable
    lanes: Lanes
    stored_dumps: Mapping[str, TextRef]
    pictures: Mapping[Graph, Any]
    code: bool

    def __call__(self, rank: Rank) -> dict[str, Any]:
        complete = rank in self.scope.complete
        dumps = DumpList(self.stored_dumps if complete else {})
        graphs = {graph: position for position, graph in enumerate(graphs_of(rank))}
        compiles = {compile: position for position, compile in enumerate(rank.compiles)}
        return {
            "number": rank.number,
            "complete": complete,
            "graphs": [self._graph(graph, compiles, dumps) for graph in graphs],
            "compiles": [self._compile(rank, compile, graphs, dumps, complete) for compile in compiles],
            "outside": {
                "dumps": dumps.refer(rank.dumps),
                "events": [compile_data.event_data(event, self.code) for event in rank.events if complete],
                "links": compile_data.links_data(rank.links),
            },
            "dumps": dumps.rows(),
            "trie": stack_trie(rank.compiles) if complete else None,
            "steps": step_summary(rank, self.scope.analysis.steps[rank.number], self.scope.window(rank)),
            "lane": self.lanes.lane(rank),
        }

    def _graph(self, graph: Graph, compiles: dict[Compile, int], dumps: DumpList) -> dict[str, Any]:
        data = graph_outline(graph, self.table) | self.table.timing[graph]._asdict()
        if graph in self.pictures:
            data["pictures"] = self.pictures[graph]
        return data | {
            "compile": compiles.get(graph.compile) if graph.compile else None,
            "row": self.table.row_of[graph].number,
            "dumps": dumps.refer(graph.dumps),
        }

    def _compile(
        self, rank: Rank, compile: Compile, graphs: dict[Graph, int], dumps: DumpList, complete: bool
    ) -> dict[str, Any]:
        data = compile_data.compile_outline(compile)
        if complete:
            data |= compile_data.compile_details(compile, self.code)
        if self.code and rank in self.scope.leading and (guards := compile_data.guards_data(compile)):
            data["guards"] = self.blobs.add_json(guards)
        return data | {
            "graphs": [graphs[graph] for graph in compile.graphs if graph in graphs],
            "dumps": dumps.refer(compile.dumps),
        }


def graph_outline(graph: Graph, table: GraphTable) -> dict[str, Any]:
    return {
        "name": graph.name,
        "label": graph.label,
        "kind": graph.kind,
        "id": graph.compile_id and str(graph.compile_id),
        "file": graph.filename,
        "line": graph.line,
        "cache": graph.cache,
        "devices": graph.devices,
        "launch": graph.on_accelerator,
        "compileTime": graph.compile_ns,
        "colour": table.colour(graph),
    }
