"""What the timeline draws for each rank: the exact order always, and as many times as the budget allows."""

from typing import Any

import numpy as np

from graphtrace import _text
from graphtrace.model import Executions, Rank
from graphtrace.report.html.blobs import Blobs
from graphtrace.report.html.scope import Scope, Window
from graphtrace.report.html.step_data import has_step_times

TIMES_BUDGET = 2_500_000  # executions with times of their own
STEP_ROWS_BUDGET = 3_000_000
MOST_STEP_ROWS_A_RANK = 100_000
_MOST_SPOTS = 20
_MOST_MARKS_WITHOUT_TIMES = 1000
_LEAST_CLOCK_SHIFT_NS = 1e9


class Lanes:
    def __init__(self, scope: Scope, blobs: Blobs) -> None:
        self._scope = scope
        self._blobs = blobs
        windows = {number: scope.window(rank) for number, rank in scope.ranks.items()}
        self._allowance = _allowances(scope, {number: len(window.indexes) for number, window in windows.items()})
        steps = [len(window.steps) for window in windows.values()]
        self._stride = max(1, -(-sum(steps) // STEP_ROWS_BUDGET), -(-max(steps, default=0) // MOST_STEP_ROWS_A_RANK))
        self._shifts = {number: _clock_shift(scope, rank) for number, rank in scope.ranks.items()}
        self.notes = self._notes()

    def lane(self, rank: Rank) -> dict[str, Any]:
        """Times are nanoseconds from the start of the run; indexes count from `offset`."""
        window, executions = self._scope.window(rank), self._scope.executions(rank)
        origin, offset = self._scope.origin_ns + self._shifts[rank.number], window.indexes.start
        timed = executions.timed
        kept = self._kept(rank, window) if timed else []
        tick = _tick(executions)
        held = range(offset, window.indexes.stop + 1)
        return {
            "offset": offset,
            **self._order(executions),
            "tick": tick,
            "kept": kept,
            **(self._times(executions, kept, origin, tick) if timed else {}),
            "steps": self._steps(rank, window, origin, tick),
            "spans": [
                [span.name, span.start_ns - origin, span.duration_ns, position]
                for position, compile in enumerate(rank.compiles)
                for span in compile.spans
            ],
            "marks": self._marks(rank, held, kept, origin),
            "gaps": [[gap.index - offset, gap.count] for gap in rank.gaps if gap.index in held],
            "lastSeen": rank.last_seen_ns and rank.last_seen_ns - origin,
            "ended": rank.ended,
        }

    def _order(self, executions: Executions) -> dict[str, Any]:
        """Graphs are renumbered in order of their first call, so that ranks that agree give one and the same blob."""
        count = len(executions)
        first_call = np.full(len(executions.graphs), count)
        first_call[executions.graph_index[::-1]] = np.arange(count)[::-1]
        graph_of = np.argsort(first_call, kind="stable")
        order = np.argsort(graph_of)[executions.graph_index]
        return {"order": self._blobs.add_columns(order, executions.outcome_index), "graphOf": graph_of.tolist()}

    def _times(self, executions: Executions, kept: list[list[int]], origin: int, tick: int) -> dict[str, Any]:
        starts, durations, threads = (
            np.concatenate([column[first:end] for first, end in kept])
            for column in (executions.start_ns, executions.duration_ns, executions.thread)
        )
        lengths = np.where(durations < 0, -1, (durations + tick // 2) // tick)
        start = int(starts[0]) - origin
        # The pause before a call varies less than its start does.
        pauses = np.diff((starts - starts[0]) // tick, prepend=0) - np.append(0, lengths[:-1])
        columns = self._blobs.add_columns(pauses, lengths, np.diff(threads, prepend=0))
        return {"times": columns, "start": start}

    def _steps(self, rank: Rank, window: Window, origin: int, tick: int) -> dict[str, Any] | None:
        if not window.steps:
            return None
        steps, held = self._scope.analysis.steps[rank.number], slice(window.steps.start, window.steps.stop)
        bounds = np.append(steps.first[held], steps.end[held][-1]) - window.indexes.start
        result = {"first": window.steps.start, "bounds": self._blobs.add_columns(np.diff(bounds, prepend=0))}
        if not has_step_times(rank, steps):
            return result
        rows = np.arange(0, len(window.steps), self._stride)
        graphs, between, compiling = (
            np.add.reduceat(column[held], rows) // tick
            for column in (steps.graph_ns, steps.between_ns, steps.compile_ns)
        )
        starts = steps.start_ns[held][rows]
        slack = np.diff((starts - starts[0]) // tick, prepend=0) - np.append(0, (graphs + between + compiling)[:-1])
        times = self._blobs.add_columns(slack, graphs, between, compiling)
        return result | {"stride": self._stride, "start": int(starts[0]) - origin, "times": times}

    def _marks(self, rank: Rank, held: range, kept: list[list[int]], origin: int) -> list[Any]:
        marks = [mark for mark in rank.marks if mark.index in held]
        if rank.number in self._allowance and len(marks) > _MOST_MARKS_WITHOUT_TIMES:
            marks = [mark for mark in marks if any(first <= mark.index - held.start <= end for first, end in kept)]
        return [[mark.label, mark.time_ns - origin, mark.index - held.start] for mark in marks]

    def _kept(self, rank: Rank, window: Window) -> list[list[int]]:
        """The stretches of executions that keep their times."""
        count = len(window.indexes)
        if rank.number not in self._allowance:
            return [[0, count]]
        spots = [index - window.indexes.start for index in self._spots(rank) if index in window.indexes]
        reach = max(1, self._allowance[rank.number] // (2 * len(spots) + 2))
        kept = [[0, min(reach, count)]]
        for spot in [*sorted(spots), count]:
            if spot - reach > kept[-1][1]:
                kept.append([spot - reach, spot])
            kept[-1][1] = min(spot + reach, count)
        return kept

    def _spots(self, rank: Rank) -> set[int]:
        firsts = self._scope.analysis.steps[rank.number].first
        spots: set[int] = set()
        for finding in self._scope.findings:
            if finding.spot and finding.spot.rank == rank.number and finding.spot.index is not None:
                spots.add(finding.spot.index)
            elif finding.step is not None and finding.step < len(firsts):
                spots.add(int(firsts[finding.step]))
            elif finding.index is not None:
                spots.add(finding.index)
            if len(spots) == _MOST_SPOTS:
                break
        return spots

    def _notes(self) -> list[str]:
        notes = []
        if self._allowance:
            per = "step" if self._stride == 1 else f"{self._stride} steps"
            notes.append(
                f"A report holds the times of at most {TIMES_BUDGET:,} executions, so on "
                f"{_text.ranks(self._allowance)} they are summarised per {per}, except round findings and at the "
                "start and the end. The order is exact. --ranks and --steps A:B give any part in full."
            )
        elif self._stride > 1:
            notes.append(f"Step times are shown for {self._stride} steps at a time. --steps A:B gives single steps.")
        if shifted := {number: shift for number, shift in self._shifts.items() if shift}:
            most = _text.duration(max(map(abs, shifted.values())))
            moved = _text.ranks(shifted)
            notes.append(f"Clocks seem to differ by up to {most}, so the times of {moved} were moved to line up.")
        return notes


def _allowances(scope: Scope, counts: dict[int, int]) -> dict[int, int]:
    """How many executions keep their times, for the ranks on which not all do."""
    timed = {number: count for number, count in counts.items() if scope.ranks[number].executions.timed}
    if sum(timed.values()) <= TIMES_BUDGET:
        return {}
    left = TIMES_BUDGET
    for rank in scope.leading:
        if rank.number in timed and left - timed[rank.number] >= TIMES_BUDGET // 2:
            left -= timed.pop(rank.number)
    share = left // len(timed)
    return {number: share for number, count in timed.items() if count > share}


def _tick(executions: Executions) -> int:
    """The unit of stored times: three digits of a short call are enough."""
    sample = executions.duration_ns[:: len(executions) // 1000 + 1]
    sample = np.sort(sample[sample >= 0])
    short = int(sample[len(sample) // 10]) if len(sample) else 0
    return next((tick for tick in (1000, 100) if short >= 100 * tick), 10)


def _clock_shift(scope: Scope, rank: Rank) -> int:
    """How far this rank's clock is ahead of the first rank's, if so far that their lanes would not meet."""
    first = scope.by_priority[0]
    ours, theirs = scope.analysis.steps[rank.number], scope.analysis.steps[first.number]
    shared = min(len(ours), len(theirs))
    if rank is first or shared < 2 or not (ours.timed and theirs.timed):
        return 0
    shift = int(np.sort(ours.start_ns[1:shared] - theirs.start_ns[1:shared])[(shared - 1) // 2])
    if len({process.host for each in (rank, first) for process in each.processes[:1]}) > 1:
        return shift if abs(shift) > np.sort(theirs.duration_ns)[len(theirs) // 2] else 0
    # Hosts can share a name, as containers do. Then the start of the process must be off by as much.
    started_so = abs((rank.start_ns or 0) - (first.start_ns or 0) - shift) < abs(shift) / 2
    return shift if abs(shift) > _LEAST_CLOCK_SHIFT_NS and started_so else 0
