"""The graphs that a process has seen. A fork child inherits them."""

import itertools
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from graphtrace import schema
from graphtrace.record import compat, faults
from graphtrace.record.optimizers import CompiledSteps


@dataclass(eq=False)
class KnownGraph:
    number: int
    references: list["weakref.ref[Any]"]
    trace_id: Any  # of the compile that made it, or None
    time_ns: int
    replaced: "KnownGraph | None"  # another backend's graph, which has left its work to this one
    record: dict[str, Any] | None = None  # as the first process described it
    function: dict[str, Any] = field(default_factory=dict)  # known once its compile has ended

    @property
    def name(self) -> str:
        return f"graph_{self.number}"

    @property
    def graph(self) -> Any:
        """None once it has been freed."""
        return self.references[0]()


@dataclass(eq=False)
class BackendGraph:
    """What a backend other than Inductor has made of a graph."""

    compiled: Callable[..., Any]
    facts: dict[str, Any]  # for its record
    known: KnownGraph | None = None
    has_given_way: bool = False  # to Inductor, whose graphs are recorded in its place from then on


class Graphs:
    def __init__(self) -> None:
        # By id(), as graphs are unhashable and their attributes would be pickled into PyTorch's caches.
        self.routes: dict[int, threading.local] = {}
        self._known: dict[int, KnownGraph] = {}
        self._numbers = itertools.count()
        self._functions: dict[compat.CompileKey, dict[str, Any]] = {}
        self._steps = CompiledSteps()

    def add(self, graph: Any, trace_id: Any, replaced: KnownGraph | None) -> KnownGraph:
        """Safe on the job's threads."""
        key = id(graph)
        if known := self._known.get(key):
            return known
        # The callbacks are built-in: Python drops an exception that a signal handler raises inside any other.
        references = [weakref.ref(graph, partial(table.pop, key)) for table in (self._known, self.routes)]
        known = KnownGraph(next(self._numbers), references, trace_id, time.monotonic_ns(), replaced)
        return self._known.setdefault(key, known)

    def record_of(self, known: KnownGraph, graph: Any, process: str, tracer: Any) -> dict[str, Any]:
        if known.record is None:
            names = {"process": process, "graph": known.name}
            own = graph.facts if isinstance(graph, BackendGraph) else compat.describe(graph)
            facts = own | compat.describe_compile(known.trace_id)
            if known.replaced:
                facts["replaces"] = known.replaced.name
            if facts["kind"] != "backward":
                facts |= self._optimizer_facts(known, tracer)
            known.record = {**names, **facts, "time_ns": known.time_ns, "origin": None}
            if known.trace_id:
                known.function = self._functions.get(compat.compile_key(known.trace_id), {})
        if known.record["process"] == process:
            return known.record
        return {**known.record, "process": process, "origin": [known.record["process"], known.record["graph"]]}

    def _optimizer_facts(self, known: KnownGraph, tracer: Any) -> dict[str, Any]:
        if known.replaced:
            return {name: fact for name, fact in (known.replaced.record or {}).items() if name.startswith("optimizer")}
        try:
            return self._steps.facts_of(tracer) if tracer else {}
        except Exception as error:
            faults.warn_once("not recording which graphs hold an optimizer's step", error)
            return {}

    def observe(self, envelope: Mapping[str, Any]) -> None:
        """Learns from PyTorch's records which function a graph is of, in case the log that has them is removed."""
        key = compat.logged_compile_key(envelope)
        if compat.COMPILE_START in envelope:
            self._functions[key] = {}
        elif compat.COMPILE_END in envelope and key in self._functions:
            self._functions[key].update(self._functions[key] or compat.compiled_function(envelope))

    def name_after(self, key: compat.CompileKey, wrapped: schema.SourceLine) -> None:
        """For a compile that has begun, and whose frame only wraps this function."""
        if key in self._functions:
            self._functions[key].update(zip(("filename", "line", "function"), wrapped, strict=True))
