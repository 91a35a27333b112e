"""From registrations and lowerings to Graphs, each with its own dumps."""

import posixpath
import re
from collections import defaultdict, deque
from dataclasses import dataclass, field

from graphtrace import schema
from graphtrace._text import base_name
from graphtrace.model import Compile, Dump, Graph
from graphtrace.read.compiles.frames import original_function
from graphtrace.read.compiles.group import CompileItems, parse_compile_id
from graphtrace.read.compiles.lowerings import Lowering
from graphtrace.read.compiles.naming import COMPILED_AUTOGRAD, registered_frame
from graphtrace.read.compiles.other_backends import backend_of, stand_in_lowerings
from graphtrace.read.compiles.wrappers import first_user_line
from graphtrace.read.log.segment import Item
from graphtrace.read.values import as_int, as_ns, as_text, as_texts

_KINDS = ("forward", "backward", "inference")
_FROM_THE_COMPILE = ("dynamo_graph", "guards")
_DEVICE_IN_ANNOTATION = re.compile(rb'\]([a-z]+)(?::\d+)?"')

IndexKey = tuple[str, str]  # what is looked up, and by which key


@dataclass
class DumpIndex:
    """A run's dumps by key. Those of a graph can be in the file of another process."""

    lowerings: dict[str, Lowering] = field(default_factory=dict)  # by the md5 of the code, and by its cache key
    post_grad: dict[str, Dump] = field(default_factory=dict)
    registered: set[str] = field(default_factory=set)  # md5s of code
    missed: set[IndexKey] = field(default_factory=set)  # what was looked up in vain

    def keys(self) -> set[IndexKey]:
        tables = ("lowering", set(self.lowerings)), ("post_grad", set(self.post_grad)), ("registered", self.registered)
        return {(what, key) for what, keys in tables for key in keys}

    def find_lowering(self, keys: list[str]) -> Lowering | None:
        found = next((self.lowerings[key] for key in keys if key in self.lowerings), None)
        self.missed.update(("lowering", key) for key in keys if found is None)
        return found

    def find_post_grad(self, key: str) -> Dump | None:
        if key and key not in self.post_grad:
            self.missed.add(("post_grad", key))
        return self.post_grad.get(key)

    def has_registered(self, keys: list[str]) -> bool:
        if is_absent := self.registered.isdisjoint(keys):
            self.missed.update(("registered", key) for key in keys)
        return not is_absent

    def add(self, group: CompileItems, lowerings: list[Lowering]) -> None:
        for lowering in lowerings:
            for key in _keys(lowering):
                self.lowerings.setdefault(key, lowering)
        for item in group.items:
            if item.dump and item.logged_md5 and item.dump.kind == "post_grad_graph":
                self.post_grad.setdefault(item.logged_md5, item.dump)
            elif item.name == schema.GRAPH:
                self.registered.add(as_text(item.body.get("code_md5")) or "")


@dataclass(eq=False)
class FoundGraph:
    graph: Graph
    lowering: Lowering | None
    registration: Item | None


def build_graphs(
    group: CompileItems, compile: Compile | None, lowerings: list[Lowering], indexes: list[DumpIndex]
) -> list[FoundGraph]:
    """`indexes` are those of the process, of its rank and of the run."""
    unclaimed = _Unclaimed(lowerings)
    stand_ins = stand_in_lowerings(group)
    found = []
    for registration in group.named(schema.GRAPH):
        lowering = stand_ins.get(as_text(registration.body.get("graph")))
        lowering = lowering or unclaimed.claim(registration) or _look_up(registration, indexes)
        found.append(FoundGraph(_graph(compile, lowering, registration, indexes), lowering, registration))
    for lowering in unclaimed.left:
        # Beside a recorder, these are AOTInductor's, or of a job that died while it compiled them.
        is_whole = "post_grad_graph" in lowering.items or not indexes[0].registered
        if is_whole and (_is_independent(group, indexes[0]) or not indexes[-1].has_registered(_keys(lowering))):
            found.append(FoundGraph(_graph(compile, lowering, None, indexes), lowering, None))
    if compile:
        compile.graphs += [each.graph for each in found]
        _tell_apart(found)
        _share_time(compile, found)
        states = {graph.cache for graph in compile.graphs} - {None}
        compile.cache = states.pop() if len(states) == 1 else "mixed" if states else None
    return found


def _is_independent(group: CompileItems, own: DumpIndex) -> bool:
    """A rank without the recorder, as against a compile worker of one that has it."""
    return not own.registered and "dynamo_start" in group.names


def _keys(lowering: Lowering) -> list[str]:
    code = lowering.code
    if code is None or code.dump is None:
        return []
    stem = posixpath.splitext(base_name(code.dump.filename) or "")[0]
    return [key for key in (code.logged_md5, stem) if key]


def _wanted(registration: Item) -> list[str]:
    return [key for name in ("code_md5", "cache_key") if (key := as_text(registration.body.get(name)))]


class _Unclaimed:
    """The lowerings of a compile that no registration has taken yet."""

    def __init__(self, lowerings: list[Lowering]) -> None:
        self.left = dict.fromkeys(lowerings)
        self._by_key: dict[str, deque[Lowering]] = defaultdict(deque)
        for lowering in lowerings:
            for key in _keys(lowering):
                self._by_key[key].append(lowering)

    def claim(self, registration: Item) -> Lowering | None:
        for key in _wanted(registration):
            while self._by_key[key]:
                if (lowering := self._by_key[key].popleft()) in self.left:
                    del self.left[lowering]
                    return lowering
        return None


def _look_up(registration: Item, indexes: list[DumpIndex]) -> Lowering | None:
    return next(filter(None, (index.find_lowering(_wanted(registration)) for index in indexes)), None)


def _graph(
    compile: Compile | None, lowering: Lowering | None, registration: Item | None, indexes: list[DumpIndex]
) -> Graph:
    facts = registration.body if registration else {}
    graph = Graph(as_text(facts.get("graph")) or "", compile=compile, backend=backend_of(registration))
    graph.kind = facts["kind"] if facts.get("kind") in _KINDS else lowering.kind if lowering else "unknown"
    if lowering and lowering.is_region_in_training:
        graph.kind = lowering.kind
    graph.optimizer = as_text(facts.get("optimizer"))
    graph.optimizer_number = as_int(facts.get("optimizer_number")) or 0
    graph.optimizer_part = as_int(facts.get("optimizer_part")) or 0
    if compile:
        graph.compile_id, graph.function, graph.resumed_at = compile.compile_id, compile.function, compile.resumed_at
        graph.filename, graph.line, graph.part = compile.filename, compile.line, compile.part
        graph.dumps = {kind: compile.dumps[kind] for kind in _FROM_THE_COMPILE if kind in compile.dumps}
        if compile.compile_id.compiled_autograd_id is not None:
            graph.kind = "backward"
            graph.part = None if graph.function == COMPILED_AUTOGRAD else COMPILED_AUTOGRAD
    if lowering:
        graph.cache = lowering.cache
        graph.dumps |= _aot_dumps(lowering) | {kind: item.dump for kind, item in lowering.items.items() if item.dump}
    key = as_text(facts.get("post_grad_md5")) or ""
    own = lowering.items.get("post_grad_graph") if lowering else None
    elsewhere = (index.find_post_grad(key) for index in indexes)
    if not (own and own.logged_md5 == key) and (dump := next(filter(None, elsewhere), None)):
        graph.dumps["post_grad_graph"] = dump
    graph.devices = tuple(as_texts(facts.get("devices"))) or _devices(graph)
    graph.compile_id = graph.compile_id or parse_compile_id(facts.get("earlier"))
    if compile is None and registration and (frame := registered_frame(registration)):
        graph.function, graph.resumed_at = original_function(frame.function) if frame.function else (None, None)
        graph.filename, graph.line = frame.filename or None, frame.line
    elif compile is None and (source := first_user_line(graph.dumps)):
        graph.function, graph.filename, graph.line = source.function, source.filename, source.line
    return graph


def _aot_dumps(lowering: Lowering) -> dict[str, Dump]:
    if lowering.aot is None:
        return {}
    backward = lowering.kind == "backward" and "aot_backward_graph" in lowering.aot.dumps
    other = ("aot_forward_graph", "aot_inference_graph") if backward else ("aot_backward_graph",)
    submodule = lowering.aot.submodule
    dumps = [submodule.dump] if submodule and submodule.dump else []
    return {dump.kind: dump for dump in (*dumps, *lowering.aot.dumps.values()) if dump.name not in other}


def _devices(graph: Graph) -> tuple[str, ...]:
    # DDPOptimizer prints its parts without devices.
    is_bare = graph.backend != schema.INDUCTOR and "aot_graph" not in graph.dumps
    dump = graph.dumps.get("dynamo_graph") if is_bare else graph.ops_dump
    return tuple(sorted({device.decode() for device in _DEVICE_IN_ANNOTATION.findall(dump.data)})) if dump else ()


def _tell_apart(found: list[FoundGraph]) -> None:
    """A forward graph and its backward get the same part."""
    by_kind = defaultdict(list)
    for each in found:
        by_kind[each.graph.kind == "backward"].append(each)
    if all(len(alike) == 1 for alike in by_kind.values()):
        return
    parts: dict[object, str] = {}
    for alike in (by_kind[False], by_kind[True]):
        taken: set[str] = set()
        for number, each in enumerate(alike, 1):
            aot = each.lowering.aot if each.lowering else None
            submodule = as_text(aot.submodule.body.get("name")) if aot and aot.submodule else None
            part = (each.lowering and each.lowering.subgraph) or parts.get(aot or each) or submodule or f"part {number}"
            each.graph.part = parts[aot or each] = f"{part} ({number})" if part in taken else part
            taken.add(part)


def _share_time(compile: Compile, found: list[FoundGraph]) -> None:
    """A lazy backward has its own figure. The rest share the compile's by the time that Inductor spent on each."""
    weights = {}
    for each in found:
        if each.lowering and each.lowering.lazy_metrics:
            metrics = each.lowering.lazy_metrics.body
            seconds = metrics.get("inductor_compile_time_s")
            each.graph.compile_ns = as_ns(metrics.get("duration_us"), 1000) or as_ns(seconds, 10**9)
        elif not (each.lowering and each.lowering.late):
            weights[each.graph] = max(each.lowering.duration_ns if each.lowering else 0, 10**6)
    if compile.duration_ns is not None:
        total = sum(weights.values())
        for graph, weight in weights.items():
            graph.compile_ns = compile.duration_ns * weight // total
