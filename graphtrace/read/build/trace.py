"""From one run's processes to a Trace."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import count

from graphtrace import _text, schema
from graphtrace.model import Compile, Graph, Process, Rank, Trace
from graphtrace.read import limits
from graphtrace.read.build.timeline import RecordedOrder, fill_from_pytorch, fill_recorded
from graphtrace.read.compiles.compile import build_compile
from graphtrace.read.compiles.events import events_outside_compiles
from graphtrace.read.compiles.graphs import DumpIndex, FoundGraph, build_graphs
from graphtrace.read.compiles.group import CompileItems, group_items, keyed_dumps, links_of
from graphtrace.read.compiles.lowerings import Lowering, find_lowerings
from graphtrace.read.compiles.phases import PhaseReader
from graphtrace.read.events.batches import Entries, merge
from graphtrace.read.log.segment import Item
from graphtrace.read.problems import Problems
from graphtrace.read.runs.liveness import is_running
from graphtrace.read.runs.processes import ProcessLog
from graphtrace.read.runs.runs import Run
from graphtrace.read.values import as_dict, as_int, as_text, as_texts, parse_json


@dataclass(eq=False)
class _ProcessParts:
    log: ProcessLog
    rank: Rank
    groups: list[tuple[CompileItems, list[Lowering]]]
    inherited: list[Item]  # registrations of graphs that a parent compiled
    index: DumpIndex = field(default_factory=DumpIndex)
    found: list[FoundGraph] = field(default_factory=list)
    graphs: dict[str, Graph] = field(default_factory=dict)  # by the name that the process gave them


def build_trace(run: Run, problems: Problems) -> Trace:
    trace = Trace({number: Rank(number) for number in run.ranks})
    run_index = DumpIndex()
    by_rank = {
        number: [_sort_items(log, trace.ranks[number], run_index) for log in logs] for number, logs in run.ranks.items()
    }
    every = [parts for processes in by_rank.values() for parts in processes]
    for parts in every:
        _add_compiles(parts, run_index)
    by_id = {parts.log.text("process"): parts for parts in every}
    for parts in every:
        _add_inherited(parts, by_id, run_index)
    for number, processes in by_rank.items():
        _finish_rank(trace.ranks[number], processes, problems)
    sizes = Counter(size for log in run.processes if 0 < (size := log.number("world_size") or 0) <= limits.RANK)
    trace.world_size = sizes.most_common(1)[0][0] if sizes else None
    if missing := trace.missing_ranks:
        problems.add("missing-ranks", f"no log of {_text.ranks(missing)}; pass the trace folders of all hosts")
    return trace


def _sort_items(log: ProcessLog, rank: Rank, run_index: DumpIndex) -> _ProcessParts:
    def is_inherited(item: Item) -> bool:
        return item.name == schema.GRAPH and bool(item.body.get("origin"))

    def is_recorder_note(item: Item) -> bool:
        return item.name in (schema.FUSION, schema.LABEL, schema.NOTICE, schema.ALIVE, schema.END, schema.EXECUTION)

    groups = group_items(item for item in log.items() if not is_inherited(item) and not is_recorder_note(item))
    lowered = [(group, find_lowerings(group)) for group in groups]
    parts = _ProcessParts(log, rank, lowered, list(filter(is_inherited, log.items())))
    for group, lowerings in lowered:
        parts.index.add(group, lowerings)
        run_index.add(group, lowerings)
    return parts


def _add_compiles(parts: _ProcessParts, run_index: DumpIndex) -> None:
    rank, strings = parts.rank, parts.log.strings()
    for group, lowerings in parts.groups:
        compile = None
        if group.compile_id and _belongs_to_a_parent(parts, group):
            compile = next((c for c in reversed(rank.compiles) if c.compile_id == group.compile_id), None)
        if compile:
            dumps = [*compile.dumps.values(), *(item.dump for item in group.items if item.dump)]
            compile.dumps = keyed_dumps(dumps)
        elif group.compile_id:
            compile = build_compile(group, group.compile_id, strings, rank.compiles)
            rank.compiles.append(compile)
        else:
            rank.dumps = keyed_dumps([*rank.dumps.values(), *(item.dump for item in group.items if item.dump)])
            rank.events += events_outside_compiles(group, strings)
            rank.links += links_of(group)
        parts.found += build_graphs(group, compile, lowerings, [parts.index, run_index])
        if compile and _log_ends_inside(compile, group, parts.log):
            compile.status = "unfinished"
    parts.found.sort(key=_when_logged)
    parts.graphs = {each.graph.name: each.graph for each in parts.found if each.registration}
    for item in parts.log.items():
        if item.name == schema.FUSION and item.dump and (graph := parts.graphs.get(str(item.body.get("graph")))):
            graph.dumps[item.dump.kind] = item.dump


def _belongs_to_a_parent(parts: _ProcessParts, group: CompileItems) -> bool:
    """As a compile worker's dumps do, or a backward graph that a fork child is the first to need."""
    return parts.log.parent is not None and not group.names & {"dynamo_start", "compilation_metrics"}


def _log_ends_inside(compile: Compile, group: CompileItems, log: ProcessLog) -> bool:
    """A compile with no metrics was only left without them if the process went on to other things."""
    if compile.status != "unknown" or "dynamo_start" not in group.names:
        return False
    items = list(log.items())
    last = next(position for position in reversed(range(len(items))) if items[position] is group.items[-1])
    return not any(item.name in ("dynamo_start", schema.END) for item in items[last + 1 :])


def _when_logged(found: FoundGraph) -> tuple[int, int]:
    item = found.registration or (found.lowering.code if found.lowering else None)
    return (item.time_ns or 0, item.line) if item else (0, 0)


def _add_inherited(parts: _ProcessParts, by_id: dict[str | None, _ProcessParts], run_index: DumpIndex) -> None:
    for item in parts.inherited:
        name = as_text(item.body.get("graph")) or ""
        process, original_name = [*as_texts(item.body["origin"]), "", ""][:2]
        owner = by_id.get(process)
        original = owner.graphs.get(original_name) if owner else None
        if original and owner and owner.rank is parts.rank:
            parts.graphs[name] = original
            continue
        if original:
            found = FoundGraph(replace(original, name=name, dumps=dict(original.dumps)), None, item)
        else:
            (found,) = build_graphs(CompileItems(None, [item], {schema.GRAPH}), None, [], [parts.index, run_index])
        parts.graphs[name] = found.graph
        parts.found.append(found)


def _finish_rank(rank: Rank, processes: list[_ProcessParts], problems: Problems) -> None:
    found = [each for parts in processes for each in parts.found]
    rank.graphs = [each.graph for each in found]
    _make_names_unique(rank.graphs)
    rank.compiles.sort(key=lambda compile: compile.start_ns or 0)
    logs = [parts.log for parts in processes]
    orders = [RecordedOrder(parts.log, _entries(parts.log), parts.graphs) for parts in processes]
    recorded = [order for order in orders if order.process.record or len(order.entries.seq)]
    if recorded:
        fill_recorded(rank, recorded, problems)
    else:
        fill_from_pytorch(rank, logs, found, problems)
    rank.processes = [_process(order, order is not orders[0], rank, problems) for order in orders]
    rank._fetch_phases = PhaseReader([s.compile_events for log in logs for s in log.segments if s.compile_events])


def _make_names_unique(graphs: list[Graph]) -> None:
    reserved = {graph.name for graph in graphs}
    free = (name for number in count() if (name := f"graph_{number}") not in reserved)
    taken = set()
    for graph in graphs:
        if not graph.name or graph.name in taken:
            graph.name = next(free)
        taken.add(graph.name)


def _entries(log: ProcessLog) -> Entries:
    parts = [segment.entries for segment in log.segments if segment.entries is not None]
    parts += [journal.entries for _, journal in log.journals]
    return parts[0] if len(parts) == 1 and not log.journals else merge(parts)


def _process(order: RecordedOrder, is_child: bool, rank: Rank, problems: Problems) -> Process:
    log, entries = order.process, order.entries
    alive = [journal.alive_ns for _, journal in log.journals]
    if len(entries.seq):
        alive.append(int((entries.start_ns + entries.duration_ns.clip(0)).max()))
    end, last_logged = None, log.start_ns
    for item in log.items():
        if item.name in (schema.ALIVE, schema.END):
            alive.append(as_int(item.body.get("time_ns")) or 0)
            end = item if item.name == schema.END else end
        elif item.name == schema.NOTICE:
            cause, message = (as_text(item.body.get(name)) or "notice" for name in ("cause", "message"))
            problems.add(cause, message, item.line, log.files[0])
        elif item.compile_id:
            last_logged = item.time_ns or last_logged
    last_seen = max([last_logged, *(time + log.clock_offset_ns for time in alive)]) if log.record else log.end_ns
    first_seen = min(log.start_ns, log.segments[0].start_ns or log.start_ns)
    return Process(
        log.pid,
        tuple(log.files),
        recorded=bool(log.record),
        ended=end is not None if log.record else None,
        start_ns=first_seen or None,
        last_seen_ns=last_seen or None,
        host=log.text("host"),
        script=log.text("script"),
        torch_version=log.text("torch") or _logged_torch_version(rank),
        is_child=is_child,
        error=as_text(end.body.get("error")) if end else None,
        running=False if end else is_running(log.text("host"), log.pid, last_seen),
    )


def _logged_torch_version(rank: Rank) -> str | None:
    facts = next((compile.metrics for compile in rank.compiles if "pytorch_version" in compile.metrics), None)
    if facts is None and "torch_version" in rank.dumps:
        try:
            facts = as_dict(parse_json(rank.dumps["torch_version"].data))
        except ValueError:
            return None
    return as_text((facts or {}).get("pytorch_version"))
