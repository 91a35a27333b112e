"""Shares out the time that no event holds among source lines, by the samples of the working thread's stack."""

from __future__ import annotations

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.steps.breakdown.parts import Part
from graphtrace.analyze.steps.intervals import Intervals
from graphtrace.analyze.wording import with_notes
from graphtrace.model import Frame, Timeline

_GRAIN_NS = 1 << 20  # the recorder rounds a sample's time down to it
_PERIOD_NS = 100_000_000
_FEWEST_SAMPLES = 3
_MOST_LINES = 5
# Where events are about as short as the grain, a sample's time does not tell whether it fell into one.
_MOST_MISPLACED = 0.3


def line_shares(samples: Timeline, rest: Intervals) -> list[tuple[Part, float]]:
    """The lines that were seen often enough, each with its share of `rest`, largest first."""
    inside = rest.within(samples.start_ns, samples.start_ns + _GRAIN_NS) / _GRAIN_NS
    if not inside.any() or (inside * (1 - inside)).sum() > _MOST_MISPLACED * inside.sum():
        return []
    weights = inside * _periods(samples, rest)
    by_site = np.bincount(samples.site_index, weights, len(samples.sites))
    seen: dict[Frame, Counter[str | None]] = defaultdict(Counter)
    for index in np.flatnonzero(by_site).tolist():
        if location := samples.sites[index].location:
            seen[location][samples.sites[index].called] += by_site[index]
    lines = sorted(seen, key=lambda line: -seen[line].total())[:_MOST_LINES]
    often = [line for line in lines if round(seen[line].total()) >= _FEWEST_SAMPLES]
    return [(_part(line, seen[line]), seen[line].total() / weights.sum()) for line in often]


def _periods(samples: Timeline, rest: Intervals) -> NDArray[np.int64]:
    """How many samples each stands for. In a stall, one is taken only when the thread has moved."""
    times = samples.start_ns
    piece_ends = np.append(rest.ends, 0)[np.searchsorted(rest.ends, times, "right")]
    lasted = np.minimum(np.append(times[1:], piece_ends[-1]), piece_ends) - times
    periods: NDArray[np.int64] = np.maximum(lasted // _PERIOD_NS, 1)
    return periods


def _part(line: Frame, callees: Counter[str | None]) -> Part:
    """Such as "prepare (train.py:15)", or "train.py:61, calling backward" for a line that is mostly in that call."""
    called, samples = callees.most_common(1)[0]
    name = with_notes(line.function, str(line)) if line.function and line.function != "<module>" else str(line)
    name += f", calling {called}" if called and 2 * samples > callees.total() else ""
    return Part("line", name, key=(str(line), line.function), location=line)
