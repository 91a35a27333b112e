"""How a job that did not end well ended, and which ranks are the cause rather than its victims."""

from __future__ import annotations

from dataclasses import replace

from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks.job_end import device_wording
from graphtrace.analyze.checks.job_end.inferred.behind_on_a_device import is_stuck_on_its_host
from graphtrace.analyze.checks.job_end.inferred.last_places import (
    LastPlace,
    by_place,
    communication_error,
    last_places,
)
from graphtrace.analyze.checks.job_end.inferred.progress import how_far, how_long_ns
from graphtrace.analyze.checks.job_end.patience import longest_healthy_pause_ns
from graphtrace.analyze.evidence.last_state.errors import wait_error
from graphtrace.analyze.evidence.last_state.liveness import is_running
from graphtrace.analyze.evidence.unmatched_collectives import fatal_differences
from graphtrace.analyze.finding import odd_ones_out
from graphtrace.analyze.graphs.collective_calls import calls_by_group
from graphtrace.analyze.graphs.launches import longest_lead_ns
from graphtrace.analyze.ranks.differences import OrderDifference


class JobEnd:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.places = last_places(analysis)
        self.exited = [place for place in self.places if place.state == "exited"]
        self.unfinished = [place for place in self.places if place.state != "exited"]
        self.running = {place for place in self.unfinished if is_running(place.rank, analysis)}
        self.crashed = [place for place in self.unfinished if place.error and place.error != "KeyboardInterrupt"]
        self.silent = [place for place in self.unfinished if not place.error and place not in self.running]
        self.on_device = any(place.on_device for place in self.places)
        self._progress = how_far(analysis, self.places)
        self._outlived_ns = how_long_ns(analysis, self.unfinished)
        self.difference = self._decisive_difference()

    def judge(self) -> tuple[str, list[LastPlace]]:
        """The outcome ("crash", "death", "hang" or "healthy"), and the ranks that it is about."""
        if crashed := self._crashed_first():
            return "crash", crashed
        if (dead := self._died_first()) and not self.difference:
            return "death", dead
        if self._hangs():
            return "hang", self._suspects()
        interrupted = any(place.error == "KeyboardInterrupt" for place in self.unfinished)
        if self.crashed and not (interrupted and all(place.in_collective for place in self.crashed)):
            return "crash", self.crashed
        inside = self._died_inside()
        return "death" if inside else "healthy", inside

    @property
    def doubt(self) -> str | None:
        """Why a job on devices may hang though it is judged healthy."""
        if still := [place for place in self.unfinished if place.on_device and place.stuck]:
            numbers, longest = [place.rank.number for place in still], max(place.idle_ns for place in still)
            return device_wording.stood_still(numbers, longest, serves=all(place.may_serve for place in still))
        launching = [place for place in self.unfinished if place.is_launching]
        now_ns = self.analysis.trace.read_at_ns or 0
        if self.running and all(
            now_ns - (p.rank.last_seen_ns or 0) < thresholds.SIMULTANEOUS_END_NS for p in launching
        ):
            return None
        return device_wording.last_seen_launching(place.rank.number for place in launching) if launching else None

    def left_early(self) -> list[LastPlace]:
        """Ranks that exited while others still needed them."""
        waiting = any(place.in_collective and not place.on_device for place in self.unfinished)
        ahead = max(self._progress.get(place, 0) for place in self.unfinished)
        return [place for place in self.exited if waiting or self._progress.get(place, ahead) < ahead]

    def behind(self, places: list[LastPlace]) -> list[LastPlace]:
        """Those that got the least far; all of them if that is unknown."""
        least = min((self._progress.get(place, 0) for place in places), default=0)
        return [place for place in places if self._progress.get(place, 0) == least]

    def _decisive_difference(self) -> OrderDifference | None:
        """One that breaks the collectives, or that the ranks never came back from."""
        fatal = fatal_differences(self.analysis)
        if fatal or self.analysis.incomplete:
            return next((each for each in self.analysis.differences if each in fatal), None)
        last_step = max((place.step or 0 for place in self.unfinished), default=0)
        differences = [each for each in self.analysis.differences if not each.one_sided]
        recent = [d for d in differences if (d.step or 0) >= last_step - 1 and _reorders_collectives(d)]
        final = [d for d in differences if not d.rejoined and d.sides[0].text and d.odd.text]
        # DDP's collectives come with the backward pass, so a rank that skips one is out of step from then on.
        level = len(set(self._progress.values())) == 1 and any(place.stuck for place in self.unfinished)
        unseen = [d for d in differences if level and d.blamed and self._unbalances_backward_passes(d)]
        return next(iter(recent + final + unseen), None)

    def _unbalances_backward_passes(self, difference: OrderDifference) -> bool:
        directions, sides = self.analysis.alphabet.directions, difference.sides[:2]
        here = {directions(side.text)[1] for side in sides}
        if len(here) == 1:
            return False
        return len({directions(side.members[0].order.text)[1] for side in sides}) > 1

    def _crashed_first(self) -> list[LastPlace]:
        """A rank that loses its peer raises too: in a collective, or with a RuntimeError from eager code."""
        own = [place for place in self.crashed if not (place.in_collective or communication_error(place.error))]
        if certain := [place for place in own if place.raised or place.error != "RuntimeError"]:
            return certain
        # NCCL's peers raise nothing.
        if on_device := [place for place in own if place.on_device and not wait_error(place.rank.processes[0])]:
            return on_device
        last = set(self.behind(self.unfinished))
        at_once = [place for place in own if place in last and place.idle_ns < place.patience_ns]
        return at_once if last.isdisjoint(self.silent) else []

    def _died_first(self) -> list[LastPlace]:
        """Ranks that vanished while others lived on, or whose loss made others raise."""
        if self.on_device:
            return self._died_first_on_a_device()
        lived_on = max(self._outlived_ns[place] for place in self.unfinished) - thresholds.SIMULTANEOUS_END_NS
        sudden = [place for place in self.silent if place.idle_ns < thresholds.SIMULTANEOUS_END_NS and not place.stuck]
        if outlived := [place for place in sudden if self._outlived_ns[place] < lived_on]:
            return self.behind(outlived)
        if self.exited or not self.crashed or any(place.stuck for place in self.unfinished):
            return []
        return self.behind([place for place in self.silent if not place.in_collective])

    def _died_first_on_a_device(self) -> list[LastPlace]:
        """A host that ran ahead seems to outlive the others by its lead."""
        lead_ns = longest_lead_ns(self.analysis.trace.ranks.values()) + longest_healthy_pause_ns(self.analysis)
        lived_on = max(self._outlived_ns[place] for place in self.unfinished) - lead_ns
        if self.running and (gone := [place for place in self.silent if place.rank.processes[0].running is False]):
            return gone
        sudden = [p for p in self.silent if not p.is_launching and p.idle_ns < thresholds.SIMULTANEOUS_END_NS]
        return [place for place in sudden if self._outlived_ns[place] < lived_on]

    def _died_inside(self) -> list[LastPlace]:
        """A kill that ends all ranks at once, in the course of their usual work, came from outside."""
        alone = len(self.analysis.ranks) == 1
        at_work = (place for place in self.silent if place.state in ("in", "compiling") and not place.is_launching)
        inside = [place for place in at_work if alone or not place.in_collective]
        if len(inside) == len(self.places) and len(by_place(inside)) > 1:
            return []
        return [place for place in inside if alone or self.exited or self._left_behind(place)]

    def _left_behind(self, place: LastPlace) -> bool:
        """Whether another rank lived on for longer than this one's graph has ever taken, if it ever returned."""
        if place.compile or place.graph is None:
            return True
        executions = place.rank.executions
        runs = executions.duration_ns[executions.graph_index == executions.graphs.index(place.graph)]
        returned = runs[runs >= 0]
        # The first call loads kernels, and so says nothing of the later ones.
        longest = returned[1:].max(initial=0) if len(returned) > 1 else returned.max(initial=-1)
        ahead = [other for other in self.unfinished if self._progress.get(other, 1) > self._progress.get(place, 0)]
        due = self._outlived_ns[place] + max(longest, 0)
        never_returned = longest < 0 and not place.rank.gaps
        return bool(never_returned or any(self._outlived_ns[other] > due for other in ahead))

    def _hangs(self) -> bool:
        waiting = any(place.in_collective and not (place.error or place.on_device) for place in self.unfinished)
        if waiting and self.difference and _reorders_collectives(self.difference) and not self.difference.rejoined:
            return True
        # A rank that is still at work, such as rank 0 in an evaluation, keeps the others waiting by right.
        moving = (place for place in self.unfinished if not place.stuck)
        busy = any(self._outlived_ns[place] - place.idle_ns > place.patience_ns for place in moving)
        compiling = any(place.state == "compiling" and not place.stuck for place in self.running)
        stuck = [place for place in self.unfinished if place.stuck]
        if self.difference or not stuck:
            return bool(stuck)
        has_timed_out = any(communication_error(place.error) for place in stuck)
        may_go_on = not has_timed_out and any(place.idle_ns < place.device_patience_ns for place in stuck)
        return not (busy or compiling or may_go_on)

    def _suspects(self) -> list[LastPlace]:
        if self.difference:
            return self._numbered(self.difference.blamed_ranks)
        if early := self.left_early():
            return early
        if self.on_device and len(self.places) > 1:
            return [place for place in self.behind(self.unfinished) if is_stuck_on_its_host(place, self.unfinished)]
        suspects = self.behind([place for place in self.unfinished if not place.in_collective] or self.unfinished)
        alone = len(self.analysis.ranks) == 1 and not self.analysis.trace.missing_ranks
        if len(suspects) < len(self.places) or alone:
            return suspects
        # A rank with a gap has no step, which must not set it apart.
        stepless = [replace(place, step=None, before_step=False) for place in self.places]
        groups = by_place(stepless if self.analysis.incomplete else self.places)
        return self._numbered(odd_ones_out([[place.rank.number for place in group] for group in groups]))

    def _numbered(self, numbers: list[int]) -> list[LastPlace]:
        wanted = set(numbers)
        return [place for place in self.places if place.rank.number in wanted]


def _reorders_collectives(difference: OrderDifference) -> bool:
    theirs, ours = ([calls for g in side.graphs() if (calls := calls_by_group([g]))] for side in difference.sides[:2])
    return theirs != ours
