"""Finding the graphs that a profile names, where times cannot tell: in another run, or in a log without times."""

import re
from collections import defaultdict
from collections.abc import Collection

from graphtrace.model import Graph
from graphtrace.read.profiles.calls import MarkedGraph

_KEY = re.compile(rb'"key":\s*"(\w+)"')


def cache_key(graph: Graph) -> str | None:
    """That of the FX graph cache, which is not the name of the code's file."""
    dumps = (dump for kind, dump in graph.dumps.items() if kind in ("fx_graph_cache_hit", "fx_graph_cache_miss"))
    return next((found[1].decode() for dump in dumps if (found := _KEY.search(dump.data))), None)


class GraphFinder:
    def __init__(self, graphs: list[Graph]) -> None:
        self._keys = {graph: cache_key(graph) for graph in graphs}
        self._by_key: dict[str | None, list[Graph]] = defaultdict(list)
        self._by_compile: dict[str, list[Graph]] = defaultdict(list)
        for graph, key in self._keys.items():
            self._by_key[key].append(graph)
            self._by_compile[str(graph.compile_id or "")].append(graph)

    def find(self, marked: MarkedGraph, generated: Collection[str], is_same_process: bool) -> list[Graph]:
        """Several where equal graphs share a key. `generated` names the generated kernels that the call ran."""
        if marked.key and (equal := self._by_key.get(marked.key)):
            return [graph for graph in equal if str(graph.compile_id) == marked.compile_id] or equal
        of_compile = self._by_compile.get(marked.compile_id or "?", [])
        alike = [graph for graph in of_compile if graph.kind == marked.kind and not (marked.key and self._keys[graph])]
        if len(alike) == 1 and is_same_process:
            return alike
        # Every job has a compile 0/0, so in another run it takes the kernels' names too.
        defining = [graph for graph in alike if generated and _defines(graph, generated)]
        return defining if len(defining) == 1 else []


def _defines(graph: Graph, kernels: Collection[str]) -> bool:
    code = graph.dumps["output_code"].text if "output_code" in graph.dumps else ""
    return all(f"\n{name} = " in code for name in kernels)
