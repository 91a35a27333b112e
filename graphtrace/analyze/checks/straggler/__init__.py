"""`straggler`: a rank that keeps the others waiting, again and again.

meetings.py and arrivals.py find who came late to each collective; comparisons.py and delays.py, how much of that was
the rank's own work in each step; late_ranks.py, whether it is more than chance; and cause.py, what the rank did.
On GPUs none of that is recorded, and on_device.py finds what little can be told.
"""

from __future__ import annotations

from collections import Counter, defaultdict

import numpy as np

from graphtrace._text import ranks
from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import LateInStep
from graphtrace.analyze.check_results import Checked, Linked, NotChecked, Results, Topic
from graphtrace.analyze.checks.straggler import compile_wait, inferred, on_device
from graphtrace.analyze.checks.straggler.comparisons import anyone_can_be_late, comparisons_in, judged_ranks
from graphtrace.analyze.checks.straggler.delays import Delays
from graphtrace.analyze.checks.straggler.late_ranks import LateRank, find_late_ranks
from graphtrace.analyze.checks.straggler.meetings import Meetings
from graphtrace.analyze.checks.straggler.sentences import lost_ns, straggler_finding
from graphtrace.analyze.evidence.matched_collectives import matched_collectives
from graphtrace.analyze.graphs.launches import runs_on_device

_MOST_FINDINGS = 8
_LAUNCH_ONLY = "their collectives tell only when they were launched, not how long they waited"
_TOO_LITTLE = "that takes three steps without a compile, in whose collectives every member was recorded"
_SHARED_HOST = "ranks that share a host can differ so much by the scheduler alone"
_STAGES = "a stage that is equally slow in every step: stages wait for each other by design"


def check(analysis: Analysis) -> Results:
    tables = [table for table in matched_collectives(analysis).tables if len(table.members) > 1]
    launching = {number for number, rank in analysis.trace.ranks.items() if runs_on_device(rank)}
    recorded = list(on_device.check(analysis, launching)) if launching and len(analysis.ranks) > 1 else []
    yield from recorded
    # On a device, collectives tell no more than graphs do.
    if not tables or launching == analysis.trace.ranks.keys():
        if not any(isinstance(result, Linked) for result in recorded):
            yield from inferred.check(analysis)
        return
    meetings = Meetings(analysis, tables)
    comparisons = comparisons_in(meetings)
    judged = judged_ranks(comparisons)
    yield from _coverage(analysis, meetings, judged, launching)
    if judged and anyone_can_be_late(comparisons):
        yield from _stragglers(Delays(meetings, comparisons))
    yield from compile_wait.check(meetings)


def _coverage(analysis: Analysis, meetings: Meetings, judged: set[int], on_a_device: set[int]) -> Results:
    if judged:
        yield Checked(Topic.STRAGGLERS, f"stragglers among {ranks(judged)}")
    if meetings.stages & judged:
        yield NotChecked(Topic.STRAGGLERS, _STAGES)
    rest = analysis.trace.ranks.keys() - judged - meetings.launch_only
    for numbers, why in ((meetings.launch_only - on_a_device, _LAUNCH_ONLY), (rest, _TOO_LITTLE)):
        if numbers:
            yield NotChecked(Topic.STRAGGLERS, f"stragglers among {ranks(numbers)}: {why}")


def _stragglers(delays: Delays) -> Results:
    """A finding for each cause, the most time lost first."""
    by_cause, doubtful = defaultdict(list), []
    ranks_on = Counter(time.host for time in delays.times)
    for late in find_late_ranks(delays):
        if late.cause.is_marked or ranks_on[late.work.time.host] == 1:
            by_cause[late.cause].append(late)
        else:
            doubtful.append(late.work.time.rank.number)
    if doubtful:
        yield NotChecked(Topic.STRAGGLERS, f"why the same work takes longer on {ranks(doubtful)}: {_SHARED_HOST}")
    for group in sorted(by_cause.values(), key=lambda group: -lost_ns(delays, group))[:_MOST_FINDINGS]:
        slow_steps = [fact for late in group for fact in _slow_steps(delays, late)]
        yield Linked(straggler_finding(delays, group), explains=slow_steps)


def _slow_steps(delays: Delays, late: LateRank) -> list[LateInStep]:
    """Those that are long enough to be reported by themselves too. The time can lie in the step before the wait."""
    steps = np.union1d(late.steps - 1, late.steps)
    slow = steps[delays.step_ns[steps, late.column] > thresholds.SLOW_STEP_LEAST_NS]
    return [LateInStep(late.work.time.rank.number, step) for step in slow.tolist()]
