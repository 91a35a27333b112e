"""Which ranks are late too often for chance, and where each loses its time."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from graphtrace._cores import map_on_cores
from graphtrace.analyze import thresholds
from graphtrace.analyze.checks.straggler.inferred.lateness import Floats, Measure, SharedTimes
from graphtrace.analyze.checks.straggler.inferred.lock_step import held_up_the_others
from graphtrace.analyze.checks.straggler.stretch import late_stretch
from graphtrace.model import Rank


@dataclass
class Straggler:
    rank: Rank
    rows: NDArray[np.int64]  # the late ones among the shared steps
    delay_ns: float
    slot: int = 0  # where it loses the time, the first time that it does

    @property
    def lost_ns(self) -> float:
        return self.delay_ns * len(self.rows)


def find_stragglers(shared: SharedTimes, letters: NDArray[np.uint32]) -> list[Straggler]:
    """By the most trustworthy measure that names someone. If it names everyone, it mistook waiting for lateness."""
    for measure in shared.measures():
        stretches = zip(shared.ranks, map_on_cores(partial(_late_stretch, shared, measure), shared.ranks), strict=True)
        late = [Straggler(rank, *found) for rank, found in stretches if found]
        for straggler in late:
            straggler.slot = _worst_slot(shared, straggler, letters)
        late = [straggler for straggler in late if not shared.waiting[straggler.slot]]
        if shared.on_device:
            late = [each for each in late if held_up_the_others(shared, each.rank, each.rows, each.slot, each.delay_ns)]
        if 0 < len(late) < len(shared.ranks):
            return late
        if len(late) > 1 and (worst := _by_far_the_worst(late)):
            return [worst]
    return []


def _by_far_the_worst(late: list[Straggler]) -> Straggler | None:
    second, worst = sorted(late, key=lambda found: found.lost_ns)[-2:]
    return worst if worst.lost_ns > thresholds.WORST_STRAGGLER_RATIO * second.lost_ns else None


def _late_stretch(shared: SharedTimes, measure: Measure, rank: Rank) -> tuple[NDArray[np.int64], float] | None:
    """The stretch of steps in which the rank is most often late, if chance cannot explain it; and by how much."""
    rows, delays = np.flatnonzero(shared.ordinary), measure(rank)
    late = delays[rows] > shared.threshold_ns
    if np.count_nonzero(late) < thresholds.FEWEST_LATE_STEPS:
        return None
    late &= delays[rows] > np.quantile(delays[rows][late], 0.75) * thresholds.NOISE_SHARE
    found = rows[late_stretch(late, thresholds.ON_TIME_CREDIT)]
    return (found, float(np.median(delays[found]))) if len(found) else None


def _worst_slot(shared: SharedTimes, straggler: Straggler, letters: NDArray[np.uint32]) -> int:
    """Where it takes longer than the others or, if they wait in that very slot, than it used to."""
    slots = shared.slots(straggler.rank)
    rows = np.searchsorted(shared.edges, np.arange(len(slots)), "right") - 1
    late = np.isin(rows, straggler.rows)
    kinds = 2 * np.repeat(letters, 2).astype(np.int64) + np.arange(len(slots)) % 2

    def per_step(values: Floats, chosen: NDArray[np.bool_]) -> Floats:
        return np.bincount(kinds[chosen], values[chosen], kinds.max() + 1) / len(np.unique(rows[chosen]))

    excess = per_step(slots - shared.typical_slots, late)
    if excess.max() < straggler.delay_ns * thresholds.MAIN_PLACE_SHARE:
        excess = np.maximum(excess, per_step(slots, late) - per_step(slots, shared.quick_events))
    candidates = np.flatnonzero(late & (kinds == excess.argmax()))
    candidates = candidates[rows[candidates] == rows[candidates[0]]] if len(candidates) else np.flatnonzero(late)
    return int(candidates[slots[candidates].argmax()])
