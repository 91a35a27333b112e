"""Which of a rank's rows keep their times, where a run has too many for a report."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from graphtrace.report.html.scope import Scope

MOST_SPOTS = 20


def allowances(scope: Scope, counts: dict[int, int], budget: int) -> dict[int, int]:
    """How many rows are kept, for the ranks on which not all are. The leading ranks are kept whole if they fit."""
    if sum(counts.values()) <= budget:
        return {}
    counts, left = dict(counts), budget
    for rank in scope.leading:
        if rank.number in counts and left - counts[rank.number] >= budget // 2:
            left -= counts.pop(rank.number)
    share = left // len(counts)
    return {number: share for number, count in counts.items() if count > share}


def kept_stretches(count: int, allowance: int, spots: Iterable[int]) -> list[list[int]]:
    """At the start, round each of `spots`, and at the end."""
    held = [spot for spot in dict.fromkeys(spots) if 0 <= spot < count][:MOST_SPOTS]
    reach = max(1, allowance // (2 * len(held) + 2))
    kept = [[0, min(reach, count)]]
    for spot in [*sorted(held), count]:
        if spot - reach > kept[-1][1]:
            kept.append([spot - reach, spot])
        kept[-1][1] = min(spot + reach, count)
    return kept


def tick_of(durations: NDArray[np.int64]) -> int:
    """The unit of stored times: three digits of a short call are enough."""
    sample = durations[:: len(durations) // 1000 + 1]
    sample = np.sort(sample[sample >= 0])
    short = int(sample[len(sample) // 10]) if len(sample) else 0
    return next((tick for tick in (1000, 100) if short >= 100 * tick), 10)
