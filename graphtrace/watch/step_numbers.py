"""The numbers of steps, in a trace that lacks the middle of the run."""

import numpy as np
from numpy.typing import NDArray

from graphtrace import schema
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.collectives.rank_calls import whole_since
from graphtrace.analyze.steps.table import Steps
from graphtrace.model import Rank, Trace
from graphtrace.read.live.window import FIRST_ENTRIES

_COUNTING_STEPS = (schema.STEP_SERIES, schema.OPTIMIZER_SERIES, schema.SCALER_SERIES)


class ShortenedGap:
    """The analysis has a row for every step, lost ones too. So it is told of fewer, or it would slow down for ever."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._rows = {rank: _later_rows_that_count(rank) for rank in trace.ranks.values()}
        firsts = [int(rank.timeline.number[rows].min()) for rank, rows in self._rows.items() if len(rows)]
        # A step has at least one entry, so the first ones are then still told from the latest by their numbers.
        self.steps = max(min(firsts, default=0) - 2 * FIRST_ENTRIES, 0)
        self._renumber(-self.steps)

    def true_step(self, step: int | None) -> int | None:
        return step + self.steps if step is not None and step > FIRST_ENTRIES else step

    def undo(self) -> None:
        self._renumber(self.steps)
        self.steps = 0

    def _renumber(self, by: int) -> None:
        for rank, rows in self._rows.items() if by else ():
            if len(rows):
                rank.timeline.number[rows] += by
            for series, count in rank.counts.items():
                if series.startswith(_COUNTING_STEPS) and count > FIRST_ENTRIES:
                    rank.counts[series] += by


def _later_rows_that_count(rank: Rank) -> NDArray[np.intp]:
    timeline = rank.timeline
    counts_steps = np.array([(site.series or "").startswith(_COUNTING_STEPS) for site in timeline.sites], bool)
    return np.flatnonzero(counts_steps[timeline.site_index] & (timeline.number > FIRST_ENTRIES))


class StepCounter:
    """For steps that no count numbers past a gap, as a loader's. Each window is tied to the one before by a time."""

    def __init__(self) -> None:
        self._last_whole: tuple[int, int] | None = None  # a step, and when it ended

    def note(self, steps: Steps, first: int = 0) -> None:
        if len(steps) > 2 and steps.timed:
            self._last_whole = first + len(steps) - 3, int(steps.end_ns[-3])

    def latest_steps(self, rank: Rank) -> tuple[Steps, int | None]:
        """Those after the gap, and the number of the first if it is known."""
        recent = rank.timeline[whole_since(rank) or 0 :]
        alone = Rank(rank.number, rank.compiles, rank.graphs, timeline=recent, order_source=rank.order_source)
        alone.processes, alone.probes = rank.processes, rank.probes
        steps = Analysis(Trace({rank.number: alone})).steps[rank.number]
        if self._last_whole is None or not len(same := np.flatnonzero(steps.end_ns == self._last_whole[1])):
            return steps, None
        first = self._last_whole[0] - int(same[0])
        self.note(steps, first)
        return steps, first
