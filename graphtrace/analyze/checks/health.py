"""Findings about graph breaks, failed compiles, and compiling that came to nothing."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from graphtrace._text import count, duration
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks.collectives.findings import executed_graphs
from graphtrace.analyze.checks.events import Occurrence, occurrences, on_ranks
from graphtrace.analyze.finding import Finding, Spot
from graphtrace.analyze.graphs.identity import Role, role
from graphtrace.analyze.ranks.order import ran_to_end
from graphtrace.analyze.wording import (
    at_step,
    compile_phrase,
    functions_of,
    graph_phrase,
    listing,
    shorten,
    with_notes,
)
from graphtrace.model import Compile, CompileEvent, Graph, Rank

_BREAK_FIXES = (
    (
        r"[Dd]ata.dependent (branch|jump)|generic_jump",
        "Use torch.where or torch.cond, or move the test out of the compiled function.",
    ),
    (r"\.item\(\)|Tensor\.item|tolist", "Keep the value a tensor, or set torch._dynamo.config.capture_scalar_outputs."),
    (r"disable", "If the break is not wanted, call the disabled function outside the compiled one."),
    (r"graph_break\(\)", "Remove the call if the break is not wanted."),
    (
        r"print|[Ll]ogg",
        "Print outside the compiled function, or list it in torch._dynamo.config.reorderable_logging_functions.",
    ),
    (r"backward", "Call backward outside the compiled function."),
    (
        r"[Dd]ynamic shape op",
        "Use an op with a fixed output size, or set torch._dynamo.config.capture_dynamic_output_shape_ops.",
    ),
)
_HINT = re.compile(r"Hint: (.+)")
# An LR scheduler wraps the optimizer's step, which moves the break that every optimizer has to the user's line.
_SCHEDULED_STEP = re.compile(r"\.step` in file `[^`]*torch[/\\]optim[/\\]lr_scheduler\.py` should not be traced")
_EXPORT_FAULTS = ("missing-fake-kernel", "mismatched-fake-kernel", "data-dependent")


def _hint(found: Occurrence) -> str | None:
    hint = _HINT.search(found.event.detail)
    return hint and f"{shorten(hint[1], 240)}."


def find_breaks(analysis: Analysis) -> Iterator[Finding]:
    """One for each place, though Dynamo meets a break again in each frame on the way to it."""
    places: dict[object, list[Occurrence]] = defaultdict(list)
    for found in occurrences(analysis, "graph-break"):
        places[str(found.event.location or found.definition), found.event.reason].append(found)
    internal = []
    for group in places.values():
        if _inside_torch(group[0].event):
            internal.append(group)
        else:
            yield _break(analysis, group)
    if internal:
        numbers = {found.rank.number for group in internal for found in group}
        callers = listing(list(dict.fromkeys(compile_phrase(group[0].compile) for group in internal)))
        message = f"PyTorch's own code breaks the graph at {count(len(internal), 'place')}, under {callers}."
        details = [f"{group[0].event.location}: {shorten(group[0].event.reason)}" for group in internal[:32]]
        yield internal[0][0].finding("internal-graph-break", "info", message, numbers, details, None)


def _inside_torch(event: CompileEvent) -> bool:
    """A break in the standard library belongs to whoever called it."""
    if _SCHEDULED_STEP.search(event.detail):
        return True
    frames = [*event.stack, event.location] if event.location else []
    owners = [frame for frame in frames if frame.in_torch or not frame.in_library or "-packages" in frame.filename]
    return bool(frames) and (not owners or owners[-1].in_torch)


def break_place(event: CompileEvent) -> str:
    """With a leading space; empty if unknown."""
    if event.location is None:
        return ""
    code = shorten(re.sub(r"\s+#.*", "", event.location.code or ""), 80).rstrip(":")
    return f" at {event.location}" + (f", `{code}`" if code else "")


def _break(analysis: Analysis, group: list[Occurrence]) -> Finding:
    found, numbers = group[0], {each.rank.number for each in group}
    event, where = found.event, break_place(found.event)
    skipped = ", so the whole function runs eagerly" if found.compile.status == "failed" else ""
    message = (
        f"{found.compile.function or 'A frame'} breaks the graph{on_ranks(analysis, numbers)}{where}{skipped}: "
        f"{shorten(event.reason)}."
    )
    advice = (fix for pattern, fix in _BREAK_FIXES if re.search(pattern, f"{event.reason} {where}"))
    return found.finding("graph-break", "warning", message, numbers, [], next(advice, _hint(found)))


def gave_up_at_a_break(entry: Compile) -> bool:
    """Dynamo then runs the frame eagerly; the job goes on, and the break is reported."""
    return entry.metrics.get("fail_type") == "Unsupported" and any(e.kind == "graph-break" for e in entry.events)


def find_failures(analysis: Analysis) -> Iterator[Finding]:
    alike: dict[object, list[Occurrence]] = defaultdict(list)
    for found in occurrences(analysis, "failure"):
        if not gave_up_at_a_break(found.compile):
            alike[found.definition, found.event.reason].append(found)
    for group in alike.values():
        found, numbers = group[0], {each.rank.number for each in group}
        reason = with_notes(shorten(found.event.reason, 240), str(found.event.location or ""))
        where = on_ranks(analysis, numbers) + at_step(found.step)
        message = f"{compile_phrase(found.compile)} failed to compile{where}: {reason}."
        fix = _hint(found) or 'Compile with backend="eager", then "aot_eager", to see which stage fails.'
        yield found.finding("compile-failure", "error", message, numbers, [], fix)


def find_cut_compiles(analysis: Analysis) -> Iterator[Finding]:
    """In a log without our records, this is the only sign of a job that did not end."""
    cut = {
        rank.number: position
        for rank in analysis.trace.ranks.values()
        for position, entry in enumerate(rank.compiles)
        if rank.ended is None and entry.status == "unfinished"
    }
    for number, position in list(cut.items())[:1]:
        entry = analysis.trace.ranks[number].compiles[position]
        message = f"The log ends inside the compile of {compile_phrase(entry)}{on_ranks(analysis, cut)}."
        yield Finding(
            "unfinished-compile",
            "warning",
            message,
            list(cut),
            functions=functions_of([entry]),
            spot=Spot(number, compile=position),
        )


def find_export_faults(analysis: Analysis) -> Iterator[Finding]:
    alike = defaultdict(set)
    for rank in analysis.trace.ranks.values():
        for event in [*rank.events, *(event for entry in rank.compiles for event in entry.events)]:
            if event.kind in _EXPORT_FAULTS:
                alike[event.kind, with_notes(shorten(event.reason), str(event.location or ""))].add(rank.number)
    for (kind, reason), numbers in alike.items():
        what = "data-dependent expression" if kind == "data-dependent" else kind.replace("-", " ")
        yield Finding("export-problem", "warning", f"torch.export met a {what}: {reason}.", sorted(numbers))


def _compiled_nothing(rank: Rank) -> bool:
    if rank.graphs or len(rank.executions) or rank.events or rank.dumps.keys() & {"output_code", "exported_program"}:
        return False
    # One that was cut short may not have got there yet.
    statuses = {entry.status for entry in rank.compiles}
    return "unfinished" not in statuses and (ran_to_end(rank) or bool(statuses - {"failed"}))


def find_nothing_compiled(analysis: Analysis) -> Iterator[Finding]:
    idle = list(filter(_compiled_nothing, analysis.trace.ranks.values()))
    if not idle:
        return
    numbers = [rank.number for rank in idle]
    compiles = [entry for rank in idle for entry in rank.compiles]
    failed = any(entry.status == "failed" and not gave_up_at_a_break(entry) for entry in compiles)
    if any("dynamo_graph" in entry.dumps and entry.status != "failed" for entry in compiles):
        message = f"No Inductor graph was compiled or run{on_ranks(analysis, numbers)}, though Dynamo captured graphs."
        fix = "Only the default backend, Inductor, is recorded."
    else:
        eager = "" if failed else ", so everything ran eagerly"
        message = f"No graph was compiled or run{on_ranks(analysis, numbers)}{eager}."
        fix = (
            "Check that the compiled object is the one that is called. Dynamo skips PyTorch's own modules, such as "
            "a bare nn.Sequential under DDP: wrap them in a module or function of yours."
        )
    yield Finding("nothing-compiled", "warning", message, numbers, functions=functions_of(compiles), fix=fix)


def find_unused_graphs(analysis: Analysis) -> Iterator[Finding]:
    unused: dict[Role, dict[int, Graph]] = defaultdict(dict)
    for rank in analysis.trace.ranks.values():
        if rank.order_source == "graphtrace" and ran_to_end(rank) and not rank.gaps:
            ran = set(executed_graphs(rank))
            for graph in rank.graphs:
                if graph not in ran:
                    unused[role(graph)].setdefault(rank.number, graph)
    if not unused:
        return
    graphs = [next(iter(by_rank.values())) for by_rank in unused.values()]
    numbers = sorted({number for by_rank in unused.values() for number in by_rank})
    cost = sum(graph.compile_ns or 0 for graph in graphs)
    names = listing([graph_phrase(graph) for graph in graphs])
    message = f"Compiled{f' in {duration(cost)}' if cost else ''} but never run{on_ranks(analysis, numbers)}: {names}."
    fix = "Call it under torch.no_grad() if no backward follows." if any(g.kind == "backward" for g in graphs) else None
    spot = Spot(next(iter(next(iter(unused.values())))), graph=graphs[0].name)
    yield Finding("never-ran", "info", message, numbers, functions=functions_of(graphs), fix=fix, spot=spot)
