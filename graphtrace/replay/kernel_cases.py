"""A trace's generated kernels, with duplicates collapsed."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

from graphtrace._text import count
from graphtrace.draw.selection import DistinctGraph, distinct_graphs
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
class _Site:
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
    groups: dict[str, list[_Site]] = defaultdict(list)
    for distinct in graphs_of(trace):
        try:
            for site in list(_sites(distinct, trace)):
                groups[site.loose_key if ignore_shapes else site.key].append(site)
        except (CannotReplay, ParseError) as error:
            warn(f"warning: the kernels of {distinct.stem} are left out: {error}")
    usage = Usage(trace)

    def weight(sites: list[_Site]) -> int:
        calls = ((site, usage.calls(site.owner.copies)) for site in sites)
        return sum(site.nbytes * (site.owner.count if number is None else number) for site, number in calls)

    ordered = sorted(groups.values(), key=weight, reverse=True)
    cases = [_case(sites, usage) for sites in ordered]
    seen: Counter[str] = Counter()
    for case in cases:
        seen.update([case.name])
        case.name += f" #{seen[case.name]}" if seen[case.name] > 1 else ""
    if pattern is None:
        return cases
    fits = _filter(trace, pattern)
    return [case for case, sites in zip(cases, ordered, strict=True) if fits(case, sites)]


def _sites(distinct: DistinctGraph, trace: Trace) -> Iterator[_Site]:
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
            yield _site(distinct, call, program, kernels)


def _cut(call: KernelCall, origin: Origin, slicer: Slicer) -> Program | None:
    graph = slicer.cut(call)
    return Program(origin, graph, "inference", after_passes=True) if graph else None


def _site(distinct: DistinctGraph, call: KernelCall, program: Program | None, kernels: KernelMap) -> _Site:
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
    return _Site(distinct, call, program, key, loose_key, nbytes, notes)


def _case(sites: list[_Site], usage: Usage) -> Case:
    chosen = max(sites, key=lambda site: site.nbytes)
    alike = [site for site in sites if site.key == chosen.key]
    graphs = [graph for site in sites for graph in site.owner.copies]
    notes = list(dict.fromkeys(note for site in sites for note in site.notes))
    if len(alike) < len(sites):
        notes.append(f"run at the largest of {count(len({site.key for site in sites}), 'shape')}")

    def program() -> Program:
        if chosen.program is None:
            raise CannotReplay(_UNKNOWN_OPS)
        return chosen.program

    places = (place(graph, site.call.index, site.call.name) for site in alike for graph in site.owner.copies)
    return Case(
        name=f"{chosen.call.name} {_largest_tensor(chosen.program)}".strip(),
        graph=chosen.owner.stem,
        program=program,
        count=len(graphs),
        calls=usage.calls(graphs),
        calls_per_step=usage.calls_per_step(graphs),
        covers=list(dict.fromkeys(places)),
        notes=notes,
        calls_alike=len(alike) == len(sites) and not any(site.call.control for site in sites),
    )


def _largest_tensor(program: Program | None) -> str:
    tensors = [node.tensor for node in program.graph.nodes.values() if node.tensor] if program else []
    return str(max(tensors, key=program.nbytes)).replace(", ", ",") if program and tensors else ""


def _filter(trace: Trace, pattern: str) -> Callable[[Case, list[_Site]], bool]:
    stems: set[str] = set()
    with suppress(TraceError):
        stems = {distinct.stem for distinct in distinct_graphs(trace, pattern)}
    wanted = pattern.lower()

    def fits(case: Case, sites: list[_Site]) -> bool:
        words = {case.name, *(site.call.name for site in sites)}
        words.update(node.op for site in sites for node in site.call.nodes)
        in_words = any(wanted in word.lower() or fnmatchcase(word.lower(), wanted) for word in words)
        return in_words or any(site.owner.stem in stems for site in sites)

    return fits
