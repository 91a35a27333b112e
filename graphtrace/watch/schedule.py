"""When the checks are run again: as often as a share of a core allows, and at once when a hang may be due."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto

from graphtrace.analyze import thresholds

_SECOND = 10**9


class Work(Enum):
    ALL_CHECKS = auto()
    JOB_END = auto()  # only that check, since a hang must not wait for the others
    PACE = auto()  # only the first rank's step


# Of a core. That of JOB_END is for short stalls, of which a slow job has many: the ranks may be unable to meet.
SHARES = {Work.ALL_CHECKS: 0.03, Work.JOB_END: 0.02, Work.PACE: 0.01}
_QUICK_NS = _SECOND // 4
# A stack is written a moment after a stall is seen, and the ranks that wait began to stand still a moment later.
_AGAIN_AFTER_NS = (0, 2 * _SECOND)


class Schedule:
    def __init__(self, patience_ns: int | None) -> None:
        usual = thresholds.WATCH_PATIENCE_NS, thresholds.HANG_IN_A_MEANT_PAUSE_NS
        limits = [*([patience_ns] if patience_ns else usual), thresholds.HANG_IN_COMPILE_OR_START_NS]
        self._long_stalls = [limit + later for limit in limits for later in _AGAIN_AFTER_NS]
        self._short_stalls = [thresholds.HANG_LEAST_NS + _SECOND // 2 + later for later in _AGAIN_AFTER_NS]
        self._done_at_ns, self._cost_ns = dict.fromkeys(Work, 0), dict.fromkeys(Work, 0)
        self._gone = self._gone_when_judged = 0
        self._judged_ns: list[int] = []  # for how long each rank had stood still at the last check

    @contextmanager
    def next_work(self, now_ns: int, running: list[bool], still_ns: list[int]) -> Iterator[Work | None]:
        """`still_ns` is of the ranks that run. The block is timed."""
        judged = self._judged_ns if len(self._judged_ns) == len(still_ns) else [0] * len(still_ns)
        self._judged_ns = [before if before <= now else 0 for before, now in zip(judged, still_ns, strict=True)]
        # When a job is ended, its ranks go one by one. That is left to settle, lest the first be said to have died.
        has_settled, self._gone = running.count(False) == self._gone, running.count(False)
        work, began = self._choose(now_ns, still_ns) if has_settled else None, time.process_time_ns()
        yield work
        if work:
            self._done_at_ns[work], self._cost_ns[work] = now_ns, time.process_time_ns() - began
        if work in (Work.ALL_CHECKS, Work.JOB_END):
            self._judged_ns, self._gone_when_judged = still_ns, self._gone

    def _choose(self, now_ns: int, still_ns: list[int]) -> Work | None:
        def is_allowed(work: Work) -> bool:
            return abs(now_ns - self._done_at_ns[work]) * SHARES[work] >= self._cost_ns[work]

        def has_passed(limits: list[int]) -> bool:
            pairs = list(zip(self._judged_ns, still_ns, strict=True))
            return any(before < limit <= now for limit in limits for before, now in pairs)

        if self._gone != self._gone_when_judged or has_passed(self._long_stalls):
            return Work.ALL_CHECKS if self._cost_ns[Work.ALL_CHECKS] < _QUICK_NS else Work.JOB_END
        if has_passed(self._short_stalls) and is_allowed(Work.JOB_END) and not is_allowed(Work.ALL_CHECKS):
            return Work.JOB_END
        return next(filter(is_allowed, (Work.ALL_CHECKS, Work.PACE)), None)
