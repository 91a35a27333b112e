"""A finding's fix: PyTorch's own hint, then ours, and neither where it is of no use or has been taken."""

from __future__ import annotations

import re
from collections.abc import Iterator

from graphtrace.analyze.evidence.compile_events import PlacedEvent
from graphtrace.analyze.graphs.compiles import dynamo_settings
from graphtrace.analyze.quoting import shorten

_HINT = re.compile(r"Hint: (.+)")
_GUARD_HINT = re.compile(r"\(HINT: (.{60,}?\.)\)")  # the short ones only name what is guarded
_SAYS_NOTHING_TO_DO = re.compile(
    r"(?i:report|file|open) an issue|graph break is fundamental|caused by an earlier graph break|TORCH_LOGS"
)
# These make Dynamo trace what its authors found that it must not, or switch off the compile that the user asked for.
_RISKY = re.compile(r"dont_skip_tracing|trace_rules|suppress_errors|fullgraph=False")
_SETTING = re.compile(r"_dynamo\.config\.(\w+)")
_NAME = re.compile(r"\b(?:torch\.[\w.]*\w|\w+_\w+)")
_LONGEST_HINT = 320


def advice(placed: PlacedEvent, ours: str | None, code: bool) -> str | None:
    """A hint can name the values and calls that it is about, so without code there is none."""
    ours = ours if ours and not _is_taken(ours, placed) else None
    hint = next(_useful_hints(placed), None) if code else None
    if hint is None:
        return ours
    hint = f"{shorten(hint, _LONGEST_HINT)}."
    names = set(_NAME.findall(ours or ""))
    return hint if ours is None or (names and names.issubset(_NAME.findall(hint))) else f"{hint} {ours}"


def _useful_hints(placed: PlacedEvent) -> Iterator[str]:
    event = placed.event
    is_a_guard = event.kind.startswith("recompile")
    hints = _GUARD_HINT.findall(event.detail.partition("\n")[0]) if is_a_guard else _HINT.findall(event.detail)
    for hint in hints:
        if not (_SAYS_NOTHING_TO_DO.search(hint) or _RISKY.search(hint) or _is_taken(hint, placed)):
            yield hint


def _is_taken(text: str, placed: PlacedEvent) -> bool:
    """Whether it is about a switch that is already as it advises."""
    wanted = "False" not in text
    return any(dynamo_settings(placed.compile).get(name) is wanted for name in _SETTING.findall(text))
