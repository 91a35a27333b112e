"""The graphs that a rank's executions can point to, each at the position of its site."""

from graphtrace.model import CompileId, Graph, Site


class GraphSites:
    """The rank's graphs, then the stand-ins. They come first among the sites, so a site's index is its graph's."""

    def __init__(self, graphs: list[Graph]) -> None:
        self._graphs = list(graphs)
        self._positions = {graph: position for position, graph in enumerate(graphs)}
        self._stand_ins: dict[object, Graph] = {}

    def sites(self) -> list[Site]:
        return [Site.of_graph(graph) for graph in self._graphs]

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
            self._positions[graph] = len(self._graphs)
            self._graphs.append(graph)
        return self._stand_ins[key]
