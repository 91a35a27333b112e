"""Whether a collective is the one that a rank's earlier order of collectives leads one to expect."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from graphtrace.analyze.collectives.call import RecordedCall

_MOST_CALLS = 2000


class Precedent(NamedTuple):
    """The longest run of calls that ends with this one and has occurred before."""

    length: int
    distance: int  # back to that occurrence, in calls

    @property
    def exists(self) -> bool:
        """The call has followed the one before it at least once."""
        return self.length > 1

    @property
    def is_a_schedule(self) -> bool:
        """All since that occurrence is a repeat."""
        return self.exists and self.length >= self.distance


def precedent(call: RecordedCall) -> Precedent | None:
    """None if a gap may have taken it."""
    timeline = call.rank.timeline
    rows = timeline.rows_of("collective")
    codes: dict[Hashable, int] = {}
    # Not the shape, which can change with every batch.
    letters = [codes.setdefault((site.series, site.name, site.location), len(codes)) for site in timeline.sites]
    backwards = [
        letters[site] for site in timeline.site_index[rows[rows <= call.row][: -_MOST_CALLS - 1 : -1]].tolist()
    ]
    best = Precedent(0, 0)
    for distance in range(1, len(backwards)):
        if len(backwards) - distance <= best.length:
            break
        pairs = enumerate(zip(backwards, backwards[distance:], strict=False))
        length = next((length for length, (ours, theirs) in pairs if ours != theirs), len(backwards) - distance)
        best = Precedent(length, distance) if length > best.length else best
    return None if call.rank.gaps else best
