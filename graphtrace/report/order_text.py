"""The order of executions, or of all events, for the terminal."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphtrace import _text
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.wording import tensor_phrase
from graphtrace.ir.collectives import Collective
from graphtrace.masking import Secrets
from graphtrace.model import Event, Frame, Gap, Rank, Site, Timeline, Trace
from graphtrace.report.folding import folds
from graphtrace.report.terminal_table import table_lines
from graphtrace.schema import OUTCOMES

_MOST_LINES = 500
_SOURCE_NOTES = {
    "pytorch": "from PyTorch's own record, whose ids can be null or wrong after a cache hit",
    "single-records": "from PyTorch's first execution records",
    "profile": "from a profile, which covers only a part of the run",
}
_OUTCOME_NOTES = {"open": "never returned", "raised": "raised"}


class _Line(NamedTuple):
    row: int
    cells: tuple[str, ...]


@dataclass
class _Listing:
    """A rank's executions, or all its events."""

    rank: Rank
    rows: NDArray[np.intp]  # of its timeline
    site_cells: list[list[str]]  # masked
    noun: str

    @cached_property
    def events(self) -> Timeline:
        return self.rank.timeline.take(self.rows)

    @cached_property
    def symbols(self) -> NDArray[np.int64]:
        return self.events.site_index.astype(np.int64) * len(OUTCOMES) + self.events.outcome_index

    def likeness(self) -> Hashable:
        """Equal for listings that read alike, however their ranks number the sites."""
        used, site_of_row = np.unique(self.events.site_index, return_inverse=True)
        cells = [tuple(self.site_cells[site]) for site in used.tolist()]
        distinct = sorted(set(cells))
        order = np.array([bisect_left(distinct, each) for each in cells], np.int32)[site_of_row]
        columns = (column.tobytes() for column in (order, self.events.outcome_index, self.events.number))
        return *distinct, *columns, self.rank.order_source, *self.rank.gaps

    def folded(self, step_starts: NDArray[np.int64]) -> Iterator[_Line]:
        start = 0
        for gap in self.rank.gaps:
            end = self._row_after(gap, start)
            yield from self._lines(start, end, "", step_starts)
            missing = f"({'some' if gap.count is None else f'{gap.count:,}'} not recorded)"
            yield _Line(end, (str(gap.index), missing))
            start = end
        yield from self._lines(start, len(self.rows), "", step_starts)

    def _row_after(self, gap: Gap, earliest: int) -> int:
        """A gap lies between two executions. Among the other events there, it is where `seq` leaps over it."""
        borders = np.concatenate([[-1], self.events.rows_of("graph"), [len(self.rows)]])
        first, end = max(earliest, int(borders[gap.index])) + 1, int(borders[gap.index + 1])
        jumps = first + np.flatnonzero(np.diff(self.events.seq[first - 1 : end]) > (gap.count or np.inf))
        return int(jumps[0]) if len(jumps) else end

    def _lines(self, start: int, end: int, indent: str, step_starts: NDArray[np.int64]) -> Iterator[_Line]:
        for fold in folds(self.symbols, start, end, step_starts):
            event = self.events[fold.start]
            index = str(self._indexes[fold.start]) if event.graph else ""
            if fold.period > 1:
                yield _Line(fold.start, (index, f"{indent}{fold.count:,} times:"))
                yield from self._lines(fold.start, fold.start + fold.period, indent + "  ", step_starts)
                continue
            label, kind, graph_name, *rest = self.site_cells[self.events.site_index[fold.start]]
            repeats = f" × {fold.count:,}" if fold.count > 1 else ""
            which = graph_name if event.number is None else f"#{event.number}"
            yield _Line(fold.start, (index, indent + label + repeats, kind, which, *rest, _outcome_note(event)))

    @cached_property
    def _indexes(self) -> NDArray[np.intp]:
        return self.rank.timeline.executions_before(self.rows)


def order_lines(trace: Trace, secrets: Secrets, all_events: bool = False) -> Iterator[str]:
    """Ranks whose listings would read alike share one."""
    alike: dict[Hashable, tuple[_Listing, list[int]]] = {}
    for rank in trace.ranks.values():
        timeline = rank.timeline
        rows = np.arange(len(timeline)) if all_events else timeline.rows_of("graph")
        cells = secrets.mask_strings(list(map(_cells, timeline.sites)))
        listing = _Listing(rank, rows, cells, "event" if all_events else "execution")
        alike.setdefault(listing.likeness(), (listing, []))[1].append(rank.number)
    analysis = Analysis(trace)
    for position, (listing, numbers) in enumerate(alike.values()):
        if position:
            yield ""
        who = _text.ranks(numbers)
        if listing.rank.order_source is None and not len(listing.rows):
            yield from map(_text.printable, secrets.mask_strings(list(_compiles_only(listing.rank, who))))
        else:
            steps = analysis.step_of_rows(listing.rank.number, listing.rows)
            yield from _listing_lines(listing, who, np.flatnonzero(np.diff(steps, prepend=-1) > 0))


def _compiles_only(rank: Rank, who: str) -> Iterator[str]:
    yield f"{who}: no order was recorded. Install graphtrace where the job runs, and run it again with TORCH_TRACE."
    for compile in rank.compiles:
        place = Frame(compile.filename, compile.line) if compile.filename else ""
        yield f"  compile {compile.compile_id}  {compile.function or 'unknown'}  {compile.status}  {place}".rstrip()


def _listing_lines(listing: _Listing, who: str, step_starts: NDArray[np.int64]) -> Iterator[str]:
    note = _SOURCE_NOTES.get(listing.rank.order_source or "")
    yield f"{who}: {_text.count(len(listing.rows), listing.noun)}" + (f" ({note})" if note else "")
    lines = list(islice(listing.folded(step_starts), _MOST_LINES + 1))
    shown = lines[:_MOST_LINES]
    yield from (f"  {row}" for row in _table(shown))
    if len(lines) > len(shown):
        yield f"  ... and {len(listing.rows) - lines[-1].row:,} more {listing.noun}s; --json gives them all"


def _table(lines: list[_Line]) -> list[str]:
    """Without a header: the cells explain themselves."""
    columns = zip_longest(*(line.cells for line in lines), fillvalue="")
    numbered = {str(number): column for number, column in enumerate(columns)}
    return table_lines(numbered, left=list(numbered)[1:])[1:]


def _cells(site: Site) -> list[str]:
    place = str(site.location or "")
    if graph := site.graph:
        return [graph.label, graph.kind, graph.name, str(graph.compile_id or ""), place]
    return [site.name, site.kind, "", _collective_text(site.collective) if site.collective else "", place]


def _collective_text(collective: Collective) -> str:
    """Such as "f32[8, 8] sum, group 0"."""
    party = {"send": "to rank", "recv": "from rank"}.get(collective.op, "root")
    parts = (
        f"{tensor_phrase(collective.dtype, collective.shape)} {collective.reduce_op or ''}".strip(),
        "" if collective.root is None else f"{party} {collective.root}",
        f"tag {collective.tag}" if collective.tag else "",
        f"group {collective.group}",
    )
    return ", ".join(filter(None, parts))


def _outcome_note(event: Event) -> str:
    """A loader ends by raising StopIteration, which the trace does not tell from an error."""
    if event.kind == "loader" and event.outcome == "raised":
        return "gave no batch"
    return _OUTCOME_NOTES.get(event.outcome, "")
