"""From one run's processes to a Trace."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import count, product, takewhile

from graphtrace import _text, schema
from graphtrace.model import Compile, Dump, Graph, Process, Rank, Trace
from graphtrace.read import limits
from graphtrace.read.build.described_sites import source_line, source_lines, uncalled_wrappers
from graphtrace.read.build.pytorch_order import fill_from_pytorch
from graphtrace.read.build.timeline import RecordedProcess, fill_recorded
from graphtrace.read.compiles.compile import build_compile
from graphtrace.read.compiles.events import events_outside_compiles
from graphtrace.read.compiles.graphs import DumpIndex, FoundGraph, build_graphs
from graphtrace.read.compiles.group import CompileItems, group_items, keyed_dumps, links_of
from graphtrace.read.compiles.late import LateCompiles
from graphtrace.read.compiles.lowerings import Lowering, find_lowerings
from graphtrace.read.compiles.naming import EarlierCompiles
from graphtrace.read.compiles.phases import PhaseReader
from graphtrace.read.compiles.recorded import RecordedFrames, sources_of
from graphtrace.read.log.segment import Item
from graphtrace.read.problems import Problems
from graphtrace.read.runs.process_log import ProcessLog
from graphtrace.read.runs.runs import Run
from graphtrace.read.values import as_dict, as_text, as_texts, parse_json

# Of the recorder's records, only that of a graph belongs to a compile.
_OUTSIDE_COMPILES = set(schema.RECORD_KEYS) - {schema.GRAPH}


@dataclass(eq=False)
class _ProcessParts:
    log: ProcessLog
    rank: Rank
    groups: list[tuple[CompileItems, list[Lowering]]]
    inherited: list[Item]  # registrations of graphs that a parent compiled
    late: LateCompiles
    indexes: list[DumpIndex]  # of the process, of its rank and of the run
    found: list[FoundGraph] = field(default_factory=list)
    graphs: dict[str, Graph] = field(default_factory=dict)  # by the name that the process gave them


def build_trace(run: Run, problems: Problems) -> Trace:
    return trace_of(build_ranks(run.ranks, run.ranks, DumpIndex(), problems), run, problems)


def build_ranks(
    wanted: Collection[int], logs: Mapping[int, list[ProcessLog]], run_index: DumpIndex, problems: Problems
) -> dict[int, Rank]:
    """The other ranks in `logs` only supply what the wanted ones lack. `run_index` is filled here."""
    ranks = {number: Rank(number) for number in logs}
    by_rank = {}
    for number, own in logs.items():
        shared = [DumpIndex(), run_index]
        by_rank[number] = [_sort_items(log, ranks[number], [DumpIndex(), *shared]) for log in own]
    for number, processes in by_rank.items():
        _add_compiles(ranks[number], processes)
    every = [parts for processes in by_rank.values() for parts in processes]
    by_id = {parts.log.text("process"): parts for parts in every}
    for parts in every:
        _add_inherited(parts, by_id)
    for number in wanted:
        _finish_rank(ranks[number], by_rank[number], problems)
    return {number: ranks[number] for number in wanted}


def trace_of(ranks: dict[int, Rank], run: Run, problems: Problems) -> Trace:
    trace = Trace(ranks)
    sizes = Counter(size for log in run.processes if 0 < (size := log.number("world_size") or 0) <= limits.RANK)
    trace.world_size = sizes.most_common(1)[0][0] if sizes else None
    if missing := trace.missing_ranks:
        problems.add("missing-ranks", f"no log of {_text.ranks(missing)}; pass the trace folders of all hosts")
    return trace


def _sort_items(log: ProcessLog, rank: Rank, indexes: list[DumpIndex]) -> _ProcessParts:
    def is_inherited(item: Item) -> bool:
        return item.name == schema.GRAPH and bool(item.body.get("origin"))

    late = LateCompiles(log)
    own = (item for item in log.items if item.name not in _OUTSIDE_COMPILES and not is_inherited(item))
    groups = group_items(item for item in own if not late.is_replaced(item))
    lowered = [(group, find_lowerings(group)) for group in groups]
    for index, (group, lowerings) in product(indexes, lowered):
        index.add(group, lowerings)
    return _ProcessParts(log, rank, lowered, list(filter(is_inherited, log.items)), late, indexes)


def _add_compiles(rank: Rank, processes: list[_ProcessParts]) -> None:
    earlier = EarlierCompiles()
    more_dumps: dict[Rank | Compile, list[Dump]] = defaultdict(list)
    for parts in processes:
        sources, frames, unfinished = sources_of(parts.log), RecordedFrames(parts.log), _unfinished_groups(parts)
        is_child = parts is not processes[0] and parts.log.parent is not None
        rank.uncalled += uncalled_wrappers(parts.log)
        for group, lowerings in parts.groups:
            compile = None
            if group.compile_id is None:
                more_dumps[rank] += group.dumps
                rank.events += events_outside_compiles(group, sources.strings)
                rank.links += links_of(group)
            elif is_child and _continues_a_compile(group) and (compile := earlier.latest_by_id.get(group.compile_id)):
                more_dumps[compile] += group.dumps
            else:
                compile = build_compile(group, group.compile_id, frames.take(group.compile_id), sources, earlier)
                rank.compiles.append(compile)
                earlier.add(compile)
                if compile.status == "unknown" and group in unfinished:
                    compile.status = "unfinished"
            parts.found += build_graphs(group, compile, lowerings, parts.indexes)
        _name_graphs(parts)
    for owner, dumps in more_dumps.items():
        owner.dumps = keyed_dumps([*owner.dumps.values(), *dumps])


def _name_graphs(parts: _ProcessParts) -> None:
    parts.found.sort(key=_when_logged)
    parts.graphs = {each.graph.name: each.graph for each in parts.found if each.registration}
    for item in parts.log.named(schema.FUSION):
        if item.dump and (graph := parts.graphs.get(str(item.body.get("graph")))):
            graph.dumps[item.dump.kind] = item.dump


def _continues_a_compile(group: CompileItems) -> bool:
    """As a compile worker's dumps do, or a backward graph that a fork child is the first to need."""
    return not group.names & {"dynamo_start", "compilation_metrics"}


def _unfinished_groups(parts: _ProcessParts) -> set[CompileItems]:
    """Those that the log ends inside. Any other compile with no metrics was left without them."""
    items = parts.log.items
    after_last_start = sum(1 for _ in takewhile(lambda i: i.name not in ("dynamo_start", schema.END), reversed(items)))
    # A graph's record can be written after the next compile has begun.
    last = {id(item) for item in items[-after_last_start - 1 :] if item.name != schema.GRAPH}
    begun = (group for group, _ in parts.groups if "dynamo_start" in group.names)
    return {group for group in begun if any(id(item) in last for item in group.items)}


def _when_logged(found: FoundGraph) -> tuple[int, int]:
    item = found.registration or (found.lowering.code if found.lowering else None)
    return (item.time_ns or 0, item.line) if item else (0, 0)


def _add_inherited(parts: _ProcessParts, by_id: dict[str | None, _ProcessParts]) -> None:
    for item in parts.inherited:
        name = as_text(item.body.get("graph")) or ""
        process, original_name = [*as_texts(item.body["origin"]), "", ""][:2]
        if (owner := by_id.get(process)) is None:
            parts.indexes[-1].missed.add(("process", process))
        original = owner.graphs.get(original_name) if owner else None
        if original and owner and owner.rank is parts.rank:
            parts.graphs[name] = original
            continue
        if original:
            found = FoundGraph(replace(original, name=name, dumps=dict(original.dumps)), None, item)
        else:
            (found,) = build_graphs(CompileItems(None, [item], {schema.GRAPH}), None, [], parts.indexes)
        parts.graphs[name] = found.graph
        parts.found.append(found)


def _finish_rank(rank: Rank, processes: list[_ProcessParts], problems: Problems) -> None:
    found = [each for parts in processes for each in parts.found]
    rank.graphs = [each.graph for each in found]
    _make_names_unique(rank.graphs)
    rank.compiles.sort(key=lambda compile: compile.start_ns or 0)
    for parts in processes:
        parts.late.add_spans(parts.graphs)
    logs = [parts.log for parts in processes]
    with_records = (each for each in processes if each.log.record or len(each.log.entries))
    recorded = [RecordedProcess(each.log, each.graphs, each is not processes[0]) for each in with_records]
    if recorded:
        fill_recorded(rank, recorded, problems)
    else:
        fill_from_pytorch(rank, logs, found, problems)
    version = None if all(log.text("torch") for log in logs) else _logged_torch_version(rank)
    rank.processes = [_process(log, log is not logs[0], version) for log in logs]
    compile_events = [segment.compile_events for log in logs for segment in log.segments if segment.compile_events]
    rank.fetch_phases = PhaseReader(compile_events, [span for parts in processes for span in parts.late.spans])


def _make_names_unique(graphs: list[Graph]) -> None:
    reserved = {graph.name for graph in graphs}
    free = (name for number in count() if (name := f"graph_{number}") not in reserved)
    taken = set()
    for graph in graphs:
        if not graph.name or graph.name in taken:
            graph.name = next(free)
        taken.add(graph.name)


def _process(log: ProcessLog, is_child: bool, torch_version: str | None) -> Process:
    first, end = log.segments[0], log.end_record
    ending = end.body if end else {}
    first_seen = log.start_ns if first.replaces_a_log else min(log.start_ns, first.start_ns or log.start_ns)
    return Process(
        log.pid,
        tuple(log.files),
        recorded=bool(log.record),
        ended=end is not None if log.record else None,
        start_ns=first_seen or None,
        last_seen_ns=log.last_seen_ns or None,
        host=log.text("host"),
        script=log.text("script"),
        torch_version=log.text("torch") or torch_version,
        is_child=is_child,
        error=as_text(ending.get("error")),
        error_message=as_text(ending.get("message")),
        error_stack=source_lines(ending.get("frames")),
        error_location=source_line(ending.get("location")),
        running=log.liveness.running,
        id=log.text("process"),
    )


def _logged_torch_version(rank: Rank) -> str | None:
    facts = next((compile.metrics for compile in rank.compiles if "pytorch_version" in compile.metrics), None)
    if facts is None and "torch_version" in rank.dumps:
        try:
            facts = as_dict(parse_json(rank.dumps["torch_version"].data))
        except ValueError:
            return None
    return as_text((facts or {}).get("pytorch_version"))
