"""Adding profiles to a trace, and making a trace of profiles alone."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from graphtrace._text import count
from graphtrace.ir.timed_calls import generated_name
from graphtrace.model import Graph, Process, Rank, Site, Timeline, Trace
from graphtrace.model.profile import SEE_CPP_KERNELS, GraphProfile, ProfiledCall, ProfileUse
from graphtrace.read.build.profiles.by_key import GraphFinder
from graphtrace.read.build.profiles.by_time import join_by_time
from graphtrace.read.build.profiles.source import Source
from graphtrace.read.compiles.group import parse_compile_id
from graphtrace.read.problems import Problems
from graphtrace.read.profiles.calls import MarkedGraph
from graphtrace.read.profiles.kernels import CallKernels
from graphtrace.read.runs.runs import Run
from graphtrace.read.values import as_int
from graphtrace.schema import INDUCTOR, RETURNED


def add_profiles(trace: Trace, sources: list[Source], problems: Problems) -> None:
    """Profiles of the run itself go first. One of another run then serves only graphs that they did not measure."""
    joins = {number: _RankJoin(rank, problems) for number, rank in trace.ranks.items()}
    left = [source for source in sources if not any(join.add_own(source) for join in joins.values())]
    for join in joins.values():
        join.finish_timeline()
    for source in left:
        # A graph's key holds its device's number, so a profile that does not name its rank may fit only one.
        choices = [joins[source.rank]] if source.rank in joins else joins.values()
        if not any(join.add_other(source) for join in choices):
            why = "has calls of no graph of this run" if source.calls.graphs else "has no call of a compiled graph"
            problems.add("profile-unused", f"is a profile that matches nothing: it {why}", file=source.profile.file)
    trace.profiles = [use for join in joins.values() for use in join.uses]


def is_of_run(source: Source, run: Run) -> bool:
    """By pid and time alone, which needs no trace to be built."""
    return any(
        log.pid in source.pids and source.overlaps(log.start_ns, log.last_seen_ns, 0)
        for log in run.processes
        if log.record
    )


def runs_of(sources: list[Source]) -> list[list[Source]]:
    """For profiles without a trace, oldest first. The latest run has the latest process of each rank."""
    by_rank: dict[int, dict[object, list[Source]]] = defaultdict(lambda: defaultdict(list))
    for source in sources:
        if source.calls.graphs:
            by_rank[source.rank or 0][frozenset(source.pids)].append(source)
    runs: dict[int, list[Source]] = defaultdict(list)
    for processes in by_rank.values():
        for age, of_process in enumerate(reversed(processes.values())):
            runs[age] += of_process
    return list(reversed(runs.values()))


def bare_trace(sources: list[Source]) -> Trace:
    """The ranks and processes that these profiles are of."""
    trace = Trace(world_size=next((s.profile.world_size for s in sources if s.profile.world_size), None))
    for number in sorted({source.rank or 0 for source in sources}):
        own = [source for source in sources if (source.rank or 0) == number]
        times = [source.base_ns() + time for source in own for time in source.window]
        pid, host = as_int(next(iter(own[0].pids))) or 0, own[0].profile.host
        process = Process(pid, start_ns=min(times), last_seen_ns=max(times), host=host)
        trace.ranks[number] = Rank(number, processes=[process])
    return trace


class _RankJoin:
    def __init__(self, rank: Rank, problems: Problems) -> None:
        self._rank, self._problems = rank, problems
        self.uses: list[ProfileUse] = []
        self._finder: GraphFinder | None = None
        self._stand_ins: dict[MarkedGraph, Graph] = {}
        self._executions: list[tuple[int, int, int, Graph]] = []  # for a rank without an order: start, length, thread

    def add_own(self, source: Source) -> bool:
        process = source.process_in(self._rank)
        if process is None:
            return False
        if process.recorded:
            return self._add_by_time(source, process)
        return self._rank.order_source is None and self._add_as_order(source, process)

    def add_other(self, source: Source) -> bool:
        kernels = CallKernels(source.profile, source.calls.spans)
        is_same_process = (process := source.process_in(self._rank)) is not None and not process.recorded
        found = self._graphs_of(source, kernels, is_same_process)
        graphs = [found[marked] for marked in source.calls.graphs]
        if not any(graphs):
            return False
        calls = self._measure(source, kernels, [each[0] if each else None for each in graphs], None)
        for equal, call in zip(graphs, calls, strict=True):
            for graph in equal if call else ():
                graph.profile = graph.profile or GraphProfile([])
                if call and graph.profile.by_execution is None:
                    graph.profile.calls.append(call)
        if unknown := sum(not each for each in found.values()):
            message = f"is a profile with {count(unknown, 'graph')} that this run does not have; those were left out"
            self._problems.add("profile-partial", message, file=source.profile.file)
        return True

    def finish_timeline(self) -> None:
        if not self._executions:
            return
        start, duration, thread, ran = zip(*sorted(self._executions, key=lambda each: each[0]), strict=True)
        graphs = {graph: index for index, graph in enumerate(dict.fromkeys([*self._rank.graphs, *ran]))}
        self._rank.order_source = "profile"
        self._rank.timeline = Timeline(
            list(map(Site.of_graph, graphs)),
            np.arange(len(ran)),
            np.array([graphs[graph] for graph in ran], np.int32),
            np.array(start, np.int64),
            np.array(duration, np.int64),
            np.full(len(ran), RETURNED, np.uint8),
            np.array(thread, np.int64),
        )

    def _add_by_time(self, source: Source, process: Process) -> bool:
        join = join_by_time(source, self._rank.executions, process.start_ns)
        if join is None:
            return False
        ran = list(self._rank.executions.take(join.rows))
        kernels = CallKernels(source.profile, join.spans)
        calls = self._measure(source, kernels, [each.graph for each in ran], join.origin_ns)
        for execution, call in zip(ran, calls, strict=True):
            _add_call(execution.graph, call, execution.start_ns, execution.thread)
        return True

    def _add_as_order(self, source: Source, process: Process) -> bool:
        """The log has no order, or there is no log. So the profile's calls become the executions."""
        spans, marks = source.calls.spans, source.calls.graphs
        kernels = CallKernels(source.profile, spans)
        found = self._graphs_of(source, kernels, is_same_process=True)
        if not marks or (self._rank.graphs and not any(found.values())):
            return False
        graphs = [found[marked][0] if len(found[marked]) == 1 else self._stand_in(marked) for marked in marks]
        for graph, uses_device in zip(graphs, kernels.uses_device.tolist(), strict=True):
            if uses_device and not graph.devices:
                graph.devices = (source.profile.device_type or "cuda",)
        origin_ns = source.base_ns(process.start_ns if self._rank.graphs else None)
        calls = self._measure(source, kernels, graphs, origin_ns)
        columns = (column.tolist() for column in (spans.start_ns + origin_ns, spans.end_ns + origin_ns, spans.track))
        for graph, call, start, end, track in zip(graphs, calls, *columns, strict=True):
            thread = abs(as_int(source.profile.tracks[track][1]) or 0)
            self._executions.append((start, end - start, thread, graph))
            _add_call(graph, call, start, thread)
        return True

    def _stand_in(self, marked: MarkedGraph) -> Graph:
        if marked not in self._stand_ins:
            name = f"profiled_{len(self._stand_ins)}"
            graph = self._stand_ins[marked] = Graph(name, parse_compile_id(marked.compile_id), marked.kind)
            graph.part = f"part {marked.place + 1}" if marked.place else None
        return self._stand_ins[marked]

    def _graphs_of(self, source: Source, kernels: CallKernels, is_same_process: bool) -> dict[MarkedGraph, list[Graph]]:
        self._finder = finder = self._finder or GraphFinder(self._rank.graphs)
        examples = dict(zip(source.calls.graphs, kernels.measure(kernels.uses_device), strict=True))
        return {marked: finder.find(marked, _generated(call), is_same_process) for marked, call in examples.items()}

    def _measure(
        self, source: Source, kernels: CallKernels, graphs: Sequence[Graph | None], origin_ns: int | None
    ) -> list[ProfiledCall | None]:
        """A call for each of `graphs`. Notes what the profile gave, and warns of what it lacks.

        `origin_ns` is the zero of the profile's clock on the rank's, or None if the calls are not the rank's own.
        """
        file = source.profile.file
        on_device = np.array([bool(graph and graph.on_accelerator) for graph in graphs], bool) | kernels.uses_device
        calls = kernels.measure(on_device, source.base_ns() if origin_ns is None else origin_ns)
        used = [call for graph, call in zip(graphs, calls, strict=True) if graph and call]
        if not used:
            hint = (
                "profile with ProfilerActivity.CUDA too"
                if on_device.any()
                else f"all are in C++, and {SEE_CPP_KERNELS}"
            )
            advice = "" if source.profile.is_cut else f"; {hint}"
            self._problems.add("profile-partial", f"is a profile that shows no kernel of any graph{advice}", file=file)
        elif lacking := sum(not call.is_whole for call in used):
            message = f"is a profile that lacks kernels of {count(lacking, 'call')}, whose times are too low"
            self._problems.add("profile-partial", message, file=file)
        launched = [call for call, device in zip(calls, on_device.tolist(), strict=True) if call and device]
        eager_ns = kernels.all_device_ns and kernels.all_device_ns - sum(call.device_ns for call in launched)
        device_ns = sum(call.device_ns for call in used)
        on_cpu = {graph for graph, device in zip(graphs, on_device.tolist(), strict=True) if graph and not device}
        lacks_cpp = bool(used) and _lacks_cpp_kernels(source, on_cpu)
        is_own = origin_ns is not None
        self.uses.append(ProfileUse(file, self._rank.number, is_own, len(used), device_ns, eager_ns, lacks_cpp))
        return calls


def _add_call(graph: Graph, call: ProfiledCall | None, start_ns: int | None, thread: int | None) -> None:
    if call:
        graph.profile = graph.profile or GraphProfile([], {})
        assert graph.profile.by_execution is not None, "profiles of other runs come later"
        graph.profile.calls.append(call)
        graph.profile.by_execution[start_ns, thread] = call


def _lacks_cpp_kernels(source: Source, on_cpu: set[Graph]) -> bool:
    """A stand-in has no code, and may have any."""
    if any((generated_name(name) or "").startswith("cpp_") for name in source.profile.names):
        return False
    codes = (graph.dumps.get("output_code") for graph in on_cpu if graph.backend == INDUCTOR)
    return any(code is None or b"async_compile.cpp" in code.data for code in codes)


def _generated(call: ProfiledCall | None) -> set[str]:
    return {name for kernel in (call.kernels if call else ()) if (name := generated_name(kernel.name))}
