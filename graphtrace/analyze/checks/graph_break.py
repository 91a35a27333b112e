"""`graph-break`: a break in the user's code or in a library."""

from __future__ import annotations

import re
from functools import partial

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.evidence.compile_events import PlacedEvent, compiles_checked, ranks_of
from graphtrace.analyze.evidence.graph_breaks import breaks_by_place, inside_torch
from graphtrace.analyze.finding import Finding, with_and_without_code
from graphtrace.analyze.quoting import break_place, pytorch_hint, reason_phrase
from graphtrace.analyze.wording import on_ranks, with_reason
from graphtrace.model import CompileEvent

_FIXES = (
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


def check(analysis: Analysis) -> Results:
    yield from compiles_checked(analysis)
    for breaks in breaks_by_place(analysis):
        if not inside_torch(breaks[0].event):
            finding = with_and_without_code(partial(_finding, analysis, breaks))
            yield Linked(finding, explains=[placed.ran_eagerly for placed in breaks if not placed.compile.graphs])


def _finding(analysis: Analysis, breaks: list[PlacedEvent], code: bool) -> Finding:
    first, numbers = breaks[0], ranks_of(breaks)
    where = on_ranks(analysis.trace, numbers) + break_place(first.event, code)
    skipped = ", so the whole function runs eagerly" if first.compile.status == "failed" else ""
    text = f"{first.compile.function or 'A frame'} breaks the graph{where}{skipped}"
    message = f"{with_reason(text, reason_phrase(first.event, code))}."
    fix = _known_fix(first.event) or pytorch_hint(first.event, code)
    return first.finding("graph-break", "warning", message, numbers, fix=fix)


def _known_fix(event: CompileEvent) -> str | None:
    clues = f"{event.reason} {break_place(event, code=True)}"
    return next((fix for pattern, fix in _FIXES if re.search(pattern, clues)), None)
