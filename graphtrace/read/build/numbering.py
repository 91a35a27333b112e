"""Numbers the events of each series, past gaps too: the recorder notes now and then how many there have been."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphtrace import schema
from graphtrace.model import Site
from graphtrace.read.runs.process_log import ProcessLog
from graphtrace.read.values import as_dict, as_int, parse_json
from graphtrace.schema.labels import COUNTS_LABEL

_MOST_EVENTS = 2**31 - 1


class Counts(NamedTuple):
    entries: int  # among the process's first so many
    by_series: dict[str, int]


def counts_of(log: ProcessLog, suffix: str) -> list[Counts]:
    """Oldest first."""
    bodies: list[Any] = [item.body for item in log.named(schema.COUNTS)]
    for _, journal in log.journals:
        try:
            bodies.append(parse_json(journal.labels.get(COUNTS_LABEL, "{}").encode()))
        except ValueError:
            continue
    found = []
    for body in map(as_dict, bodies):
        counts = {name + suffix: as_int(count) or 0 for name, count in as_dict(body.get("counts")).items()}
        if (entries := as_int(body.get("entries"))) and all(0 <= count <= _MOST_EVENTS for count in counts.values()):
            found.append(Counts(entries, counts))
    return sorted(found, key=lambda counts: counts.entries)


def number_events(
    seq: NDArray[np.int64], site_index: NDArray[np.int32], sites: Sequence[Site], counts: list[Counts]
) -> NDArray[np.int32] | None:
    """For one process's events in the order of `seq`. -1 where there is no series, or a gap leaves it unknown."""
    names = {name: place for place, name in enumerate(dict.fromkeys(site.series for site in sites if site.series))}
    if not names:
        return None
    series = np.array([names.get(site.series or "", -1) for site in sites], np.int32)[site_index]
    numbers = np.full(len(seq), -1, np.int32)
    # An event whose site is not described may be of any series, so it counts as lost.
    is_lost = np.array([site.kind == "unknown" for site in sites])[site_index]
    bounds = np.flatnonzero((np.diff(seq, prepend=-1) != 1) | is_lost).tolist()
    noted_at = [each.entries for each in counts]
    for first, stop in zip([0, *bounds], [*bounds, len(seq)], strict=True):
        first += first < stop and bool(is_lost[first])
        if first == stop:
            continue
        usable = np.searchsorted(noted_at, seq[first])
        if seq[first] == 0:
            anchor = Counts(0, {})
        elif usable < len(counts) and noted_at[usable] <= seq[stop - 1] + 1:
            anchor = counts[usable]
        else:
            continue
        own = series[first:stop]
        counted = own[: anchor.entries - seq[first]]
        before = np.array([anchor.by_series.get(name, 0) for name in names])
        before -= np.bincount(counted[counted >= 0], minlength=len(names))
        if (before >= 0).all():
            rows = np.flatnonzero(own >= 0)
            numbers[first + rows] = before[own[rows]] + _earlier_alike(own[rows])
    return numbers


def totals(sites: Sequence[Site], site_index: NDArray[np.int32], numbers: NDArray[np.int32]) -> dict[str, int]:
    """How many events each series is known to have had, by its highest number."""
    highest = np.full(len(sites), -1, np.int32)
    rows = np.flatnonzero(numbers >= 0)
    highest[site_index[rows]] = numbers[rows]
    found: dict[str, int] = {}
    for site, number in zip(sites, highest.tolist(), strict=True):
        if site.series and number >= 0:
            found[site.series] = max(found.get(site.series, 0), number + 1)
    return found


def _earlier_alike(values: NDArray[np.int32]) -> NDArray[np.intp]:
    order = np.argsort(values, kind="stable")
    sizes = np.bincount(values)
    earlier = np.empty(len(values), np.intp)
    earlier[order] = np.arange(len(values)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return earlier
