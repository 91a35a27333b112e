"""With `suppress_errors`, a function whose compile fails runs eagerly, and the job goes on."""

from __future__ import annotations

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.evidence.compile_events import placed_events, ranks_of, with_functions_of
from graphtrace.analyze.evidence.failures import ended_its_rank
from graphtrace.analyze.graphs.compiles import compile_time_ns, error_was_suppressed
from graphtrace.analyze.wording import compile_phrase, listing, on_ranks

_FIX = (
    "Unset torch._dynamo.config.suppress_errors, or TORCHDYNAMO_SUPPRESS_ERRORS, so that such a failure stops the job."
)


def check(analysis: Analysis) -> Results:
    failures = placed_events(analysis, "failure")
    hidden = [placed for placed in failures if error_was_suppressed(placed.compile) and not ended_its_rank(placed)]
    if not hidden:
        return
    first, numbers = hidden[0], ranks_of(hidden)
    names = listing(list(dict.fromkeys(compile_phrase(placed.compile) for placed in hidden)))
    message = f"{names} ran eagerly{on_ranks(analysis.trace, numbers)}, because suppress_errors hid a failed compile."
    finding = first.finding("ran-eagerly", "warning", message, numbers, fix=_FIX)
    finding = with_functions_of(finding, hidden)
    cost_ns = sum(compile_time_ns(placed.compile) for placed in hidden if placed.rank is first.rank)
    yield Linked(finding, follows_from=[placed.ran_eagerly for placed in hidden], cost_ns=cost_ns)
