"""Lines up the collectives of all ranks. It works a rank at a time on whole columns, never an event at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphtrace import schema
from graphtrace._cores import in_parts, map_on_cores
from graphtrace.analyze.collectives.agreement import ANY_SIZE, POINT_TO_POINT, binding_size, form
from graphtrace.analyze.collectives.rank_calls import Series, counts_are_exact, series_of
from graphtrace.analyze.collectives.table import ENTERED_IN_A_GAP, NOT_ENTERED, NOT_KNOWN, CallTable, State
from graphtrace.ir.collectives import Collective
from graphtrace.model import Rank, Trace

_NO_TERM = np.iinfo(np.int64).max


@dataclass
class Matching:
    tables: list[CallTable] = field(default_factory=list)
    by_series: dict[tuple[int, str], CallTable] = field(default_factory=dict)  # by rank and `site.series`


class _Meeting(NamedTuple):
    """Where calls meet: in a group, or in a channel of it."""

    group: str
    members: tuple[int, ...] | None  # None if the group did not tell
    tag: int | None = None
    is_channel: bool = False


class _Columns(NamedTuple):
    """Some members' part of a table."""

    cells: NDArray[np.int32]  # by member and line
    lowest: NDArray[np.int64]  # of their forms and of their sizes, by line
    highest: NDArray[np.int64]
    unfinished: NDArray[np.bool_]


def match_collectives(trace: Trace) -> Matching:
    """A receive from any source is in no table, since the record does not say whose send it took."""
    matcher, matching = _Matcher(trace), Matching()
    for meeting, series in matcher.meetings.items():
        table = matcher.table(meeting, series)
        matching.tables.append(table)
        matching.by_series |= dict.fromkeys(series.items(), table)
    return matching


class _Matcher:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._series = dict(zip(trace.ranks, map_on_cores(series_of, list(trace.ranks.values())), strict=True))
        self._exact = {number for number, rank in trace.ranks.items() if counts_are_exact(rank)}
        self._forms: dict[Hashable, int] = {}
        self._terms = {number: self._terms_of(rank) for number, rank in trace.ranks.items() if self._series[number]}
        self._takes_any: set[tuple[str | None, int, int | None]] = set()  # group, receiver and tag
        self.meetings: dict[_Meeting, dict[int, str]] = defaultdict(dict)  # with each rank's series in it
        for number, own in self._series.items():
            for name, series in own.items():
                call = series.example
                if call.op == "recv" and call.root is None:
                    self._takes_any.add((call.group, number, call.tag))
                elif meeting := _meeting_of(call, trace.ranks[number]):
                    self.meetings[meeting][number] = name

    def table(self, meeting: _Meeting, series: dict[int, str]) -> CallTable:
        members = meeting.members or tuple(series)
        ranks = tuple(map(self._trace.ranks.get, members))
        numbers = self._union({number: self._series[number][name] for number, name in series.items()})
        is_paired = not meeting.is_channel or (meeting.group, members[1], meeting.tag) not in self._takes_any
        cells, filled = np.empty((len(members), len(numbers)), np.int32), 0
        lowest, highest, unfinished = _no_columns(0, len(numbers))[1:]
        for part in in_parts(partial(self._columns, meeting, series, numbers, is_paired), list(enumerate(ranks))):
            cells[filled : filled + len(part.cells)] = part.cells
            filled += len(part.cells)
            lowest, highest = np.minimum(lowest, part.lowest), np.maximum(highest, part.highest)
            unfinished |= part.unfinished
        differs = (lowest < highest).any(axis=0)
        hidden = (cells < 0).any(axis=0) | (meeting.members is None or not is_paired)
        conditions = [differs & (meeting.members is not None), (cells == NOT_ENTERED).any(axis=0), hidden, unfinished]
        states = np.select(conditions, list(State)[:-1], State.MATCHED).astype(np.uint8)
        return CallTable(meeting.group, members, ranks, meeting.is_channel, numbers, cells.T, states)

    def _columns(
        self,
        meeting: _Meeting,
        series: dict[int, str],
        numbers: NDArray[np.int32],
        is_paired: bool,
        members: Sequence[tuple[int, Rank | None]],
    ) -> _Columns:
        found = _no_columns(len(members), len(numbers))
        for cells, (column, rank) in zip(found.cells, members, strict=True):
            if rank is None or (column and not is_paired and rank.number not in series):
                continue
            if rank.number in self._exact and is_paired:
                cells[:] = NOT_ENTERED
            name = series.get(rank.number) or self._unused_series(meeting, series, column)
            cells[: np.searchsorted(numbers, rank.counts.get(name, 0))] = ENTERED_IN_A_GAP
            if rank.number not in series:
                continue
            rows = self._series[rank.number][name].rows.astype(np.intp)
            lines = _positions(numbers, rank.timeline.number[rows]).astype(np.intp)
            cells[lines] = rows
            found.unfinished[lines] |= rank.timeline.outcome_index[rows] != schema.RETURNED
            terms = self._terms[rank.number].take(rank.timeline.site_index[rows], axis=1)
            for lowest, highest, ours in zip(found.lowest, found.highest, terms, strict=True):
                lowest[lines] = np.minimum(lowest[lines], np.where(ours == ANY_SIZE, _NO_TERM, ours))
                highest[lines] = np.maximum(highest[lines], ours)
        return found

    def _union(self, held: dict[int, Series]) -> NDArray[np.int32]:
        """The numbers of all calls that some log holds."""
        highest = max(series.highest for series in held.values())
        # As a rule some log holds them all, which saves sorting millions.
        if any(len(series.rows) > highest for series in held.values()):
            return np.arange(highest + 1, dtype=np.int32)
        return np.unique(np.concatenate([self._trace.ranks[n].timeline.number[own.rows] for n, own in held.items()]))

    def _unused_series(self, meeting: _Meeting, series: dict[int, str], column: int) -> str:
        """The name of a series of which the member's log holds no call. A gap can have taken them all."""
        user, name = next(iter(series.items()))
        if not meeting.is_channel:
            return name
        in_group = self._trace.ranks[user].groups[meeting.group].members or ()
        peer = in_group.index(user) if user in in_group else None
        return schema.collective_series(POINT_TO_POINT[column], meeting.group, peer, meeting.tag)

    def _terms_of(self, rank: Rank) -> NDArray[np.int64]:
        """The form, as a number, and the size of each of its sites."""
        terms = np.full((2, len(rank.timeline.sites)), ANY_SIZE, np.int64)
        for index, site in enumerate(rank.timeline.sites):
            if call := site.collective:
                terms[:, index] = self._forms.setdefault(form(call), len(self._forms)), binding_size(call)
        return terms


def _no_columns(members: int, lines: int) -> _Columns:
    lowest, highest = (np.full((2, lines), value, np.int64) for value in (_NO_TERM, ANY_SIZE))
    return _Columns(np.full((members, lines), NOT_KNOWN, np.int32), lowest, highest, np.zeros(lines, bool))


def _meeting_of(call: Collective, rank: Rank) -> _Meeting | None:
    if call.group is None:
        return None
    group = rank.groups.get(call.group)
    if call.op not in POINT_TO_POINT:
        return _Meeting(call.group, group.members if group else None)
    if call.root is None or call.root == rank.number:
        return None
    pair = (rank.number, call.root) if call.op == "send" else (call.root, rank.number)
    return _Meeting(call.group, pair, call.tag, is_channel=True)


def _positions(numbers: NDArray[np.int32], wanted: NDArray[np.int32]) -> NDArray[np.integer]:
    return wanted if len(numbers) and numbers[-1] == len(numbers) - 1 else np.searchsorted(numbers, wanted)
