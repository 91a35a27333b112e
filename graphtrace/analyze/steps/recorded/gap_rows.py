"""Where a rank's gaps lie in its timeline. A gap itself only tells between which executions."""

from __future__ import annotations

from collections import Counter

import numpy as np

from graphtrace.model import Rank


def gap_rows(rank: Rank) -> list[int]:
    """The row that follows each place at which events may be missing."""
    if not rank.gaps:
        return []
    timeline = rank.timeline
    around = np.concatenate([[-1], timeline.rows_of("graph"), [len(timeline)]])
    jumps = np.flatnonzero(np.diff(timeline.seq, prepend=-1) > 1)
    rows: set[int] = set()
    for index, count in Counter(min(gap.index, len(around) - 2) for gap in rank.gaps).items():
        first, last = int(around[index]) + 1, int(around[index + 1])
        found = jumps[(first <= jumps) & (jumps <= last)].tolist()
        if len(found) < count:
            # A record that stops leaves no jump. Elsewhere, events between the two executions can be on either side.
            found += [last] if last == len(timeline) else [first, last]
        rows.update(found)
    return sorted(rows)
