"""`graph-break`: a break in the user's code or in a library."""

from __future__ import annotations

import re
from functools import partial

from graphtrace._text import count
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import BrokeAt
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.evidence.advice import advice
from graphtrace.analyze.evidence.compile_events import PlacedEvent, compiles_checked, ranks_of
from graphtrace.analyze.evidence.graph_breaks import breaks_by_place, in_a_package_below, inside_torch, is_of_the_model
from graphtrace.analyze.finding import Finding, with_and_without_code
from graphtrace.analyze.graphs.compiles import compile_time_ns, gave_up_at_a_break
from graphtrace.analyze.quoting import break_place, reason_phrase, shorten
from graphtrace.analyze.wording import frame_phrase, on_ranks, with_reason
from graphtrace.model import CompileEvent

_MOST_DETAILS = 32
_FIXES = (
    (
        r"[Dd]ata.dependent (branch|jump)|generic_jump",
        "Use torch.where or torch.cond, or move the test out of the compiled function.",
    ),
    (r"\.item\(\)|Tensor\.item|tolist", "Keep the value a tensor, or set torch._dynamo.config.capture_scalar_outputs."),
    (r"disable", "If the break is not wanted, call the disabled function outside the compiled one."),
    (r"graph_break\(\)", "Remove the torch._dynamo.graph_break() if the break is not wanted."),
    (
        r"\bprint\b|\b[Ll]ogg(er|ing)",
        "Print outside the compiled function, or list it in torch._dynamo.config.reorderable_logging_functions.",
    ),
    (r"\.backward\(", "Call backward outside the compiled function."),
    (
        r"[Dd]ynamic shape op",
        "Use an op with a fixed output size, or set torch._dynamo.config.capture_dynamic_output_shape_ops.",
    ),
)


def check(analysis: Analysis) -> Results:
    yield from compiles_checked(analysis)
    for breaks in breaks_by_place(analysis):
        if not inside_torch(breaks[0].event):
            finding = with_and_without_code(partial(_finding, analysis, breaks))
            eager = [placed.ran_eagerly for placed in breaks if not placed.compile.graphs]
            yield Linked(finding, [BrokeAt(str(breaks[0].event.location)), *eager], cost_ns=_cost_ns(breaks))


def _cost_ns(breaks: list[PlacedEvent]) -> int:
    """The tracing that Dynamo threw away at it. What a break costs at run time, no trace tells."""
    entries = {placed.compile for placed in breaks if placed.rank is breaks[0].rank}
    thrown_away = [entry.metrics.get("dynamo_time_before_restart_s") for entry in entries if entry.graphs]
    seconds = sum(each for each in thrown_away if isinstance(each, float) and 0 < each < 1e6)
    return int(seconds * 1e9) + sum(compile_time_ns(entry) for entry in entries if not entry.graphs)


def _finding(analysis: Analysis, breaks: list[PlacedEvent], code: bool) -> Finding:
    first, numbers = breaks[0], ranks_of(breaks)
    where = on_ranks(analysis.trace, numbers) + break_place(first.event, code)
    below = {frame: placed.event for placed in breaks[::-1] if (frame := in_a_package_below(placed.event))}
    details = [f"{frame_phrase(frame)}: {shorten(event.reason)}" for frame, event in reversed(below.items())]
    if inner := in_a_package_below(first.event):
        more = f" and at {count(len(below) - 1, 'more place')}" if len(below) > 1 else ""
        where += f", in {frame_phrase(inner)}{more}"
    is_skipped = first.compile.status == "failed" or gave_up_at_a_break(first.compile)
    skipped = f", so the {'rest of the' if first.compile.resumed_at else 'whole'} function runs eagerly" * is_skipped
    text = f"{first.compile.label or 'A frame'} breaks the graph{where}{skipped}"
    message = f"{with_reason(text, reason_phrase(first.event, code))}."
    fix = advice(first, _known_fix(first.event), code)
    details = details[:_MOST_DETAILS] if len(details) > 1 else []
    severity = (
        "warning" if any(is_of_the_model(placed.compile) or placed.compile.graphs for placed in breaks) else "info"
    )
    return first.finding("graph-break", severity, message, numbers, details, fix)


def _known_fix(event: CompileEvent) -> str | None:
    if event.location and event.location.in_library:
        return None  # ours are changes to the line
    clues = f"{event.reason} {break_place(event, code=True)}"
    return next((fix for pattern, fix in _FIXES if re.search(pattern, clues)), None)
