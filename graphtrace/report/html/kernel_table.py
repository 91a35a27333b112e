"""A graph's calls, nodes and source lines, linked by number, for the kernel table and the three panes."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress

from graphtrace.analyze.graphs.distinct import DistinctGraph
from graphtrace.analyze.graphs.kernel_times import kernel_times
from graphtrace.ir.calls import KernelCall
from graphtrace.ir.fx import Node, parse_graph
from graphtrace.ir.kernels import KernelMap
from graphtrace.ir.logged_groups import read_provenance
from graphtrace.ir.source_comments import Source
from graphtrace.ir.syntax import ParseError
from graphtrace.report.html.benchmarks import UNPLACED_SOURCE, Benchmarks
from graphtrace.report.html.payload.graphs import KernelCallData, KernelTableData, TimeData
from graphtrace.report.html.profile_data import time_data


class KernelTable:
    def __init__(self, distinct: DistinctGraph, kernels: KernelMap, bench: Benchmarks) -> None:
        self.graph = graph = distinct.graph
        self.kernels = kernels
        nodes = (node for subgraph in kernels.graphs.values() for node in subgraph.nodes.values())
        self.numbers = {node: number for number, node in enumerate(nodes)}
        self.profiled = kernel_times(distinct.copies, kernels.calls)
        self.times = {
            call.index: time_data(self.profiled.by_call.get(call.index)) + bench.of_kernel(graph, call.index, call.name)
            for call in kernels.calls
        }
        self.figures = {index: list(map(_figure, times)) for index, times in self.times.items()}

    def data(self) -> KernelTableData:
        places = {_place(node.source): node.source for node in self.numbers if node.source}
        sources = {place: number for number, place in enumerate(sorted(places))}
        early_kind, early_lines = self._early_graph()
        # Every layer's ops can come from one source line, so their lists of lines are stored once.
        line_sets = {lines: number for number, lines in enumerate(dict.fromkeys([(), *early_lines.values()]))}
        return {
            "remarks": f"{self.kernels.remarks} {self.profiled.remark}".strip(),
            "sizes": self.kernels.program.sizes,
            "graphDump": self.kernels.graph_kind,
            "earlyDump": early_kind,
            "earlyLines": [list(lines) for lines in line_sets],
            "calls": [self._call(call) for call in self.kernels.calls],
            "nodes": [
                {
                    "name": node.name,
                    "line": node.line,
                    "source": sources[_place(node.source)] if node.source else None,
                    "earlyLines": line_sets[early_lines.get(node, ())],
                }
                for node in self.numbers
            ],
            "sources": [
                {"file": source.filename, "line": source.line, "function": source.function, "code": source.code}
                for source in map(places.__getitem__, sources)
            ],
        }

    def _call(self, call: KernelCall) -> KernelCallData:
        program, definition = self.kernels.program, call.definition
        return {
            "index": call.index,
            "name": call.name,
            "kind": call.kind,
            "line": call.line,
            "definition": {"first": definition.first_line, "last": definition.last_line} if definition else None,
            "nodes": [self.numbers[node] for node in call.ops],
            "ops": [node.op for node in call.ops],
            "prepares": [node.op for node in call.prepares],
            "read": _number(program.bytes_read(call)),
            "written": _number(program.bytes_written(call)),
            "branch": call.control is not None,
            "times": self.times[call.index],
        }

    def _early_graph(self) -> tuple[str | None, dict[Node, tuple[int, ...]]]:
        """The pre-grad graph's lines for each node: those that provenance names, else those of its source line."""
        dumps = self.graph.dumps
        kind = next((kind for kind in ("pre_grad_graph", "dynamo_graph") if kind in dumps), None)
        if kind is None or not self.numbers:
            return None, {}
        try:
            early = parse_graph(dumps[kind].text)
        except ParseError:
            return None, {}
        by_place: dict[tuple[str, int], tuple[int, ...]] = defaultdict(tuple)
        for node in (node for _, subgraph in early.walk() for node in subgraph.nodes.values()):
            if node.source:
                by_place[_place(node.source)] += (node.line,)
        lines = {node: by_place[_place(node.source)] for node in self.numbers if node.source}
        with suppress(ParseError):
            named = read_provenance(dumps["provenance"].text, "postToPre") if "provenance" in dumps else {}
            for node in self.kernels.graphs[""].nodes.values():
                if exact := [early.nodes[name].line for name in named.get(node.name, ()) if name in early.nodes]:
                    lines[node] = tuple(exact)
        return kind, lines


def _figure(time: TimeData) -> str:
    return time["summary"] + ("" if time["source"] == UNPLACED_SOURCE else f" ({time['source']})")


def _place(source: Source) -> tuple[str, int]:
    return source.filename, source.line


def _number(size: int | None) -> float | None:
    return None if size is None else float(min(size, 10**30))
