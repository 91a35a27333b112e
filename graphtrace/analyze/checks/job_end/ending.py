"""How a job that did not end well ended, and which ranks are the cause rather than its victims."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks.collectives.streams import calls_by_group
from graphtrace.analyze.checks.job_end.stops import Stop, by_place, communication_error, find_stops, is_running
from graphtrace.analyze.finding import odd_ones_out
from graphtrace.analyze.ranks.differences import Parting
from graphtrace.model import Execution

_HEARTBEAT_SLACK_NS = 3 * 10**9


@dataclass
class Ending:
    analysis: Analysis
    fatal: Collection[Parting]  # the partings after which collectives cannot match

    def __post_init__(self) -> None:
        self.stops = find_stops(self.analysis)
        self.exited = [stop for stop in self.stops if stop.state == "exited"]
        self.cut = [stop for stop in self.stops if stop.state != "exited"]
        self.running = {stop for stop in self.cut if is_running(stop.rank)}
        self.crashed = [stop for stop in self.cut if stop.error and stop.error != "KeyboardInterrupt"]
        self.silent = [stop for stop in self.cut if not stop.error and stop not in self.running]
        self._progress, self._outlived_ns = self._compare()
        self.parting = self._decisive_parting()

    def judge(self) -> tuple[str, list[Stop]]:
        """The outcome ("crash", "death", "hang" or "healthy"), and the ranks that it is about."""
        if crashed := self._crashed_first():
            return "crash", crashed
        if (dead := self._died_first()) and not self.parting:
            return "death", dead
        if self._hangs():
            return "hang", self._suspects()
        interrupted = any(stop.error == "KeyboardInterrupt" for stop in self.cut)
        if self.crashed and not (interrupted and all(stop.in_collective for stop in self.crashed)):
            return "crash", self.crashed
        inside = self._died_inside()
        return "death" if inside else "healthy", inside

    def left_early(self) -> list[Stop]:
        """Ranks that exited while others still needed them."""
        waiting = any(stop.in_collective for stop in self.cut)
        ahead = max(self._progress.get(stop, 0) for stop in self.cut)
        return [stop for stop in self.exited if waiting or self._progress.get(stop, ahead) < ahead]

    def _compare(self) -> tuple[dict[Stop, int], dict[Stop, int]]:
        """How far each rank got in its family, and how long it lived after the last execution that all ran."""
        progress, outlived = {}, {stop: stop.idle_ns for stop in self.cut}
        by_number = {stop.rank.number: stop for stop in self.stops}
        for family in self.analysis.families:
            if any(member.order.ranks[0].gaps or not member.complete for member in family.members):
                continue
            common = min(member.ref_reach for member in family.members)
            for member in family.members:
                shared = np.flatnonzero((member.matched >= 0) & (member.matched < common))
                reach = member.ref_reach + len(member.order.text) - member.reach
                for stop in filter(None, map(by_number.get, member.order.numbers)):
                    progress[stop] = 2 * reach - (stop.state == "in")
                    if len(shared) and stop.rank.executions.timed:
                        outlived[stop] = (stop.rank.last_seen_ns or 0) - _reached_ns(
                            stop.rank.executions[int(shared[-1])]
                        )
        return (progress if len(self.analysis.families) == 1 else {}), outlived

    def _behind(self, stops: list[Stop]) -> list[Stop]:
        """Those that got the least far; all of them if that is unknown."""
        least = min((self._progress.get(stop, 0) for stop in stops), default=0)
        return [stop for stop in stops if self._progress.get(stop, 0) == least]

    def _decisive_parting(self) -> Parting | None:
        """One that breaks the collectives, or that the ranks never came back from."""
        last_step = max((stop.step or 0 for stop in self.cut), default=0)
        partings = [parting for parting in self.analysis.partings if not parting.throughout or parting in self.fatal]
        recent = [p for p in partings if (p.step or 0) >= last_step - 1 and _reorders_collectives(p)]
        final = [p for p in partings if not p.rejoined and p.sides[0].text and p.odd.text]
        # DDP's collectives come with the backward pass, so a rank that skips one is out of step from then on.
        level = len(set(self._progress.values())) == 1 and any(stop.stuck for stop in self.cut)
        unseen = [p for p in partings if level and p.blamed and self._unbalances_backward_passes(p)]
        return next(iter([p for p in partings if p in self.fatal] + recent + final + unseen), None)

    def _unbalances_backward_passes(self, parting: Parting) -> bool:
        directions, sides = self.analysis.alphabet.directions, parting.sides[:2]
        here = {directions(side.text)[1] for side in sides}
        if len(here) == 1:
            return False
        return len({directions(side.members[0].order.text)[1] for side in sides}) > 1

    def _crashed_first(self) -> list[Stop]:
        """A rank that loses its peer raises too: in a collective, or with a RuntimeError from eager code."""
        own = [s for s in self.crashed if not (s.stuck or s.in_collective or communication_error(s.error))]
        if certain := [stop for stop in own if stop.raised or stop.error != "RuntimeError"]:
            return certain
        last = set(self._behind(self.cut))
        return [s for s in own if s in last and s.idle_ns < s.patience_ns] if last.isdisjoint(self.silent) else []

    def _died_first(self) -> list[Stop]:
        """Ranks that vanished while others lived on, or whose loss made others raise."""
        lived_on = max(self._outlived_ns[stop] for stop in self.cut) - _HEARTBEAT_SLACK_NS
        sudden = [stop for stop in self.silent if stop.idle_ns < _HEARTBEAT_SLACK_NS and not stop.stuck]
        if outlived := [stop for stop in sudden if self._outlived_ns[stop] < lived_on]:
            return self._behind(outlived)
        if self.exited or not self.crashed or any(stop.stuck for stop in self.cut):
            return []
        return self._behind([stop for stop in self.silent if not stop.stuck and not stop.in_collective])

    def _died_inside(self) -> list[Stop]:
        """A kill that ends all ranks at once, in the course of their usual work, came from outside."""
        alone = len(self.stops) == 1
        inside = [s for s in self.silent if s.state in ("in", "compiling") and (alone or not s.in_collective)]
        if len(inside) == len(self.stops) and len(by_place(inside)) > 1:
            return []
        return [stop for stop in inside if alone or self.exited or self._left_behind(stop)]

    def _left_behind(self, stop: Stop) -> bool:
        """Whether another rank lived on for longer than this one's graph has ever taken, if it ever returned."""
        if stop.compile or stop.graph is None:
            return True
        executions = stop.rank.executions
        runs = executions.duration_ns[executions.graph_index == executions.graphs.index(stop.graph)]
        returned = runs[runs >= 0]
        # The first call loads kernels, and so says nothing of the later ones.
        longest = returned[1:].max(initial=0) if len(returned) > 1 else returned.max(initial=-1)
        ahead = [other for other in self.cut if self._progress.get(other, 1) > self._progress.get(stop, 0)]
        due = self._outlived_ns[stop] + longest
        return bool(longest < 0 or any(self._outlived_ns[other] > due for other in ahead))

    def _hangs(self) -> bool:
        waiting = any(stop.in_collective and not stop.error for stop in self.cut)
        if waiting and self.parting and _reorders_collectives(self.parting) and not self.parting.rejoined:
            return True
        # A rank that is still at work, such as rank 0 in an evaluation, keeps the others waiting by right.
        busy = any(not s.stuck and self._outlived_ns[s] - s.idle_ns > s.patience_ns for s in self.cut)
        compiling = any(stop.state == "compiling" and not stop.stuck for stop in self.running)
        return any(stop.stuck for stop in self.cut) and bool(self.parting or not (busy or compiling))

    def _suspects(self) -> list[Stop]:
        if self.parting:
            return self._numbered(self.parting.blamed_ranks)
        if early := self.left_early():
            return early
        suspects = self._behind([stop for stop in self.cut if not stop.in_collective] or self.cut)
        if len(suspects) < len(self.stops) or (len(self.stops) == 1 and not self.analysis.trace.missing_ranks):
            return suspects
        return self._numbered(odd_ones_out([[stop.rank.number for stop in group] for group in by_place(self.stops)]))

    def _numbered(self, numbers: list[int]) -> list[Stop]:
        wanted = set(numbers)
        return [stop for stop in self.stops if stop.rank.number in wanted]


def _reached_ns(execution: Execution) -> int:
    """Ranks enter a collective one by one, but leave it together."""
    together = execution.graph.collectives and execution.outcome == "returned"
    return (execution.start_ns or 0) + ((execution.duration_ns or 0) if together else 0)


def _reorders_collectives(parting: Parting) -> bool:
    theirs, ours = ([calls for g in side.graphs() if (calls := calls_by_group([g]))] for side in parting.sides[:2])
    return theirs != ours
