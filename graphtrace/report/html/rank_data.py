"""All that the page knows about one rank. It is inflated when a view first shows that rank."""

from collections.abc import Mapping
from dataclasses import dataclass

from graphtrace.model import Compile, Dump, Graph, Rank
from graphtrace.report.html import compile_data
from graphtrace.report.html.blobs import Blobs
from graphtrace.report.html.graph_data import graph_outline
from graphtrace.report.html.graph_table import GraphTable, graphs_of
from graphtrace.report.html.lanes import Lanes
from graphtrace.report.html.payload.compiles import CompileData, DumpRef
from graphtrace.report.html.payload.graphs import GraphData, PicturesData
from graphtrace.report.html.payload.json_blob import JsonBlob, store
from graphtrace.report.html.payload.rank import DumpEntry, RankData
from graphtrace.report.html.scope import Scope
from graphtrace.report.html.stack_tree import stack_tree
from graphtrace.report.html.step_data import step_summary
from graphtrace.report.html.texts import TextRef


class _DumpList:
    """One rank's dumps. A graph and its compile refer to them by position, since they share some."""

    def __init__(self, stored: Mapping[str, TextRef], blobs: Blobs) -> None:
        self._blobs = blobs
        self._file_names: dict[int, JsonBlob[dict[str, str]]] = {}  # by the id of the table that dumps share
        self._stored = stored
        self._positions: dict[Dump, int] = {}

    def refer(self, dumps: Mapping[str, Dump]) -> list[DumpRef]:
        held = ((key, dump) for key, dump in dumps.items() if dump.digest in self._stored)
        return [{"id": key, "position": self._positions.setdefault(dump, len(self._positions))} for key, dump in held]

    def entries(self) -> list[DumpEntry]:
        return [self._entry(dump) for dump in self._positions]

    def _entry(self, dump: Dump) -> DumpEntry:
        pack, text = self._stored[dump.digest]
        return {
            "name": dump.name,
            "kind": dump.kind,
            "language": dump.language,
            "size": dump.size,
            "attempt": dump.attempt,
            "filename": dump.filename,
            "fileNames": self._stored_names(dump.file_names) if dump.file_names else None,
            "pack": pack,
            "text": text,
        }

    def _stored_names(self, names: Mapping[int, str]) -> JsonBlob[dict[str, str]]:
        if id(names) not in self._file_names:
            self._file_names[id(names)] = store(self._blobs, {str(number): name for number, name in names.items()})
        return self._file_names[id(names)]


@dataclass
class RankDescriber:
    scope: Scope
    blobs: Blobs
    table: GraphTable
    lanes: Lanes
    stored_dumps: Mapping[str, TextRef]
    pictures: Mapping[Graph, PicturesData]
    code: bool

    def describe(self, rank: Rank) -> RankData:
        complete = rank in self.scope.complete
        dumps = _DumpList(self.stored_dumps if complete else {}, self.blobs)
        graphs = {graph: position for position, graph in enumerate(graphs_of(rank))}
        compiles = {compile: position for position, compile in enumerate(rank.compiles)}
        failed = compile_data.failed_compiles(rank.compiles)
        return {
            "number": rank.number,
            "complete": complete,
            "graphs": [self._graph(graph, compiles, dumps) for graph in graphs],
            "compiles": [
                self._compile(rank, compile, graphs, dumps, complete, failed.get(compile)) for compile in compiles
            ],
            "outside": {
                "dumps": dumps.refer(rank.dumps),
                "events": [compile_data.event_data(event, self.code) for event in rank.events if complete],
                "links": compile_data.links_data(rank.links),
            },
            "dumps": dumps.entries(),
            "stackTree": stack_tree(rank.compiles) if complete else None,
            "steps": step_summary(rank, self.scope, self.table),
            "lane": self.lanes.lane(rank),
        }

    def _graph(self, graph: Graph, compiles: dict[Compile, int], dumps: _DumpList) -> GraphData:
        return {
            **graph_outline(graph, self.table, self.table.timing[graph]),
            "compile": compiles.get(graph.compile) if graph.compile else None,
            "dumps": dumps.refer(graph.dumps),
            "pictures": self.pictures.get(graph),
        }

    def _compile(
        self,
        rank: Rank,
        compile: Compile,
        graphs: dict[Graph, int],
        dumps: _DumpList,
        complete: bool,
        failed: int | None,
    ) -> CompileData:
        guards = compile_data.guards_data(compile) if self.code and rank in self.scope.leading else []
        return {
            **compile_data.compile_outline(compile),
            "details": compile_data.compile_details(compile, self.code) if complete else None,
            "guards": store(self.blobs, guards) if guards else None,
            "failedCompile": failed,
            "graphs": [graphs[graph] for graph in compile.graphs if graph in graphs],
            "dumps": dumps.refer(compile.dumps),
        }
