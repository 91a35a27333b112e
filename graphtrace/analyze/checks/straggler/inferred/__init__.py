"""Stragglers in a trace without recorded collectives, inferred from the times of its graphs."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from graphtrace._text import count, duration, ranks
from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import LateInStep
from graphtrace.analyze.check_results import Checked, Linked, NotChecked, Results, Topic
from graphtrace.analyze.checks.straggler.inferred.late_ranks import Straggler, find_stragglers
from graphtrace.analyze.checks.straggler.inferred.lateness import SharedTimes
from graphtrace.analyze.evidence.pipeline_stages import are_stages
from graphtrace.analyze.finding import Finding, spot_at
from graphtrace.analyze.graphs.launches import runs_on_device
from graphtrace.analyze.ranks.programs import Program
from graphtrace.analyze.steps.alphabet import letter_codes
from graphtrace.analyze.wording import functions_of, graph_phrase, sentence, slot_phrase
from graphtrace.model import Graph

_MOST_FINDINGS = 8
_TOO_LITTLE = "stragglers: that takes two timed ranks with the same program, and three steps without a compile"
_EQUALLY_LATE = "a rank that is equally late in every step: others wait for it in eager code, which can look the same"


def check(analysis: Analysis) -> Results:
    compared = [shared for program in analysis.programs if (shared := _shared_times(analysis, program))]
    if not compared and len(analysis.ranks) > 1 and not all(map(runs_on_device, analysis.ranks.values())):
        yield NotChecked(Topic.STRAGGLERS, _TOO_LITTLE)
    for shared in compared:
        if not shared.on_device:
            yield Checked(Topic.STRAGGLERS, f"stragglers among {ranks(rank.number for rank in shared.ranks)}")
            if shared.barriers is None:
                yield NotChecked(Topic.STRAGGLERS, _EQUALLY_LATE)
        for group in _late_in_one_place(shared)[:_MOST_FINDINGS]:
            late = [LateInStep(each.rank.number, step) for each in group for step in _slow_steps(shared, each)]
            yield Linked(_finding(shared, group), explains=late)


def _shared_times(analysis: Analysis, program: Program) -> SharedTimes | None:
    """If there are enough timed ranks and ordinary steps. Stages wait for each other by design."""
    typical = np.median([member.ref_reach for member in program.members])
    members = [member for member in program.members if member.ref_reach >= typical * thresholds.SHORT_RECORD_SHARE]
    timed = [rank for member in members for rank in member.order.ranks if rank.order_source == "graphtrace"]
    if len(timed) < 2 or are_stages(analysis, program):
        return None
    shared = SharedTimes(analysis, program, sorted(timed, key=lambda rank: rank.number))
    return shared if np.count_nonzero(shared.ordinary) >= thresholds.FEWEST_LATE_STEPS else None


def _late_in_one_place(shared: SharedTimes) -> list[list[Straggler]]:
    """The most time lost first."""
    alike = defaultdict(list)
    letters = letter_codes(shared.analysis.order_of[shared.reference.number].text)[shared.positions]
    for straggler in find_stragglers(shared, letters):
        alike[letters[straggler.slot // 2], straggler.slot % 2].append(straggler)
    return sorted(alike.values(), key=lambda group: -group[0].lost_ns)


def _slow_steps(shared: SharedTimes, straggler: Straggler) -> list[int]:
    """Those of its late steps that are long enough to be reported by themselves too."""
    rows = straggler.rows[shared.pace[straggler.rows] > thresholds.SLOW_STEP_LEAST_NS]
    steps: list[int] = shared.steps[rows].tolist()
    return steps


def _slow_place(shared: SharedTimes, straggler: Straggler) -> tuple[int, bool]:
    """An execution, and whether the time goes inside it. Between two that all ranks run, it can run its own."""
    indexes, (position, inside) = shared.indexes(straggler.rank), divmod(straggler.slot, 2)
    index = int(indexes[position])
    after = int(indexes[position - 1]) + 1 if position and not inside else index
    own = straggler.rank.executions.duration_ns[after:index]
    if own.sum() > straggler.delay_ns * thresholds.MAIN_PLACE_SHARE:
        return after + int(own.argmax()), True
    return index, bool(inside)


def _finding(shared: SharedTimes, group: list[Straggler]) -> Finding:
    first = min(group, key=lambda straggler: straggler.rows[0])
    rank, (index, inside) = first.rank, _slow_place(shared, first)
    graph, before = rank.executions[index].graph, rank.executions[max(index - 1, 0)].graph
    where = slot_phrase(before, graph, inside)
    numbers = [straggler.rank.number for straggler in group]
    step, last = (int(shared.steps[first.rows[end]]) for end in (0, -1))
    later = int(np.count_nonzero(shared.ordinary[first.rows[0] :]))
    always = len(first.rows) >= thresholds.ALWAYS_LATE_SHARE * later
    when = f"from step {step}" if always else f"in {len(first.rows):,} of steps {step}-{last}"
    delay = duration(float(f"{np.median([straggler.delay_ns for straggler in group]):.2g}"))
    text = f"{when}, {ranks(numbers)} {'is' if len(numbers) == 1 else 'are'} about {delay} late, {where}"
    others = sorted({other.number for other in shared.ranks} - set(numbers))
    if (waits_in := None if shared.on_device else _next_collective(shared, first.slot)) and others:
        text += f"; {ranks(others)} only wait{'s' if len(others) == 1 else ''}, in {graph_phrase(waits_in)}"
    details = [
        f"rank {found.rank.number}: late in {count(len(found.rows), 'step')} "
        f"from step {shared.steps[found.rows[0]]}, {duration(found.lost_ns)} in all"
        for found in group[:8]
    ]
    fix = (
        "Compare that rank's input sizes and hardware with the others'."
        if inside
        else "Look at what that rank does there: data loading, logging, saving or garbage collection."
    )
    functions = functions_of(filter(None, [graph, None if inside else before, waits_in]))
    return Finding(
        "straggler", "warning", sentence(text), numbers, step, index, functions, details, fix, spot_at(rank, index)
    )


def _next_collective(shared: SharedTimes, slot: int) -> Graph | None:
    """The next graph with a collective, if the others really spend the time there."""
    for following in (slot + np.flatnonzero(shared.waiting[slot:])[:1]).tolist():
        if max(shared.slots(peer)[following] for peer in shared.peers) > shared.threshold_ns:
            return shared.reference.executions[int(shared.positions[following // 2])].graph
    return None
