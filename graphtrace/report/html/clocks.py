"""One time axis for all ranks, which starts with the run."""

from graphtrace import _text
from graphtrace._cores import map_on_cores
from graphtrace.analyze.evidence.last_state.clocks import clock_offsets
from graphtrace.analyze.ranks.clocks import clock_shift_ns
from graphtrace.analyze.steps.waiting import tells_only_launches
from graphtrace.model import Rank
from graphtrace.report.html.scope import Scope


class Clocks:
    def __init__(self, scope: Scope) -> None:
        ranks = scope.trace.ranks
        found = map_on_cores(lambda rank: _shift(scope, rank, scope.by_priority[0]), list(ranks.values()))
        shifts = dict(zip(ranks, found, strict=True))
        starts = (rank.start_ns - shifts[number] for number, rank in ranks.items() if rank.start_ns is not None)
        start = min(starts, default=0)
        self.origins = {number: start + shift for number, shift in shifts.items()}  # each on that rank's clock
        self.end = max((rank.last_seen_ns or 0) - self.origins[number] for number, rank in ranks.items())
        self._moved = {number: shifts[number] for number in scope.ranks if shifts[number]}

    @property
    def notes(self) -> list[str]:
        if not self._moved:
            return []
        most, moved = _text.duration(max(map(abs, self._moved.values()))), _text.ranks(self._moved)
        return [f"Clocks seem to differ by up to {most}, so the times of {moved} were moved to line up."]


def _shift(scope: Scope, rank: Rank, reference: Rank) -> int:
    """Collectives that ranks left together tell it best, and the findings go by them. Else the steps must do."""
    offsets = clock_offsets(scope.analysis)
    (base, ahead), (their_base, theirs) = offsets[rank.number], offsets[reference.number]
    if base == their_base and ahead != theirs and not tells_only_launches(rank):
        return ahead - theirs
    return clock_shift_ns(rank, reference, scope.analysis.steps)
