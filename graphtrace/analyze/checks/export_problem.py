"""`export-problem`: what torch.export could not trace faithfully."""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Results
from graphtrace.analyze.finding import Finding, with_and_without_code
from graphtrace.analyze.quoting import reason_phrase, shorten
from graphtrace.analyze.wording import with_notes, with_reason
from graphtrace.model import CompileEvent

_PROBLEMS = {
    "missing-fake-kernel": "a missing fake kernel",
    "mismatched-fake-kernel": "a mismatched fake kernel",
    "data-dependent": "a data-dependent expression",
}


def check(analysis: Analysis) -> Results:
    alike: dict[object, dict[int, CompileEvent]] = defaultdict(dict)
    for rank in analysis.trace.ranks.values():
        for event in [*rank.events, *(event for entry in rank.compiles for event in entry.events)]:
            if event.kind in _PROBLEMS:
                alike[event.kind, shorten(event.reason), str(event.location)].setdefault(rank.number, event)
    for by_rank in alike.values():
        yield with_and_without_code(partial(_finding, by_rank))


def _finding(by_rank: dict[int, CompileEvent], code: bool) -> Finding:
    event = next(iter(by_rank.values()))
    what = with_notes(with_reason(_PROBLEMS[event.kind], reason_phrase(event, code)), str(event.location or ""))
    return Finding("export-problem", "warning", f"torch.export met {what}.", sorted(by_rank))
