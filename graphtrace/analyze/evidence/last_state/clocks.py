"""How far the clocks of ranks are apart, from the collectives that they left together."""

from __future__ import annotations

import numpy as np

from graphtrace.analyze.analysis import Analysis, once_per_analysis
from graphtrace.analyze.collectives.call import RecordedCall
from graphtrace.analyze.collectives.table import CallTable
from graphtrace.analyze.evidence.last_state.pending_calls import end_is_recorded
from graphtrace.analyze.evidence.matched_collectives import matched_collectives
from graphtrace.model import NO_TIME
from graphtrace.schema import RETURNED

# A root can leave early, and an asynchronous call's end is seen late, so the median of several counts.
_LINES_COMPARED = 9
_FEWEST_LAUNCHES = 4


@once_per_analysis
def clock_offsets(analysis: Analysis) -> dict[int, tuple[int, int]]:
    """By rank: a rank whose clock serves as the base, and how far its own is ahead of that one."""
    every = analysis.trace.ranks.values()
    hosts = {rank.number: (rank.processes[0].host if rank.processes else None) or rank.number for rank in every}
    bases: dict[str | int, int] = {}
    offsets = {number: (bases.setdefault(host, number), 0) for number, host in hosts.items()}
    tables = matched_collectives(analysis).tables if len(bases) > 1 else []
    for table in sorted(tables, key=lambda table: -len(table.numbers)):
        if len({offsets[number][0] for number in table.members if number in offsets}) > 1:
            (anchor, _), *others = _leads(table).items() or [(0, 0)]
            for number, lead in others:
                (base, ahead), (old_base, old_ahead) = offsets[anchor], offsets[number]
                shift = ahead + lead - old_ahead
                if old_base != base:
                    offsets |= {n: (base, own + shift) for n, (its, own) in offsets.items() if its == old_base}
    return offsets


def _leads(table: CallTable) -> dict[int, int]:
    """How much later than the first of them each member left the last calls, by its own clock."""
    leads: dict[int, int] = {}
    theirs = None
    for column, rank in enumerate(table.ranks):
        rows = table.rows[:, column].astype(np.intp)
        if rank is None or rows.max(initial=-1) < 0:
            continue
        calls = rank.timeline.take(np.maximum(rows, 0))
        ours = np.where((rows >= 0) & (calls.outcome_index == RETURNED), calls.start_ns + calls.duration_ns, NO_TIME)
        theirs = ours if theirs is None else theirs
        differences = (ours - theirs)[np.minimum(ours, theirs) != NO_TIME][-_LINES_COMPARED:]
        ends_together = end_is_recorded(RecordedCall(rank, int(rows.max())).collective, rank)
        # Calls that are only launched show who came late as much as they show the clocks, unless there are many.
        if len(differences) >= (1 if ends_together else _FEWEST_LAUNCHES) and (ends_together or not table.is_channel):
            leads[rank.number] = int(np.median(differences))
    return leads
