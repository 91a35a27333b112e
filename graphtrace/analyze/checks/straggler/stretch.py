"""Telling a rank that is late again and again from one that had bad luck."""

import math

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze import thresholds


def late_stretch(late: NDArray[np.bool_], on_time_credit: float) -> NDArray[np.intp]:
    """The late steps of the stretch in which most are late; none if chance can explain them.

    A step on time cancels `on_time_credit` late ones.
    """
    score = np.append(0, np.cumsum(np.where(late, 1, -on_time_credit)))
    gain = score - np.minimum.accumulate(score)
    end = int(gain.argmax())
    needed = thresholds.FEWEST_LATE_STEPS * (1 + math.log(max(1, len(late) / thresholds.SHORT_RUN_STEPS)))
    if gain[end] < needed and not math.isclose(gain[end], needed):
        return np.empty(0, np.intp)
    start = int(score[:end].argmin())
    return start + np.flatnonzero(late[start:end])
