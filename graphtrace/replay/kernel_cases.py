"""A trace's generated kernels, with duplicates collapsed."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

from graphtrace._text import count
from graphtrace.analyze.graphs.distinct import DistinctGraph, distinct_graphs
from graphtrace.ir.calls import KernelCall
from graphtrace.ir.kernels import COMMENTS, DUMP_KINDS, KernelMap, map_kernels
from graphtrace.ir.syntax import ParseError
from graphtrace.model import Trace, TraceError
from graphtrace.replay.cases import Case, graphs_of, origin_of
from graphtrace.replay.program import Origin, Program
from graphtrace.replay.results import place
from graphtrace.replay.sizes import CannotReplay
from graphtrace.replay.slices import Slicer, signature
from graphtrace.replay.usage import Usage

_UNKNOWN_OPS = "the trace does not say which ops this kernel holds; record with graphtrace, on a cold cache"


@dataclass(eq=False)
class _KernelUse:
    """One call in one distinct graph."""

    owner: DistinctGraph
    call: KernelCall
    program: Program | None
    key: str
    loose_key: str  # without shapes
    nbytes: int
    notes: list[str]


def kernel_cases(trace: Trace, pattern: str | None, warn: Callable[[str], None], ignore_shapes: bool) -> list[Case]:
    """The heaviest first, by the bytes that all their calls read and write. Every generated call is in one case."""
    groups: dict[str, list[_KernelUse]] = defaultdict(list)
    for distinct in graphs_of(trace):
        try:
            for use in list(_kernel_uses(distinct, trace)):
                groups[use.loose_key if ignore_shapes else use.key].append(use)
        except (CannotReplay, ParseError) as error:
            warn(f"warning: the kernels of {distinct.stem} are left out: {error}")
    usage = Usage(trace)

    def weight(uses: list[_KernelUse]) -> int:
        calls = ((use, usage.calls(use.owner.copies)) for use in uses)
        return sum(use.nbytes * (use.owner.count if number is None else number) for use, number in calls)

    ordered = sorted(groups.values(), key=weight, reverse=True)
    cases = [_case(uses, usage) for uses in ordered]
    seen: Counter[str] = Counter()
    for case in cases:
        seen.update([case.name])
        case.name += f" #{seen[case.name]}" if seen[case.name] > 1 else ""
    if pattern is None:
        return cases
    fits = _filter(trace, pattern)
    return [case for case, uses in zip(cases, ordered, strict=True) if fits(case, uses)]


def _kernel_uses(distinct: DistinctGraph, trace: Trace) -> Iterator[_KernelUse]:
    if distinct.graph.backend != "inductor":
        raise CannotReplay(f"its backend, {distinct.graph.backend}, generates none")
    dumps = distinct.graph.dumps
    kernels = map_kernels({kind: dumps[kind].text for kind in DUMP_KINDS if kind in dumps})
    origin = origin_of(distinct, trace)
    parts = {name: (origin.within(graph), Slicer(kernels, graph)) for name, graph in kernels.graphs.items()}
    by_name: dict[str, Program] = {}
    for call in kernels.calls:
        if call.kind == "generated":
            program = _cut(call, *parts[call.subgraph]) if call.subgraph in parts else None
            # PyTorch's own logs give the ops of only the first call of a kernel.
            program = program or by_name.get(call.name)
            if program:
                by_name.setdefault(call.name, program)
            yield _kernel_use(distinct, call, program, kernels)


def _cut(call: KernelCall, origin: Origin, slicer: Slicer) -> Program | None:
    graph = slicer.cut(call)
    return Program(origin, graph, "inference", after_passes=True, is_kernel=True) if graph else None


def _kernel_use(distinct: DistinctGraph, call: KernelCall, program: Program | None, kernels: KernelMap) -> _KernelUse:
    key = loose_key = f"{distinct.stem} {call.name}"
    if program:
        # A size that cannot be worked out fails this row alone, when its script is written.
        with suppress(CannotReplay):
            loose_key = signature(program.graph, program.origin.hints, ignore_shapes=True)
            key = signature(program.graph, program.origin.hints)
    nbytes = (kernels.program.bytes_read(call) or 0) + (kernels.program.bytes_written(call) or 0)
    notes = ["its ops are from Triton comments, which can leave some out"] * (
        COMMENTS in kernels.sources and bool(program)
    )
    notes += ["runs in a branch or loop: the calls are those of its graph"] * bool(call.control)
    return _KernelUse(distinct, call, program, key, loose_key, nbytes, notes)


def _case(uses: list[_KernelUse], usage: Usage) -> Case:
    chosen = max(uses, key=lambda use: use.nbytes)
    alike = [use for use in uses if use.key == chosen.key]
    graphs = [graph for use in uses for graph in use.owner.copies]
    notes = list(dict.fromkeys(note for use in uses for note in use.notes))
    if len(alike) < len(uses):
        notes.append(f"run at the largest of {count(len({use.key for use in uses}), 'shape')}")

    def program() -> Program:
        if chosen.program is None:
            raise CannotReplay(_UNKNOWN_OPS)
        return chosen.program

    places = (place(graph, use.call.index, use.call.name) for use in alike for graph in use.owner.copies)
    return Case(
        name=f"{chosen.call.name} {_largest_tensor(chosen.program)}".strip(),
        graph=chosen.owner.stem,
        program=program,
        count=len(graphs),
        calls=usage.calls(graphs),
        calls_per_step=usage.calls_per_step(graphs),
        covers=list(dict.fromkeys(places)),
        notes=notes,
        calls_alike=len(alike) == len(uses) and not any(use.call.control for use in uses),
    )


def _largest_tensor(program: Program | None) -> str:
    tensors = [node.tensor for node in program.graph.nodes.values() if node.tensor] if program else []
    return str(max(tensors, key=program.nbytes)).replace(", ", ",") if program and tensors else ""


def _filter(trace: Trace, pattern: str) -> Callable[[Case, list[_KernelUse]], bool]:
    stems: set[str] = set()
    with suppress(TraceError):
        stems = {distinct.stem for distinct in distinct_graphs(trace, pattern)}
    wanted = pattern.lower()

    def fits(case: Case, uses: list[_KernelUse]) -> bool:
        words = {case.name, *(use.call.name for use in uses)}
        words.update(node.op for use in uses for node in (*use.call.nodes, *use.call.prepares))
        in_words = any(wanted in word.lower() or fnmatchcase(word.lower(), wanted) for word in words)
        return in_words or any(use.owner.stem in stems for use in uses)

    return fits
