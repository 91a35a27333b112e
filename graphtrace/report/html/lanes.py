"""What the timeline draws for each rank: the exact order always, and as many times as the budget allows."""

from collections.abc import Iterator

import numpy as np

from graphtrace import _text
from graphtrace.model import Executions, Rank
from graphtrace.report.html.blobs import Blobs
from graphtrace.report.html.budgets import allowances, kept_stretches, tick_of
from graphtrace.report.html.clocks import Clocks
from graphtrace.report.html.graph_table import GraphTable
from graphtrace.report.html.lane_device import device_times, profiled_stretch
from graphtrace.report.html.lane_events import LaneEvents
from graphtrace.report.html.lane_steps import LaneSteps
from graphtrace.report.html.order_columns import OrderColumns
from graphtrace.report.html.payload.lane import CallTimesData, LaneData, MarkData, Stretch
from graphtrace.report.html.payload.timeline import TimelineData
from graphtrace.report.html.scope import Scope, Window
from graphtrace.report.html.stalls import last_standing, stalls_data
from graphtrace.report.html.step_data import usual_step_data

TIMES_BUDGET = 2_500_000  # executions with times of their own
_MOST_MARKS_WITHOUT_TIMES = 1000


class Lanes:
    def __init__(self, scope: Scope, blobs: Blobs, code: bool) -> None:
        self._scope, self._blobs, self._code = scope, blobs, code
        timed = {n: len(scope.window(rank).indexes) for n, rank in scope.ranks.items() if rank.executions.timed}
        self._allowance = allowances(scope, timed, TIMES_BUDGET)
        self._clocks = Clocks(scope)
        self._columns = OrderColumns(scope.analysis)
        self._steps = LaneSteps(scope, blobs, self._columns)
        self._events = LaneEvents(scope, blobs, self._clocks, code)
        self.notes = [*self._notes(), *self._events.notes, *self._clocks.notes]

    def shared(self, table: GraphTable) -> TimelineData:
        return {
            "hasEvents": any(self._events.counts.values()),
            "hasSpans": bool(self._events.kinds - {"loader", "optimizer", "gc", "collective"}),
            "profiled": profiled_stretch(self._scope, self._clocks),
            "callTables": self._events.call_tables(),
            "usualStep": usual_step_data(self._scope, table),
        }

    def lane(self, rank: Rank) -> LaneData:
        window, executions = self._scope.window(rank), self._scope.executions(rank)
        origin, offset = self._clocks.origins[rank.number], window.indexes.start
        timed = executions.timed
        kept = self._kept(rank, window) if timed else []
        tick = tick_of(executions.duration_ns)
        held = range(offset, window.indexes.stop + 1)
        order, graph_of = self._order(executions)
        silent_until = self._silent_until(rank)
        shifts = [np.diff(column, prepend=0) for column in self._columns.shifts(rank.number)]
        return {
            "offset": offset,
            "order": order,
            "shifts": self._blobs.add_columns(*shifts) if len(shifts[0]) else None,
            "graphOf": graph_of,
            "tick": tick,
            "kept": [Stretch(first=first, end=end) for first, end in kept],
            "times": self._times(executions, kept, origin, tick) if timed else None,
            "device": device_times(executions, origin, self._blobs),
            "steps": self._steps.of(rank, origin, tick, silent_until),
            "events": self._events.of(rank),
            "stalls": stalls_data(self._scope, rank, self._blobs, origin, self._code),
            "spans": [
                {"name": span.name, "start": span.start_ns - origin, "duration": span.duration_ns, "compile": position}
                for position, compile in enumerate(rank.compiles)
                for span in compile.spans
            ],
            "marks": self._marks(rank, held, kept, origin),
            "gaps": [gap.index - offset for gap in rank.gaps if gap.index in held],
            "lastSeen": rank.last_seen_ns and rank.last_seen_ns - origin,
            "silentUntil": silent_until,
            "ended": rank.ended,
        }

    def _silent_until(self, rank: Rank) -> int | None:
        """A rank that died or froze shows no life while the others wait. One that is only stuck does, to the end."""
        errors = (finding for finding in self._scope.findings if finding.severity == "error")
        is_blamed = any(each.spot and each.spot.at_end and rank.number in each.ranks for each in errors)
        standing = last_standing(self._scope, rank)
        if not is_blamed or rank.ended is not False or standing is None:
            return None
        silence = self._clocks.end - (standing.until_ns - self._clocks.origins[rank.number])
        return self._clocks.end if silence > standing.still_ns else None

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
        spots = (index - window.indexes.start for index in self._spots(rank))
        return kept_stretches(count, self._allowance[rank.number], spots)

    def _spots(self, rank: Rank) -> Iterator[int]:
        firsts = self._scope.analysis.steps[rank.number].first
        for finding in self._scope.findings:
            if finding.spot and finding.spot.rank == rank.number and finding.spot.index is not None:
                yield finding.spot.index
            elif finding.step is not None and finding.step < len(firsts):
                yield int(firsts[finding.step])
            elif finding.index is not None:
                yield finding.index

    def _notes(self) -> Iterator[str]:
        stride = self._steps.stride
        if self._allowance:
            per = "step" if stride == 1 else f"{stride} steps"
            yield (
                f"A report holds the times of at most {TIMES_BUDGET:,} executions, so on "
                f"{_text.ranks(self._allowance)} they are summarised per {per}, except round findings and at the "
                "start and the end. The order is exact. --ranks and --steps A:B give any part in full."
            )
        elif stride > 1:
            yield f"Step times are shown for {stride} steps at a time. --steps A:B gives single steps."
