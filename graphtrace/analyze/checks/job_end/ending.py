"""The facts on a job that has not ended well, across its ranks."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from graphtrace._text import duration, ranks
from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks.job_end import device_wording
from graphtrace.analyze.checks.job_end.patience import longest_healthy_pause_ns, trains
from graphtrace.analyze.collectives.rank_calls import counts_are_exact
from graphtrace.analyze.evidence.conflicts import Conflict, conflicts
from graphtrace.analyze.evidence.last_state.clocks import clock_offsets
from graphtrace.analyze.evidence.last_state.device_queues import device_queues
from graphtrace.analyze.evidence.last_state.errors import WaitError
from graphtrace.analyze.evidence.last_state.standing import Fate, Standing
from graphtrace.analyze.evidence.last_state.waits import waits
from graphtrace.analyze.graphs.launches import longest_lead_ns, own_capture


class Ending:
    def __init__(self, analysis: Analysis, known: list[Standing]) -> None:
        self.analysis = analysis
        self.every = {each.number: each for each in known}
        self.waits = waits(analysis)
        self.waiting = self.numbered(self.waits.calls)
        self.unfinished = [each for each in known if each.fate is not Fate.EXITED or each.calls]
        self.running = [each for each in known if each.fate is Fate.RUNNING]
        self.is_alone = len(analysis.trace.ranks) == 1 and not analysis.trace.missing_ranks
        self.queues = device_queues(analysis)  # empty unless ranks run on a device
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
        """By a fault of its own: a launch that is blocked because of other ranks is silent too."""
        if standing.is_launching and not self.queues[standing.number].is_clear:
            return False
        has_no_end = standing.fate in (Fate.SILENT, Fate.RUNNING)
        return has_no_end and self.silence_ns(standing) >= self._telling_silence_ns

    @cached_property
    def _telling_silence_ns(self) -> int:
        """Launches line up the clocks of two hosts only to within the lead that one host has over the other."""
        if not self.queues or len({each.process.host for each in self.every.values()}) == 1:
            return thresholds.SIMULTANEOUS_END_NS
        return longest_lead_ns(self.analysis.trace.ranks.values()) + self.usual_pause_ns

    def stood_ns(self, standing: Standing) -> int:
        """With the time in which it can have stood there without a sign of life."""
        is_unseen = standing.is_launching or self.fell_silent(standing)
        return standing.still_ns + (max(self.silence_ns(standing), 0) if is_unseen else 0)

    def may_wait_for_its_device(self, standing: Standing) -> bool:
        """And so for other ranks, wherever it stands and however little it has launched."""
        queue = self.queues.get(standing.number)
        if queue is None or queue.is_clear or standing.fate is Fate.EXITED or self.fell_silent(standing):
            return False
        return queue.is_held_by_a_device or not standing.is_fetching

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
        if self.doubt_on_a_device or not self._still:
            return self.doubt_on_a_device
        longest = duration(max(each.still_ns for each in self._still))
        return f"{ranks(each.number for each in self._still)} stood still for {longest}, which may be meant"

    @cached_property
    def doubt_on_a_device(self) -> str | None:
        if still := [each for each in self._still if each.on_device and not (each.is_fetching or each.compiling)]:
            serves = not any(each.inside or (trains(each.rank) and not own_capture(each.rank)) for each in still)
            longest = max(each.still_ns for each in still)
            return device_wording.stood_still([each.number for each in still], longest, serves=serves)
        # Any other rank would have shown life for as long as the job hung, unless it is the one that died.
        launching = [each.number for each in self.unfinished if each.is_launching]
        has_witness = len(self.unfinished) - len(launching) > 1 and not self.unseen
        silences = (self.silence_ns(each) for each in self.numbered(launching))
        is_untold = not (has_witness or self.running) or any(ns >= thresholds.SIMULTANEOUS_END_NS for ns in silences)
        return device_wording.last_seen_launching(launching) if launching and is_untold else None

    @cached_property
    def _still(self) -> list[Standing]:
        return [each for each in self.unfinished if each.still_ns >= self.usual_pause_ns]
