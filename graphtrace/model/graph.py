"""One compiled graph."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from graphtrace.ir.collectives import Collective
from graphtrace.ir.summary import GraphSummary, TextKey, summary_for, text_key
from graphtrace.model.compile import Compile, CompileId
from graphtrace.model.dump import Dump
from graphtrace.model.profile import GraphProfile


@dataclass(eq=False)
class Graph:
    name: str  # "graph_3", unique in its rank
    compile_id: CompileId | None = None
    kind: str = "unknown"  # "forward", "backward" or "inference"; "unknown" only where the log does not say
    function: str | None = None
    filename: str | None = None
    line: int | None = None
    resumed_at: int | None = None  # the line of the break after which this part of the function goes on
    part: str | None = None  # tells apart graphs of one kind under one compile id: "submod_0", "part 2"
    cache: str | None = None  # "hit", "miss" or "bypass"
    devices: tuple[str, ...] = ()  # device types
    compile_ns: int | None = None  # this graph's share of its compile's time
    compile: Compile | None = field(default=None, repr=False)
    # "output_code", "post_grad_graph", "aot_graph", "dynamo_graph", "guards", "runnable", "pre_grad_graph",
    # "fusion_groups", "provenance" and whatever else was logged for this graph, under PyTorch's name.
    dumps: dict[str, Dump] = field(default_factory=dict, repr=False)
    backend: str = "inductor"  # or "aot_eager", "eager", the name of the user's own, ...; only Inductor's have code
    optimizer: str | None = None  # the class of the optimizer whose step it holds, or a part of that
    optimizer_number: int = 0  # tells apart the optimizers that one process has compiled, from 0
    # Breaks cut a step into parts, numbered from 0 as they first ran. A recompile of a part keeps its number.
    optimizer_part: int = 0
    profile: GraphProfile | None = field(default=None, repr=False)  # if a profile shows kernels of it

    @property
    def label(self) -> str:
        """What to call it, without the direction: "forward_loss after line 27"."""
        name = self.function or (str(self.compile_id) if self.compile_id else self.name)
        if self.compile and self.compile.owner:
            name = f"{self.compile.owner}.{name}"
        resumed = "" if self.resumed_at is None else f" after line {self.resumed_at}"
        return f"{name}{resumed} [{self.part}]" if self.part else name + resumed

    @property
    def on_accelerator(self) -> bool:
        """If so, its recorded times are launch times."""
        return any(device not in ("cpu", "meta") for device in self.devices)

    @property
    def fingerprint(self) -> str | None:
        """Equal for graphs with the same ops, wiring, constants and shapes. None if the log lacks the graph."""
        return self.summary.fingerprint if self.summary else None

    @cached_property
    def collectives(self) -> tuple[Collective, ...]:
        return self.summary.collectives if self.ops_key and self.ops_key.may_communicate and self.summary else ()

    @cached_property
    def summary(self) -> GraphSummary | None:
        return summary_for(self.ops_key, self._fx_text) if self.ops_key else None

    @cached_property
    def ops_key(self) -> TextKey | None:
        return text_key(text) if (text := self._fx_text()) else None

    @property
    def ops_dump(self) -> Dump | None:
        """The printed graph that is closest to what ran."""
        kinds = ["post_grad_graph", "aot_graph"]
        if self.backend != "inductor":
            kinds += ["optimize_ddp_split_child", "dynamo_graph"]
        return next((self.dumps[kind] for kind in kinds if kind in self.dumps), None)

    def _fx_text(self) -> str:
        return dump.text if (dump := self.ops_dump) else ""
