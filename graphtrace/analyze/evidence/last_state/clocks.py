"""How far the clocks of ranks are apart, from the collectives that they left together."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from graphtrace._cores import map_on_cores
from graphtrace.analyze.analysis import Analysis, once_per_analysis
from graphtrace.analyze.collectives.table import CallTable
from graphtrace.analyze.evidence.last_state.pending_calls import end_is_recorded
from graphtrace.analyze.evidence.matched_collectives import matched_collectives
from graphtrace.analyze.medians import median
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
    by_base = defaultdict(list)
    for number, (base, _) in offsets.items():
        by_base[base].append(number)
    tables = matched_collectives(analysis).tables if len(bases) > 1 else []
    for table in sorted(tables, key=lambda table: -len(table.numbers)):
        if len({offsets[number][0] for number in table.members if number in offsets}) > 1:
            (anchor, _), *others = _leads(table).items() or [(0, 0)]
            for number, lead in others:
                (base, ahead), (old_base, old_ahead) = offsets[anchor], offsets[number]
                shift = ahead + lead - old_ahead
                if old_base != base:
                    offsets |= {each: (base, offsets[each][1] + shift) for each in by_base[old_base]}
                    by_base[base] += by_base.pop(old_base)
    return offsets


def _leads(table: CallTable) -> dict[int, int]:
    """How much later than the first of them each member left the last calls, by its own clock."""
    ranks = {column: rank for column, rank in enumerate(table.ranks) if rank and (table.rows[:, column] >= 0).any()}

    def ends(column: int) -> NDArray[np.int64]:
        timeline, rows = ranks[column].timeline, table.rows[:, column].astype(np.intp)
        has_ended = (rows >= 0) & (timeline.outcome_index[rows.clip(0)] == RETURNED)
        return np.where(has_ended, timeline.start_ns[rows.clip(0)] + timeline.duration_ns[rows.clip(0)], NO_TIME)

    def lead(column: int) -> int | None:
        ours, rank = ends(column), ranks[column]
        differences = (ours - theirs)[np.minimum(ours, theirs) != NO_TIME][-_LINES_COMPARED:]
        call = rank.timeline.sites[rank.timeline.site_index[table.rows[:, column].max()]].collective
        ends_together = call is not None and end_is_recorded(call, rank)
        # Calls that are only launched show who came late as much as they show the clocks, unless there are many.
        is_telling = len(differences) >= (1 if ends_together else _FEWEST_LAUNCHES)
        return int(median(differences)) if is_telling and (ends_together or not table.is_channel) else None

    if not ranks:
        return {}
    theirs = ends(min(ranks))
    found = zip(ranks.values(), map_on_cores(lead, list(ranks)), strict=True)
    return {rank.number: own for rank, own in found if own is not None}
