"""The facts on a job that has not ended well, across its ranks."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from graphtrace._text import duration, ranks
from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks.job_end.patience import longest_healthy_pause_ns
from graphtrace.analyze.collectives.rank_calls import counts_are_exact
from graphtrace.analyze.evidence.conflicts import Conflict, conflicts
from graphtrace.analyze.evidence.last_state.clocks import clock_offsets
from graphtrace.analyze.evidence.last_state.errors import WaitError
from graphtrace.analyze.evidence.last_state.standing import Fate, Standing
from graphtrace.analyze.evidence.last_state.waits import waits


class Ending:
    def __init__(self, analysis: Analysis, known: list[Standing]) -> None:
        self.analysis = analysis
        self.every = {each.number: each for each in known}
        self.waits = waits(analysis)
        self.waiting = self.numbered(self.waits.calls)
        self.unfinished = [each for each in known if each.fate is not Fate.EXITED or each.calls]
        self.running = [each for each in known if each.fate is Fate.RUNNING]
        self.is_alone = len(analysis.trace.ranks) == 1 and not analysis.trace.missing_ranks
        self._offsets = clock_offsets(analysis)

    def numbered(self, numbers: Iterable[int]) -> list[Standing]:
        return [self.every[number] for number in sorted(numbers) if number in self.every]

    def waiting_for(self, culprits: Iterable[Standing]) -> list[Standing]:
        return self.numbered(self.waits.held_up_by({each.number for each in culprits}))

    @cached_property
    def usual_pause_ns(self) -> int:
        return longest_healthy_pause_ns(self.analysis)

    @cached_property
    def conflict(self) -> Conflict | None:
        """The first that some rank has not come out of."""
        pending = {(each.number, call.row) for each in self.unfinished for call in each.calls}
        found = conflicts(self.analysis)
        return next((c for c in found if any((call.rank.number, call.row) in pending for call in c.calls)), None)

    @cached_property
    def unseen(self) -> list[int]:
        """The ranks of which the trace does not say what they entered last."""
        trace = self.analysis.trace
        unsure = [] if self.is_alone else [n for n, rank in trace.ranks.items() if not counts_are_exact(rank)]
        return sorted([*trace.missing_ranks, *unsure])

    @cached_property
    def first_failed(self) -> Standing | None:
        """The rank whose wait failed first, as far as clocks can be compared."""
        failed = [each for each in self.unfinished if each.has_failed_call or each.wait_error]
        return min(failed, key=lambda each: each.until_ns - self._offsets[each.number][1], default=None)

    @cached_property
    def timed_out(self) -> bool:
        """The first error can be untold: the program caught it, its rank was ended first, or its log is absent."""
        if any(each.wait_error is WaitError.TIMEOUT for each in self.unfinished):
            return True
        first = self.first_failed
        is_untold = first is not None and (first.wait_error is None or bool(self.analysis.trace.missing_ranks))
        return first is not None and is_untold and first.still_ns >= self.usual_pause_ns

    @property
    def lost_a_peer(self) -> bool:
        return self.first_failed is not None and not self.timed_out

    def silence_ns(self, standing: Standing) -> int:
        """From its last sign of life to the first failed wait, or else to the last sign of any rank. 0 if unknown."""
        base, ahead = self._offsets[standing.number]
        seen = standing.process.last_seen_ns or standing.since_ns
        if standing.process.running and self.first_failed is None:
            # Not to the others' last signs, which are later if only because their logs were read later.
            return (self.analysis.trace.read_at_ns or 0) - seen
        return self._last_moments.get(base, seen - ahead) - (seen - ahead)

    def may_have_died_first(self, standing: Standing) -> bool:
        """It has no exit, no failed wait of its own, and was not seen since the first wait failed."""
        first = self.first_failed
        if first is None or standing.process.ended or standing.process.running or standing.has_failed_call:
            return False
        slack = 0 if standing.process.host == first.process.host else thresholds.CLOCK_ERROR_NS
        return self.silence_ns(standing) >= -slack

    def fell_silent(self, standing: Standing) -> bool:
        has_no_end = standing.fate in (Fate.SILENT, Fate.RUNNING)
        return has_no_end and self.silence_ns(standing) >= thresholds.SIMULTANEOUS_END_NS

    @cached_property
    def _last_moments(self) -> dict[int, int]:
        """By base clock."""
        moments: dict[int, int] = {}
        for each in [self.first_failed] if self.first_failed else self.every.values():
            base, ahead = self._offsets[each.number]
            moments[base] = max(moments.get(base, 0), each.until_ns - ahead)
        return moments

    @cached_property
    def doubt(self) -> str | None:
        """Why a job in which no rule finds a hang may hang all the same."""
        if still := [each for each in self.unfinished if each.still_ns >= self.usual_pause_ns]:
            longest = duration(max(each.still_ns for each in still))
            return f"{ranks(each.number for each in still)} stood still for {longest}, which may be meant"
        return None
