"""The distinct graphs of a trace, most used first, and the names of their files."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from graphtrace._output import file_stem
from graphtrace.model import Dump, Graph, Rank, Trace, TraceError

_SELF_TYPE = re.compile(r"source=L\['self'\], [^\n]*?type=<class '[^'\n]*?(\w+)'>")
_KERNEL_NAME = re.compile(r"\n(\w+) = async_compile\.")
_MOST_LISTED = 8


@dataclass(eq=False)
class DistinctGraph:
    """Graphs of one function with the same ops, source lines and kernels, on any rank."""

    copies: list[Graph]
    calls: int  # executions of all the copies
    rank: int = 0  # of `graph`
    stem: str = ""  # unique in the trace: "Bert.forward_backward"

    @property
    def graph(self) -> Graph:
        """The copy that the trace says most about."""
        return max(self.copies, key=lambda graph: ("fusion_groups" in graph.dumps, "provenance" in graph.dumps))

    @property
    def count(self) -> int:
        return len(self.copies)


def distinct_graphs(trace: Trace, pattern: str | None = None) -> list[DistinctGraph]:
    """Those that `--filter pattern` selects. Their stems do not depend on the filter."""
    if trace.is_profile_alone:
        raise TraceError("a profile holds no graph's ops or code; pass the TORCH_TRACE folder too")
    ranks = {graph: rank.number for rank in trace.ranks.values() for graph in rank.graphs}
    found = group_graphs(ranks, call_counts(trace.ranks.values()))
    for distinct in found:
        distinct.rank = ranks[distinct.graph]
    _name(found)
    return found if pattern is None else _select(found, pattern)


def call_counts(ranks: Iterable[Rank]) -> dict[Graph, int]:
    calls: dict[Graph, int] = {}
    for executions in (rank.executions for rank in ranks):
        calls |= zip(executions.graphs, executions.call_counts().tolist(), strict=True)
    return calls


def group_graphs(graphs: Iterable[Graph], calls: Mapping[Graph, int]) -> list[DistinctGraph]:
    """Without ranks and stems."""
    keys: dict[str, Hashable] = {}

    def key(dump: Dump | None, describe: Callable[[str], Hashable]) -> Hashable:
        if dump and dump.digest not in keys:
            keys[dump.digest] = describe(dump.text)
        return dump and keys[dump.digest]

    copies = defaultdict(list)
    for graph in graphs:
        code = graph.dumps.get("output_code")
        content = (graph.ops_key and graph.ops_key.digest) or key(code, hash)
        copies[graph.function, graph.kind, graph.part, content, key(code, _outline)].append(graph)
    found = [DistinctGraph(same, sum(calls.get(graph, 0) for graph in same)) for same in copies.values()]
    return sorted(found, key=lambda distinct: -distinct.calls)


def _outline(code: str) -> Hashable:
    """Tells apart what other settings made of one graph, and is blind to device index and cache paths."""
    return code.count("\n"), tuple(_KERNEL_NAME.findall(code))


def model_name(graph: Graph) -> str:
    """The function, after its class if the guards name that: "Bert.forward"."""
    name = graph.function or "graph"
    owner = _SELF_TYPE.search(graph.dumps["guards"].text) if "guards" in graph.dumps and "." not in name else None
    return f"{owner[1]}.{name}" if owner else name


def _name(found: list[DistinctGraph]) -> None:
    """Adds to the names that collide, for as long as they do, whatever tells their graphs apart."""
    models = {distinct: [file_stem(model_name(distinct.graph))] for distinct in found}
    numbers = {distinct: str(number) for number, distinct in enumerate(found, 1)}
    additions: list[Callable[[DistinctGraph], str | None]] = [
        lambda distinct: str(distinct.graph.compile_id or "").replace("/", "-").replace("!", "ca"),
        lambda distinct: distinct.graph.part,
        lambda distinct: f"rank{distinct.rank}",
        lambda distinct: distinct.graph.name,
        numbers.get,
    ]
    for step, addition in enumerate(additions):
        alike = defaultdict(list)
        for distinct, model in models.items():
            # Some file systems ignore case.
            alike["_".join([*model, distinct.graph.kind]).lower()].append(distinct)
        for colliding in (same for same in alike.values() if len(same) > 1):
            words = [addition(distinct) for distinct in colliding]
            for distinct, word in zip(colliding, words, strict=True):
                if word and (step == 0 or len(set(words)) > 1):
                    models[distinct].append(file_stem(word)[:30])
    for distinct, model in models.items():
        distinct.stem = "_".join([*model, file_stem(distinct.graph.kind)])


def _select(found: list[DistinctGraph], pattern: str) -> list[DistinctGraph]:
    """A graph's name or compile id must be whole, so that graph_1 is not graph_10. Other words can be a part."""

    def fits(distinct: DistinctGraph) -> bool:
        if any(pattern in (graph.name, str(graph.compile_id)) for graph in distinct.copies):
            return True
        words = (distinct.stem.lower(), distinct.graph.label.lower() if distinct.graph.function else "")
        return any(pattern.lower() in word or fnmatchcase(word, pattern.lower()) for word in words)

    selected = [distinct for distinct in found if fits(distinct)]
    if found and not selected:
        stems = ", ".join(distinct.stem for distinct in found[:_MOST_LISTED])
        more = ", ..." if len(found) > _MOST_LISTED else ""
        raise TraceError(f"no graph matches --filter {pattern}; use a part of one of these names: {stems}{more}")
    return selected
