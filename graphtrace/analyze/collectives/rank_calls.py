"""One rank's recorded collectives, sorted into their series."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.ranks.gaps import lost_end
from graphtrace.ir.collectives import Collective
from graphtrace.model import Rank


@dataclass(frozen=True)
class Series:
    example: Collective  # tells the group, and of a send or receive the peer and the tag
    rows: NDArray[np.int32]  # of the calls whose number is known
    highest: int  # of those numbers, or -1


def records_collectives(rank: Rank) -> bool:
    return "collectives" in rank.probes


def series_of(rank: Rank) -> dict[str, Series]:
    timeline = rank.timeline
    examples = {site.series: site.collective for site in timeline.sites if site.series and site.collective}
    if not examples:
        return {}
    codes = {name: code for code, name in enumerate(examples)}
    code_of_row = np.array([codes.get(site.series or "", -1) for site in timeline.sites], np.int32)[timeline.site_index]
    rows = np.flatnonzero((code_of_row >= 0) & (timeline.number >= 0))
    rows = rows[np.argsort(code_of_row[rows], kind="stable")]
    parts = np.split(rows, np.searchsorted(code_of_row[rows], np.arange(1, len(codes))))
    return {
        name: Series(example, part.astype(np.int32), int(timeline.number[part].max(initial=-1)))
        for (name, example), part in zip(examples.items(), parts, strict=True)
    }


def whole_since(rank: Rank) -> int | None:
    """The row of its timeline from which no event is lost. None if the last ones are."""
    if not rank.gaps:
        return 0
    after_holes = np.flatnonzero(np.diff(rank.timeline.seq, prepend=-1) > 1)
    # A gap after the last execution can still be followed by other events.
    if lost_end(rank) and (len(rank.gaps) > len(after_holes) or len(rank.processes) > 1):
        return None
    return int(after_holes.max(initial=0))


def counts_are_exact(rank: Rank) -> bool:
    """Whether it entered no more collectives than `rank.counts` says."""
    if not records_collectives(rank) or (since := whole_since(rank)) is None:
        return False
    timeline = rank.timeline
    undescribed = timeline.rows_of("unknown")
    if not rank.gaps and not len(undescribed):
        return True
    # Past a loss, an event has a number only if the recorder has noted all counts since.
    return bool((timeline.number[max(since, undescribed.max(initial=0)) :] >= 0).any())
