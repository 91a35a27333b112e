"""The verdict on a job that did not end well: hung, dead, crashed, killed while healthy, or still running."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from graphtrace._text import duration, ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.divergence import what_happened
from graphtrace.analyze.finding import Finding, Spot, odd_ones_out
from graphtrace.analyze.identity import role
from graphtrace.analyze.partings import Parting
from graphtrace.analyze.stops import Stop, communication_error, find_stops, is_running
from graphtrace.analyze.streams import calls_by_group
from graphtrace.analyze.words import at_step, functions_of, graph_phrase, listing, sentence

_HEARTBEAT_SLACK_NS = 3 * 10**9
_FIXES = {
    "parted": "Make the branch that leads there the same on all ranks, for instance by broadcasting its condition.",
    "absent": "Look at what that rank does there, for instance with `py-spy dump`; the others only wait for it.",
    "unknown": "The cause is outside the recorded graphs: look at eager collectives, data loading and the network.",
    "died": "Look for the signal in the launcher's output: SIGKILL often means out of memory, SIGSEGV a faulty kernel.",
    "crashed": "The traceback is in that rank's stderr.",
}


def find_ending(analysis: Analysis, fatal: Collection[Parting]) -> Iterator[Finding]:
    """At most one finding. `fatal` are the partings after which collectives cannot match."""
    if all(
        rank.ended is None or (rank.ended and not rank.processes[0].error) for rank in analysis.trace.ranks.values()
    ):
        return
    yield _Ending(analysis, find_stops(analysis), fatal).verdict()


@dataclass
class _Ending:
    analysis: Analysis
    stops: list[Stop]
    fatal: Collection[Parting]

    def __post_init__(self) -> None:
        self.cut = [stop for stop in self.stops if stop.state != "exited"]
        self.running = {stop for stop in self.cut if is_running(stop.rank)}
        self.silent = [stop for stop in self.cut if not stop.error and stop not in self.running]
        self.progress, self.outlived_ns = self._compare()

    def verdict(self) -> Finding:
        parting = self._decisive_parting()
        if crashed := self._crashed_first():
            return self._crash(crashed)
        if (dead := self._died_first()) and not parting:
            return self._death(dead)
        if self._hangs(parting):
            return self._hang(parting)
        if crashed := [stop for stop in self.cut if stop.error and stop.error != "KeyboardInterrupt"]:
            return self._crash(crashed)
        inside = [stop for stop in self.silent if stop.state in ("in", "compiling") and not stop.in_collective]
        if inside or (len(self.stops) == 1 and self.silent and self.silent[0].state == "in"):
            return self._death(inside or self.silent)
        return self._unfinished()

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
                        outlived[stop] = (stop.rank.last_seen_ns or 0) - int(stop.rank.executions.start_ns[shared[-1]])
        return (progress if len(self.analysis.families) == 1 else {}), outlived

    def _behind(self, stops: list[Stop]) -> list[Stop]:
        """Those that got the least far; all of them if that is unknown."""
        least = min((self.progress.get(stop, 0) for stop in stops), default=0)
        return [stop for stop in stops if self.progress.get(stop, 0) == least]

    def _decisive_parting(self) -> Parting | None:
        """One that breaks the collectives, or that the ranks never came back from."""
        last_step = max((stop.step or 0 for stop in self.cut), default=0)
        partings = [parting for parting in self.analysis.partings if not parting.throughout or parting in self.fatal]
        recent = [p for p in partings if (p.step or 0) >= last_step - 1 and _reorders_collectives(p)]
        final = [p for p in partings if not p.rejoined and p.sides[0].text and p.odd.text]
        return next(iter([p for p in partings if p in self.fatal] + recent + final), None)

    def _crashed_first(self) -> list[Stop]:
        """A rank that loses its peer raises too: in a collective, or with a RuntimeError from eager code."""
        crashed = [s for s in self.cut if s.error and s.error != "KeyboardInterrupt" and not s.stuck]
        own = [stop for stop in crashed if not stop.in_collective and not communication_error(stop.error)]
        certain = [stop for stop in own if stop.raised or stop.error != "RuntimeError"]
        least = self._behind(self.cut)
        return certain or [
            s for s in own if s in least and s.idle_ns < s.patience_ns and not set(least) & set(self.silent)
        ]

    def _died_first(self) -> list[Stop]:
        """Ranks that vanished while others lived on, or whose loss made others raise."""
        longest = max(self.outlived_ns[stop] for stop in self.cut)
        outlived = [s for s in self.silent if self.outlived_ns[s] + _HEARTBEAT_SLACK_NS + s.idle_ns // 3 < longest]
        if outlived:
            return self._behind(outlived)
        if any(stop.state == "exited" for stop in self.stops) or any(stop.stuck for stop in self.cut):
            return []
        lost_peer = any(stop.error and stop.error != "KeyboardInterrupt" for stop in self.cut)
        return self._behind([stop for stop in self.silent if not stop.in_collective]) if lost_peer else []

    def _hangs(self, parting: Parting | None) -> bool:
        waiting = [stop for stop in self.cut if stop.in_collective and not stop.error]
        if parting and _reorders_collectives(parting) and not parting.rejoined and waiting:
            return True
        # A rank that is still at work, such as rank 0 in an evaluation, keeps the others waiting by right.
        busy = [s for s in self.cut if not s.stuck and self.outlived_ns[s] - s.idle_ns > s.patience_ns]
        compiling = [stop for stop in self.running if stop.state == "compiling" and not stop.stuck]
        timed_out = any(s.error and s.idle_ns >= s.patience_ns for s in self.cut) and any(self.silent)
        return (timed_out or any(stop.stuck for stop in self.cut)) and bool(parting or not (busy or compiling))

    def _suspects(self, parting: Parting | None) -> list[Stop]:
        if parting:
            return [stop for stop in self.stops if stop.rank.number in parting.blamed_ranks]
        waiting = [stop for stop in self.cut if stop.in_collective]
        exited = [stop for stop in self.stops if stop.state == "exited"]
        ahead = max(self.progress.get(stop, 0) for stop in self.cut)
        if early := [stop for stop in exited if waiting or self.progress.get(stop, ahead) < ahead]:
            return early
        suspects = self._behind([stop for stop in self.cut if not stop.in_collective] or self.cut)
        if len(suspects) < len(self.stops) or (len(self.stops) == 1 and not self.analysis.trace.missing_ranks):
            return suspects
        places = _by_place(self.stops)
        odd = odd_ones_out([[stop.rank.number for stop in group] for group in places])
        return [stop for stop in self.stops if stop.rank.number in odd]

    def _hang(self, parting: Parting | None) -> Finding:
        suspects = self._suspects(parting)
        others = [stop for stop in self.cut if stop not in set(suspects)] if suspects else self.cut
        longest = max(self.cut, key=lambda stop: stop.idle_ns)
        lasting = f"no progress for {duration(longest.idle_ns)}{' so far' if self.running else ''}"
        step = (suspects or others)[0].step
        if suspects and suspects[0].state == "exited" and others:
            step = others[0].step
        waits = _places(others, "wait", step)
        if not suspects:
            missing = self.analysis.trace.missing_ranks
            clue = f", and the log of {ranks(missing)} is missing" if missing else ""
            return self._finding(
                "hang", "error", f"the job hangs{at_step(step)}: {waits}{clue}; {lasting}", [], step, "unknown"
            )
        text = listing([_deed(group) for group in _by_place(suspects)], most=3)
        text = f"{at_step(step)}, {text}" if step is not None else text
        cause = ""
        if parting and (parting.step != step or suspects[0].index != parting.odd.start):
            cause = f", because{at_step(parting.step)} {what_happened(parting)}"
        text += f"{f', while {waits}' if others else ''}{cause}"
        return self._finding("hang", "error", f"{text}; {lasting}", suspects, step, "parted" if parting else "absent")

    def _death(self, dead: list[Stop]) -> Finding:
        first = dead[0]
        kind = {"in": "died-in-graph", "compiling": "died-in-compile"}.get(first.state, "died")
        text = f"{_places(dead, 'died', first.step)}{at_step(first.step)}{self._rest(dead)}"
        return self._finding(kind, "error", text, dead, first.step, "died")

    def _crash(self, crashed: list[Stop]) -> Finding:
        first = crashed[0]
        exited = [stop for stop in self.stops if stop.state == "exited"]
        errors = listing(sorted({stop.error or "" for stop in crashed}), "or")
        text = f"{_places(crashed, f'raised {errors}', first.step)}{at_step(first.step)}{self._rest(crashed)}"
        text += f"; {ranks(stop.rank.number for stop in exited)} exited normally" if exited else ""
        finding = self._finding("raised" if first.raised else "crashed", "error", text, crashed, first.step, "crashed")
        if exited and first.in_collective:
            finding.ranks[:] = [stop.rank.number for stop in exited]
        return finding

    def _rest(self, blamed: list[Stop]) -> str:
        others = sorted(set(self.cut) - set(blamed), key=lambda stop: stop.rank.number)
        return f"; {_places(others, 'stopped', blamed[0].step)}" if others else ""

    def _unfinished(self) -> Finding:
        step = self.cut[0].step
        if self.running:
            places = _places(self.cut, "last seen", step)
            text = f"the job is still running{at_step(step)}, with no sign of a hang: {places}"
            return self._finding("running", "info", text, [], step, None)
        how = "interrupted" if any(stop.error for stop in self.cut) else "killed"
        text = f"the job was {how}{at_step(step)} while it was making progress: {_places(self.cut, 'stopped', step)}"
        return self._finding("killed", "warning", text, [], step, None)

    def _finding(
        self, kind: str, severity: str, text: str, blamed: list[Stop], step: int | None, fix: str | None
    ) -> Finding:
        first = (blamed or self.cut)[0]
        ordered = [*blamed, *self.cut]
        functions = functions_of(filter(None, (stop.compile or stop.graph for stop in ordered)))
        position = None if first.compile is None else first.rank.compiles.index(first.compile)
        spot = Spot(
            first.rank.number, first.index, first.graph.name if first.graph and not first.compile else None, position
        )
        details = [_detail(group) for group in _by_place(self.stops)[:32]]
        numbers = sorted(stop.rank.number for stop in blamed)
        return Finding(
            kind, severity, sentence(text), numbers, step, first.index, functions, details, fix and _FIXES[fix], spot
        )


def _reorders_collectives(parting: Parting) -> bool:
    theirs, ours = ([calls for g in side.graphs() if (calls := calls_by_group([g]))] for side in parting.sides[:2])
    return theirs != ours


def _by_place(stops: list[Stop]) -> list[list[Stop]]:
    groups = defaultdict(list)
    for stop in stops:
        groups[
            stop.state, stop.step, stop.compile.function if stop.compile else stop.graph and role(stop.graph)
        ].append(stop)
    return sorted(groups.values(), key=len, reverse=True)


def _places(stops: list[Stop], verb: str, step: int | None) -> str:
    parts = []
    for group in _by_place(stops):
        first = group[0]
        said = "waits" if verb == "wait" and len(group) == 1 else verb
        own_step = "" if first.step in (step, None) else f" of step {first.step}"
        parts.append(f"{ranks(stop.rank.number for stop in group)} {said} {first.where}{own_step}")
    return listing(parts, most=3)


def _deed(group: list[Stop]) -> str:
    first, who = group[0], ranks(stop.rank.number for stop in group)
    if first.state == "in" and first.graph:
        return f"{who} entered {graph_phrase(first.graph)} and never returned"
    return f"{who} {'exited' if first.state == 'exited' else 'stopped'} {first.where}"


def _detail(group: list[Stop]) -> str:
    first, who = group[0], ranks(stop.rank.number for stop in group)
    if first.state == "exited":
        return f"{who}: exited normally {first.where}{at_step(first.step)}"
    error = f", then {first.error}" if first.error else ""
    return f"{who}: {first.where}{at_step(first.step)} for {duration(max(stop.idle_ns for stop in group))}{error}"
