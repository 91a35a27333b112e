"""On a device, a long step of the host is most often its wait for the work of many quick ones."""

from __future__ import annotations

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks.slow_step.pauses import longest_pause
from graphtrace.analyze.graphs.launches import HOST_ONLY_KINDS, longest_lead_ns
from graphtrace.analyze.steps.table import Steps


def beyond_any_backlog(analysis: Analysis, slow: dict[int, list[int]]) -> dict[int, list[int]]:
    """By rank: those spent in the loader or the collector; without any, those that are too long for such a wait."""
    own = {n: [step for step in found if is_on_the_host(analysis.steps[n], step)] for n, found in slow.items()}
    if not any(own.values()):
        lead_ns = longest_lead_ns(analysis.trace.ranks.values())
        own = {n: [s for s in found if analysis.steps[n].duration_ns[s] > lead_ns] for n, found in slow.items()}
    return {number: found for number, found in own.items() if found}


def is_on_the_host(steps: Steps, step: int) -> bool:
    row = longest_pause(steps, step).row
    return row is not None and steps.rank.timeline[row].kind in HOST_ONLY_KINDS
