"""What the timeline draws beside the graphs: fetches, optimizer steps, spans, garbage collection and collectives."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from graphtrace import _text
from graphtrace.analyze.collectives.call import RecordedCall
from graphtrace.analyze.collectives.rank_calls import whole_since
from graphtrace.analyze.evidence.last_state.pending_calls import end_is_recorded
from graphtrace.analyze.evidence.matched_collectives import matched_collectives
from graphtrace.analyze.steps.table import Source
from graphtrace.model import Rank, Site
from graphtrace.report.html.blobs import Blobs
from graphtrace.report.html.budgets import allowances, kept_stretches, tick_of
from graphtrace.report.html.call_tables import SharedCalls, call_phrase
from graphtrace.report.html.clocks import Clocks
from graphtrace.report.html.compile_data import place_of
from graphtrace.report.html.payload.events import CallTableData, CollectiveData, EventsData, SiteData
from graphtrace.report.html.payload.json_blob import JsonBlob, store
from graphtrace.report.html.scope import Scope
from graphtrace.report.html.stalls import last_standing

EVENTS_BUDGET = 750_000
_LEAST_TICK = 100
_DRAWN_OTHERWISE = ("graph", "mark", "step")
_LASTS_TO_THE_END, _END_UNKNOWN = -1, -2

Column = NDArray[np.int64]
Rows = NDArray[np.intp]


class LaneEvents:
    def __init__(self, scope: Scope, blobs: Blobs, clocks: Clocks, code: bool) -> None:
        self._scope, self._blobs, self._origins, self._code = scope, blobs, clocks.origins, code
        matching = matched_collectives(scope.analysis)
        self._calls = [SharedCalls(table, clocks.origins) for table in matching.tables]
        positions = {table: position for position, table in enumerate(matching.tables)}
        self._table_of = {
            key: positions[table] for key, table in matching.by_series.items() if key[0] in table.column_of
        }
        self.counts = {number: len(self._rows(rank)) for number, rank in scope.ranks.items()}
        self._allowance = allowances(scope, self.counts, EVENTS_BUDGET)
        self._kept = {number: self._stretches(rank) for number, rank in scope.ranks.items()}
        self.kinds = {site.kind for rank in scope.ranks.values() for site in rank.timeline.sites} - {*_DRAWN_OTHERWISE}

    @property
    def notes(self) -> list[str]:
        if not self._allowance:
            return []
        return [
            f"A report holds at most {EVENTS_BUDGET:,} events besides the graphs, so on {_text.ranks(self._allowance)} "
            "they are shown only round findings and at the start and the end."
        ]

    def call_tables(self) -> JsonBlob[list[CallTableData]] | None:
        """None if the run has no collectives."""
        if "collective" not in self.kinds:
            return None
        kept = {number: np.zeros(len(rank.timeline), bool) for number, rank in self._scope.ranks.items()}
        for number, stretches in self._kept.items():
            kept[number][np.concatenate(stretches)] = True
        return store(self._blobs, [calls.data(kept, self._blobs, self._code) for calls in self._calls])

    def of(self, rank: Rank) -> EventsData | None:
        stretches, origin = self._kept[rank.number], self._origins[rank.number]
        rows = np.concatenate(stretches)
        if not len(rows):
            return None
        events = rank.timeline.take(rows)
        used, firsts, sites = np.unique(events.site_index, return_index=True, return_inverse=True)
        tables = np.array([self._table_of.get((rank.number, events.sites[at].series or ""), -1) for at in used], int)
        tick = max(tick_of(events.duration_ns), _LEAST_TICK)
        awaited, waited = self._waits(rank, rows, np.where(events.number >= 0, tables[sites], -1))
        columns = self._blobs.add_columns(
            np.diff(rows, prepend=0),
            np.diff((events.start_ns - events.start_ns[0]) // tick, prepend=0),
            np.diff(self._places(rank, rows), prepend=0),
            sites,
            np.where(events.duration_ns >= 0, events.duration_ns // tick, self._open_lengths(rank, rows)),
            events.outcome_index,
            _changes_by_site(events.number, sites),
            awaited + 1,
            waited // tick,
        )
        described = [
            self._site(rank, row, table) for row, table in zip(rows[firsts].tolist(), tables.tolist(), strict=True)
        ]
        starts = rank.timeline.start_ns
        return {
            "sites": store(self._blobs, described),
            "columns": columns,
            "start": int(events.start_ns[0]) - origin,
            "tick": tick,
            "unmet": [call for at in np.unique(tables[tables >= 0]) for call in self._calls[at].unmet(rank.number)],
            "leftOut": [
                {"start": int(starts[before[-1]]) - origin, "end": int(starts[after[0]]) - origin}
                for before, after in pairwise(stretches)
            ],
        }

    def _rows(self, rank: Rank) -> Rows:
        timeline, held = rank.timeline, self._scope.window(rank).rows
        rows = timeline.rows_of(*{site.kind for site in timeline.sites}.difference(_DRAWN_OTHERWISE))
        return rows[np.searchsorted(rows, held.start) : np.searchsorted(rows, held.stop)]

    def _stretches(self, rank: Rank) -> list[Rows]:
        rows = self._rows(rank)
        if rank.number not in self._allowance:
            return [rows]
        steps, spots = self._scope.analysis.steps[rank.number], []
        for finding in self._scope.findings:
            if finding.spot and finding.spot.rank == rank.number and finding.spot.row is not None:
                spots.append(finding.spot.row)
            elif finding.step is not None and finding.step < len(steps):
                spots.append(int(np.searchsorted(rank.timeline.start_ns, steps.start_ns[finding.step])))
        kept = kept_stretches(len(rows), self._allowance[rank.number], np.searchsorted(rows, spots).tolist())
        return [rows[first:end].copy() for first, end in kept]

    def _places(self, rank: Rank, rows: Rows) -> Column:
        steps = self._scope.analysis.steps[rank.number]
        numbers = self._scope.analysis.step_of_rows(rank.number, rows).astype(np.int64)
        if steps.source is Source.ORDER or not len(steps):
            return np.maximum(2 * numbers, -1)
        is_after = steps.whole[numbers] & (rank.timeline.start_ns[rows] >= steps.end_ns[numbers])
        return np.where(numbers < 0, -1, 2 * numbers + is_after)

    def _waits(self, rank: Rank, rows: Rows, tables: Column) -> tuple[Column, Column]:
        awaited, waited = np.full(len(rows), -1), np.zeros(len(rows), np.int64)
        for table in np.unique(tables[tables >= 0]).tolist():
            awaited[tables == table], waited[tables == table] = self._calls[table].waits(rank, rows[tables == table])
        return awaited, waited

    def _open_lengths(self, rank: Rank, rows: Rows) -> Column:
        """An event without an end lasted to the rank's, unless that end was lost, or the rank left it behind."""
        standing = last_standing(self._scope, rank)
        lasts = np.full(len(rows), standing is not None) & (rows >= (whole_since(rank) or 0))
        if standing:
            first_wait = min((call.row for call in standing.calls), default=len(rank.timeline))
            lasts &= (rows >= first_wait) | ~np.isin(rows, rank.timeline.rows_of("collective"))
        return np.where(lasts, _LASTS_TO_THE_END, _END_UNKNOWN)

    def _site(self, rank: Rank, row: int, table: int) -> SiteData:
        site = rank.timeline.sites[rank.timeline.site_index[row]]
        collective: CollectiveData | None = None
        if call := site.collective:
            collective = {
                "phrase": call_phrase(call, self._code),
                "group": call.group,
                "table": None if table < 0 else table,
                "launch": not end_is_recorded(call, rank),
            }
        return {
            "kind": site.kind,
            "name": RecordedCall(rank, row).what if call else _short_name(site),
            "fullName": site.name,
            "place": site.location and place_of(site.location, self._code),
            "called": site.called,
            "collective": collective,
        }


def _short_name(site: Site) -> str:
    """PyTorch's names for its optimizers' methods are like "Optimizer.step#AdamW.step"."""
    if site.name.startswith("Optimizer."):
        return site.name.rpartition("#")[2]
    return {"loader": "load", "gc": "gc"}.get(site.kind, site.name)


def _changes_by_site(numbers: NDArray[np.int32], sites: Rows) -> Column:
    """They repeat from step to step, where the numbers themselves do not."""
    order = np.argsort(sites, kind="stable")
    ordered = numbers[order].astype(np.int64)
    changes = np.empty_like(ordered)
    changes[order] = np.where(np.diff(sites[order], prepend=-1) != 0, ordered, np.diff(ordered, prepend=0))
    return changes
