"""Finds where a series of times rose for good: at once, or bit by bit."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze import thresholds
from graphtrace.analyze.medians import median

Series = NDArray[np.float64]

_BLOCK_COUNTS = (10, 5)  # in a noisy run, only longer blocks each lie above the last
_FEWEST_BLOCKS = 4
_ALIKE = 0.1  # logarithms that differ by less are one level
_MOST_EXCEPTIONS = 0.2  # share of either side's values that may lie on the other level
_SPREAD_OF_DIFFERENCES = 0.954  # the median distance between two draws of a standard normal distribution


class Rise(NamedTuple):
    before: slice
    onset: int  # the first value that is higher
    after: slice  # of a series that keeps growing, only its end
    keeps_growing: bool


def find_rise(times: Series) -> Rise | None:
    fewest = int(thresholds.FEWEST_SLOWDOWN_STEPS)
    if len(times) < 2 * fewest or np.sort(times[-fewest:])[fewest // 2] < thresholds.SLOWDOWN_RATIO * times.min():
        return None
    logs = np.log(times)
    smooth = _medians_of_five(logs)
    growths = (_growth(logs, smooth, min(blocks, len(logs) // fewest)) for blocks in _BLOCK_COUNTS)
    rises = filter(None, (*growths, _jump(logs, smooth, fewest)))
    return next((rise for rise in rises if _stands_out(logs, rise)), None)


def _growth(logs: Series, smooth: Series, block_count: int) -> Rise | None:
    borders = np.linspace(0, len(logs), block_count + 1).astype(int).tolist()
    blocks = list(map(slice, borders, borders[1:]))
    levels = np.array([median(logs[block]) for block in blocks])
    gains = np.diff(np.exp(levels))
    first = int(np.flatnonzero(levels <= levels.min() + _ALIKE / 2)[-1])
    if len(blocks) - first < _FEWEST_BLOCKS:
        return None
    gains, total = gains[first:], gains[first:].sum()
    is_gradual = gains.max() < 0.6 * total and gains.min() > -total / 10
    # After a leap, the ups and downs of a busy machine can add as many milliseconds again.
    leaps = np.diff(smooth).max() > max(0.6 * (levels[-1] - levels[first]), np.log(thresholds.SHARED_HOST_RATIO))
    if leaps or not is_gradual or gains[-2:].sum() < 0.75 * gains.mean():
        return None
    lowest = int(np.argmax(levels <= levels.min() + _ALIKE / 2))
    still_low = np.flatnonzero(smooth[: blocks[first + 1].stop] <= levels[lowest] + _ALIKE)
    return Rise(slice(blocks[lowest].start, blocks[first].stop), int(still_low.max(initial=-1)) + 1, blocks[-1], True)


def _jump(logs: Series, smooth: Series, fewest: int) -> Rise | None:
    # A slow start would raise the level before, and so hide the jump or move it.
    start = int(np.argmax(smooth <= _lower_quartile(smooth) + _ALIKE))
    if len(logs) - start < 2 * fewest:
        start = 0
    onset = start + _best_split(smooth[start:])
    low, high = median(logs[start:onset]), median(logs[onset:])
    if low >= high:
        return None
    # Smoothing can move the border by a value or two.
    onset = start + _best_split(logs[start:].clip(low, high))
    if min(onset - start, len(logs) - onset) < fewest:
        return None
    is_high = smooth > (low + high) / 2
    before, after = is_high[start:onset], is_high[onset:]
    stayed = after.mean() >= 1 - _MOST_EXCEPTIONS and after[-max(fewest, len(after) // 10) :].mean() > 0.5
    # A job that has come back from such a stretch before may do so again.
    is_new = before.mean() <= _MOST_EXCEPTIONS and 2 * _longest_run(before) < len(after)
    return Rise(slice(start, onset), onset, slice(onset, len(logs)), False) if stayed and is_new else None


def _best_split(values: Series) -> int:
    """Where the mean after exceeds the mean before most surely."""
    sizes = np.arange(1, len(values))
    shortfall = -np.cumsum(values - values.mean())[:-1]
    return 1 + int(np.argmax(shortfall / np.sqrt(sizes * sizes[::-1])))


def _longest_run(flags: NDArray[np.bool_]) -> int:
    return int(np.diff(np.flatnonzero(np.concatenate([[True], ~flags, [True]]))).max()) - 1


def _stands_out(logs: Series, rise: Rise) -> bool:
    before, after = logs[rise.before], logs[rise.after]
    gain = median(after) - median(before)
    jitters = (median(np.abs(np.diff(side))) / _SPREAD_OF_DIFFERENCES for side in (before, after))
    jitter = max(jitters)
    error = jitter * np.sqrt(1 / len(before) + 1 / len(after))
    return bool(gain >= np.log(thresholds.SLOWDOWN_RATIO) and gain >= thresholds.SLOWDOWN_ERRORS * error)


def _medians_of_five(values: Series) -> Series:
    """Round each value. Beyond the ends, the series is mirrored."""
    padded = np.concatenate([values[2:0:-1], values, values[-2:-4:-1]])
    lows, highs = np.minimum(padded[:-1], padded[1:]), np.maximum(padded[:-1], padded[1:])
    # Of the outer four, neither the lowest nor the highest can be the median.
    one, other = np.maximum(lows[:-3], lows[3:]), np.minimum(highs[:-3], highs[3:])
    medians: Series = np.minimum(np.maximum(values, np.minimum(one, other)), np.maximum(one, other))
    return medians


def _lower_quartile(values: Series) -> float:
    ordered, (position, rest) = np.sort(values), divmod(len(values) - 1, 4)
    return float(ordered[position] + (ordered[position + 1] - ordered[position]) * rest / 4)
