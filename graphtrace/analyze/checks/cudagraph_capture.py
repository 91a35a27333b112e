"""`cudagraph-capture`: the job captures CUDA graphs itself, so the trace lacks all that their replays run."""

from __future__ import annotations

from graphtrace._text import count, ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import NotChecked, Results, Topic
from graphtrace.analyze.finding import Finding
from graphtrace.analyze.graphs.launches import own_capture
from graphtrace.analyze.wording import sentence, with_notes
from graphtrace.schema import CAPTURE_SERIES

_FIX = "To see every call, run once with the framework's CUDA graphs off; to time the replays, take a profile."


def check(analysis: Analysis) -> Results:
    sites = {number: site for number, rank in analysis.trace.ranks.items() if (site := own_capture(rank))}
    if not sites:
        return
    most = max(analysis.trace.ranks[number].counts.get(CAPTURE_SERIES, 1) for number in sites)
    what = with_notes(count(most, "CUDA graph"), str(next(iter(sites.values())).location or ""))
    text = (
        f"{ranks(sites)} captured {what} outside torch.compile; replays are not seen, so silence is no sign of a hang"
    )
    yield Finding("cudagraph-capture", "info", sentence(text), fix=_FIX)
    yield NotChecked(Topic.STEP_TIMES, f"what {ranks(sites)} ran in replays of CUDA graphs: they leave no event")
