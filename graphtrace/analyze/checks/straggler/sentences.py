"""The finding for ranks that are late for one cause."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from graphtrace._cores import map_on_cores
from graphtrace._text import count, duration, ranks
from graphtrace.analyze import thresholds
from graphtrace.analyze.checks.straggler.cause import Cause
from graphtrace.analyze.checks.straggler.comparisons import Steps
from graphtrace.analyze.checks.straggler.delays import Delays
from graphtrace.analyze.checks.straggler.late_ranks import LateRank
from graphtrace.analyze.checks.straggler.places import graph_around, wait_phrase
from graphtrace.analyze.checks.straggler.rank_time import RankTime
from graphtrace.analyze.finding import Finding, spot_at
from graphtrace.analyze.wording import functions_of, graph_phrase, listing, sentence, steps_phrase, with_notes

_MOST_DETAILS = 8
FIXES = {
    "gc": "Call gc.freeze() after start-up, or gc.disable() and then gc.collect() in the same step on all ranks.",
    "loader": "Look at that rank's share of the data and where it is stored, or give its loader more workers.",
    "graph": "Compare that rank's input sizes and hardware with the others'.",
    "optimizer": "Compare that rank's share of the parameters, and its hardware, with the others'.",
}
_OTHER_FIX = "Make what that rank does there quicker or rarer, or move it to another thread."


def lost_ns(delays: Delays, group: list[LateRank]) -> int:
    """Ranks that are late in one step are late side by side."""
    by_step = np.zeros(len(delays.late_ns), np.int64)
    for late in group:
        by_step[late.steps] = np.maximum(by_step[late.steps], delays.late_ns[late.steps, late.column])
    return int(by_step.sum())


def straggler_finding(delays: Delays, group: list[LateRank]) -> Finding:
    first = min(group, key=lambda late: late.steps[0])
    rank, cause = first.work.time.rank, first.cause
    numbers = sorted(late.work.time.rank.number for late in group)
    steps = np.unique(np.concatenate([late.steps for late in group]))
    delay = float(np.median(np.concatenate([delays.late_ns[late.steps, late.column] for late in group])))
    lost = lost_ns(delays, group)
    share = min(1, lost / len(steps) / max(1, np.median(delays.step_ns[steps].max(axis=1))))
    takes_turns = len(group) > 1 and not all(late.is_steady for late in group)
    who = f"one or another of {ranks(numbers)}" if takes_turns else ranks(numbers)
    when = late_steps_phrase(steps, np.flatnonzero(delays.judged[:, first.column]))
    text = (
        f"{when}, {who} {'is' if takes_turns or len(group) == 1 else 'are'} "
        f"about {duration(float(f'{delay:.2g}'))} late, {cause_phrase(cause)}, "
        f"which costs {share:.0%} of such a step and {duration(lost)} in all"
    )
    waits = _waits(delays, steps, numbers, lost)
    places = defaultdict(list)
    for time, row in waits.items():
        places[wait_phrase(time, row)].append(time.rank.number)
    if waits:
        waiting = ranks(time.rank.number for time in waits)
        text += f"; {waiting} only wait{'s' if len(waits) == 1 else ''}, in {listing(list(places), 'or')}"
    details = [_detail(delays, late) for late in group[:_MOST_DETAILS]]
    details += [f"{ranks(who)}: in {place}" for place, who in places.items() if len(places) > 1][:_MOST_DETAILS]
    graphs = [cause.site.graph if cause.site else None, *(graph_around(*wait) for wait in list(waits.items())[:1])]
    functions = functions_of(filter(None, graphs))
    if cause.line and cause.line.function and cause.line.function not in functions:
        functions.insert(0, cause.line.function)
    index, fix = _first_index(first), FIXES.get(cause.kind or "", _OTHER_FIX)
    spot = spot_at(rank, index, _late_row(first))
    return Finding(
        "straggler", "warning", sentence(text), numbers, int(steps[0]), spot.index, functions, details, fix, spot
    )


def late_steps_phrase(steps: Steps, judged: Steps) -> str:
    if len(steps) < thresholds.ALWAYS_LATE_SHARE * np.count_nonzero(judged >= steps[0]):
        return f"in {len(steps):,} of steps {steps[0]}-{steps[-1]}"
    return "in every step" if np.array_equal(steps, judged) else f"from step {steps[0]}"


def cause_phrase(cause: Cause) -> str:
    at_line = f", at {with_notes(cause.line.function or 'a line', str(cause.line))}" if cause.line else ""
    site = cause.site
    if cause.kind == "gc":
        return "in pauses of the garbage collector"
    if site is None:
        return "spread over several graphs" if cause.kind else f"outside any graph{at_line}"
    if site.graph:
        return f"inside {graph_phrase(site.graph)}{at_line}"
    what = {"loader": "the data loader", "optimizer": "the optimizer's step"}.get(site.kind, f"the span {site.name}")
    return f"in {what}{at_line}" if at_line else with_notes(f"in {what}", str(site.location or ""))


def _waits(delays: Delays, steps: Steps, late_numbers: list[int], lost: int) -> dict[RankTime, int]:
    """The other ranks that spent that time waiting, each with the row of a call at the site where it waited most."""
    # A stage further on is held up in the next step.
    affected, late = np.union1d(steps, steps + 1), set(late_numbers)

    def main_wait(time: RankTime) -> int | None:
        calls = time.calls[np.isin(time.steps[time.calls], affected)]
        waited = time.waiting.within(time.wait_starts[calls], time.wait_ends[calls])
        if waited.sum() <= lost * thresholds.MAIN_PLACE_SHARE:
            return None
        sites = time.timeline.site_index[calls]
        return int(calls[sites == np.bincount(sites, waited).argmax()][0])

    others = [time for time in delays.times if time.rank.number not in late]
    return {time: row for time, row in zip(others, map_on_cores(main_wait, others), strict=True) if row is not None}


def _detail(delays: Delays, late: LateRank) -> str:
    lost = duration(lost_ns(delays, [late]))
    when = steps_phrase(late.steps.tolist())
    return f"rank {late.work.time.rank.number}: late in {count(len(late.steps), 'step')} ({when}), {lost} in all"


def _first_index(late: LateRank) -> int:
    """Of the first slow execution or, if the time goes elsewhere, of the first one in the first late step."""
    time, site = late.work.time, late.cause.site
    rows = time.timeline.rows_of("graph")
    wanted = time.steps[rows] >= late.steps[0]
    if site and site.graph:
        is_slow = late.work.during.within(time.starts[rows], time.ends[rows]) > 0
        wanted = is_slow & (time.timeline.site_index[rows] == time.timeline.sites.index(site))
    return int(np.append(wanted, True).argmax())


def _late_row(late: LateRank) -> int | None:
    """The event that made it late in the first late step, or else the call to which it came late. None for a graph."""
    time, cause = late.work.time, late.cause
    if cause.kind == "graph":
        return None
    if cause.kind:
        alike = np.array([site.kind == cause.kind and cause.name in ("gc", site.name) for site in time.timeline.sites])
        # The time can lie in the step before the wait.
        rows = np.flatnonzero(alike[time.timeline.site_index] & np.isin(late.steps[0] - time.steps, (0, 1)))
        lengths = time.ends[rows] - time.starts[rows]
    else:
        is_in_step = time.steps[time.calls] == late.steps[0]
        rows, lengths = time.calls[is_in_step], time.starts[time.calls] - np.roll(time.ends[time.calls], 1)
        lengths = lengths[is_in_step]
    return int(rows[lengths.argmax()]) if len(rows) else None
