"""`cudagraph-skip`: CUDA graphs were asked for, and a compile did without them."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import partial

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Results
from graphtrace.analyze.finding import Finding, Spot, with_and_without_code
from graphtrace.analyze.graphs.compiles import definition_of
from graphtrace.analyze.quoting import shorten
from graphtrace.analyze.wording import compile_phrase, functions_of, on_ranks, with_notes, with_reason
from graphtrace.model import Frame, Rank

# PyTorch puts these words before a reason, sometimes twice.
_LEAD_IN = re.compile(r"^((skipping|disabling) cudagraphs? (for backward )?due to )+")
_FRAME = re.compile(r'File "(.*)", line (\d{1,9}), in (\S+)')
_FIXES = (
    (r"cpu device", "Move that tensor to the GPU before the compiled function, or keep the op outside it."),
    (r"multiple devices", "Compile the part for each device on its own."),
    (r"mutated inputs|input storage mutation", "Return the new value, or keep the tensor in a buffer of the module."),
    (r"symbolic shapes", "Pad the inputs to a few sizes and compile with dynamic=False."),
    (r"incompatible op|control flow|index_put_", "Keep that op outside the compiled function."),
    (r"non-Tensor inputs", "Pass only tensors and sizes to the compiled function."),
)


@dataclass(frozen=True)
class _Skip:
    reason: str
    location: Frame | None
    is_backward: bool


def check(analysis: Analysis) -> Results:
    compiles: dict[object, list[tuple[Rank, int, _Skip]]] = defaultdict(list)
    for rank in analysis.trace.ranks.values():
        for position, entry in enumerate(rank.compiles):
            # A backward graph follows its forward graph, so its own reason counts only where that has none.
            texts = [metrics.get("cudagraph_skip_reason") for metrics in (entry.metrics, entry.backward_metrics)]
            if isinstance(text := texts[0] or texts[1], str):
                skip = _read(text, is_backward=not texts[0])
                compiles[definition_of(entry), str(skip.location), _fix(skip) or skip.reason].append(
                    (rank, position, skip)
                )
    for alike in compiles.values():
        numbers = sorted({rank.number for rank, _, _ in alike})
        yield with_and_without_code(partial(_finding, *alike[0], numbers, on_ranks(analysis.trace, numbers)))


def _read(text: str, is_backward: bool) -> _Skip:
    reason, _, stack = text.partition("Found from")
    frames = [Frame(file, int(line), function) for file, line, function in _FRAME.findall(stack)]
    location = next((frame for frame in reversed(frames) if not frame.in_torch), None)
    return _Skip(shorten(_LEAD_IN.sub("", reason).strip()), location, is_backward)


def _fix(skip: _Skip) -> str | None:
    return next((fix for pattern, fix in _FIXES if re.search(pattern, skip.reason)), None)


def _finding(rank: Rank, position: int, skip: _Skip, numbers: list[int], where: str, code: bool) -> Finding:
    entry = rank.compiles[position]
    who = ("The backward of " if skip.is_backward else "") + compile_phrase(entry)
    text = f"{who} runs without CUDA graphs{where}, though they were asked for"
    known = (found[0] for pattern, _ in _FIXES if (found := re.search(pattern, skip.reason)))
    reason = skip.reason if code else next(known, "")
    message = f"{with_notes(with_reason(text, reason), f'from {skip.location}' if skip.location else '')}."
    spot = Spot(rank.number, graph=entry.graphs[0].name if entry.graphs else None, compile=position)
    functions = functions_of([entry])
    return Finding("cudagraph-skip", "warning", message, numbers, functions=functions, fix=_fix(skip), spot=spot)
