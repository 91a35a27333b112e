"""`nothing-compiled`: no Inductor graph was compiled or run."""

from __future__ import annotations

from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import NeverCalled, RanEagerly
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.finding import Finding
from graphtrace.analyze.graphs.compiles import definition_of, gave_up_at_a_break
from graphtrace.analyze.ranks.order import ran_to_end
from graphtrace.analyze.wording import functions_of, on_ranks
from graphtrace.model import Rank

_OTHER_BACKEND = "Only the default backend, Inductor, is recorded."
_NOT_CALLED = (
    "Check that the compiled object is the one that is called. Dynamo skips PyTorch's own modules, such as "
    "a bare nn.Sequential under DDP: wrap them in a module or function of yours."
)


def check(analysis: Analysis) -> Results:
    # A watcher keeps every compile, so its gap hides none.
    whole = (rank for rank in analysis.trace.ranks.values() if analysis.watching or not rank.gaps)
    idle = list(filter(_compiled_nothing, whole))
    if not idle or (analysis.watching and not all(_is_done_compiling(analysis, rank) for rank in idle)):
        return
    numbers = [rank.number for rank in idle]
    compiles, where = [entry for rank in idle for entry in rank.compiles], on_ranks(analysis.trace, numbers)
    inductor_only = [entry for rank in idle if "backends" not in rank.probes for entry in rank.compiles]
    fix: str | None
    if any("dynamo_graph" in entry.dumps and entry.status != "failed" for entry in inductor_only):
        message, fix = f"No Inductor graph was compiled or run{where}, though Dynamo captured graphs.", _OTHER_BACKEND
    else:
        failed = any(entry.status == "failed" and not gave_up_at_a_break(entry) for entry in compiles)
        eager = "" if failed else ", so everything ran eagerly"
        is_explained = any(entry.status == "failed" for entry in compiles) or any(rank.uncalled for rank in idle)
        message, fix = f"No graph was compiled or run{where}{eager}.", None if is_explained else _NOT_CALLED
    finding = Finding("nothing-compiled", "warning", message, numbers, functions=functions_of(compiles), fix=fix)
    given_up = [RanEagerly(rank.number, definition_of(entry)) for rank in idle for entry in rank.compiles]
    yield Linked(finding, follows_from=() if fix == _OTHER_BACKEND else [*given_up, NeverCalled()])


def _is_done_compiling(analysis: Analysis, rank: Rank) -> bool:
    """After a frame that gave no graph, the next one may."""
    last_compile_ns = max((entry.start_ns or 0 for entry in rank.compiles), default=None)
    if last_compile_ns is None or not (steps := analysis.steps[rank.number]).timed:
        return False
    return bool((steps.start_ns > last_compile_ns).sum() >= thresholds.WATCH_STEPS_WITHOUT_A_GRAPH)


def _compiled_nothing(rank: Rank) -> bool:
    if rank.graphs or len(rank.executions) or rank.events or rank.dumps.keys() & {"output_code", "exported_program"}:
        return False
    # One that was cut short may not have got there yet.
    statuses = {entry.status for entry in rank.compiles}
    return "unfinished" not in statuses and (ran_to_end(rank) or bool(statuses - {"failed"}))
