"""What the timeline draws for each rank: the exact order always, and as many times as the budget allows."""

import numpy as np

from graphtrace import _text
from graphtrace.analyze.ranks.clocks import clock_shift_ns
from graphtrace.analyze.steps.table import Steps
from graphtrace.model import Executions, Rank
from graphtrace.report.html.blobs import Blobs
from graphtrace.report.html.payload.lane import CallTimesData, LaneData, LaneStepsData, MarkData, StepTimesData, Stretch
from graphtrace.report.html.scope import Scope, Window
from graphtrace.report.html.step_data import has_step_times

TIMES_BUDGET = 2_500_000  # executions with times of their own
STEP_ROWS_BUDGET = 3_000_000
MOST_STEP_ROWS_A_RANK = 100_000
_MOST_SPOTS = 20
_MOST_MARKS_WITHOUT_TIMES = 1000


class Lanes:
    def __init__(self, scope: Scope, blobs: Blobs) -> None:
        self._scope = scope
        self._blobs = blobs
        windows = {number: scope.window(rank) for number, rank in scope.ranks.items()}
        self._allowance = _allowances(scope, {number: len(window.indexes) for number, window in windows.items()})
        steps = [len(window.steps) for window in windows.values()]
        self._stride = max(1, -(-sum(steps) // STEP_ROWS_BUDGET), -(-max(steps, default=0) // MOST_STEP_ROWS_A_RANK))
        self._shifts = {
            number: clock_shift_ns(rank, scope.by_priority[0], scope.analysis.steps)
            for number, rank in scope.ranks.items()
        }
        self.notes = self._notes()

    def lane(self, rank: Rank) -> LaneData:
        window, executions = self._scope.window(rank), self._scope.executions(rank)
        origin, offset = self._scope.origin_ns + self._shifts[rank.number], window.indexes.start
        timed = executions.timed
        kept = self._kept(rank, window) if timed else []
        tick = _tick(executions)
        held = range(offset, window.indexes.stop + 1)
        order, graph_of = self._order(executions)
        return {
            "offset": offset,
            "order": order,
            "graphOf": graph_of,
            "tick": tick,
            "kept": [Stretch(first=first, end=end) for first, end in kept],
            "times": self._times(executions, kept, origin, tick) if timed else None,
            "steps": self._steps(rank, window, origin, tick),
            "spans": [
                {"name": span.name, "start": span.start_ns - origin, "duration": span.duration_ns, "compile": position}
                for position, compile in enumerate(rank.compiles)
                for span in compile.spans
            ],
            "marks": self._marks(rank, held, kept, origin),
            "gaps": [gap.index - offset for gap in rank.gaps if gap.index in held],
            "lastSeen": rank.last_seen_ns and rank.last_seen_ns - origin,
            "ended": rank.ended,
        }

    def _order(self, executions: Executions) -> tuple[str, list[int]]:
        """Graphs are renumbered in order of their first call, so that ranks that agree give one and the same blob."""
        count = len(executions)
        first_call = np.full(len(executions.graphs), count)
        first_call[executions.graph_index[::-1]] = np.arange(count)[::-1]
        graph_of = np.argsort(first_call, kind="stable")
        order = np.argsort(graph_of)[executions.graph_index]
        return self._blobs.add_columns(order, executions.outcome_index), graph_of.tolist()

    def _times(self, executions: Executions, kept: list[list[int]], origin: int, tick: int) -> CallTimesData:
        starts, durations, threads = (
            np.concatenate([column[first:end] for first, end in kept])
            for column in (executions.start_ns, executions.duration_ns, executions.thread)
        )
        lengths = np.where(durations < 0, -1, (durations + tick // 2) // tick)
        start = int(starts[0]) - origin
        # The pause before a call varies less than its start does.
        pauses = np.diff((starts - starts[0]) // tick, prepend=0) - np.append(0, lengths[:-1])
        columns = self._blobs.add_columns(pauses, lengths, np.diff(threads, prepend=0))
        return {"columns": columns, "start": start}

    def _steps(self, rank: Rank, window: Window, origin: int, tick: int) -> LaneStepsData | None:
        if not window.steps:
            return None
        steps, held = self._scope.analysis.steps[rank.number], slice(window.steps.start, window.steps.stop)
        bounds = np.append(steps.first[held], steps.end[held][-1]) - window.indexes.start
        return {
            "first": window.steps.start,
            "bounds": self._blobs.add_columns(np.diff(bounds, prepend=0)),
            "numbers": self._step_numbers(rank, window),
            "times": self._step_times(steps, held, origin, tick) if has_step_times(rank, steps) else None,
        }

    def _step_numbers(self, rank: Rank, window: Window) -> str:
        column = self._scope.analysis.step_column(rank.number)[window.indexes.start : window.indexes.stop]
        changes = np.flatnonzero(np.append(True, column[1:] != column[:-1])[: len(column)])
        return self._blobs.add_columns(np.diff(changes, prepend=0), np.diff(column[changes], prepend=0))

    def _step_times(self, steps: Steps, held: slice, origin: int, tick: int) -> StepTimesData:
        rows = np.arange(0, held.stop - held.start, self._stride)
        graphs, between, compiling = (
            np.add.reduceat(column[held], rows) // tick
            for column in (steps.graph_ns, steps.between_ns, steps.compile_ns)
        )
        starts = steps.start_ns[held][rows]
        slack = np.diff((starts - starts[0]) // tick, prepend=0) - np.append(0, (graphs + between + compiling)[:-1])
        columns = self._blobs.add_columns(slack, graphs, between, compiling)
        return {"columns": columns, "start": int(starts[0]) - origin, "stride": self._stride}

    def _marks(self, rank: Rank, held: range, kept: list[list[int]], origin: int) -> list[MarkData]:
        marks = [mark for mark in rank.marks if mark.index in held]
        if rank.number in self._allowance and len(marks) > _MOST_MARKS_WITHOUT_TIMES:
            marks = [mark for mark in marks if any(first <= mark.index - held.start <= end for first, end in kept)]
        return [
            {"label": mark.label, "time": mark.time_ns - origin, "index": mark.index - held.start} for mark in marks
        ]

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
