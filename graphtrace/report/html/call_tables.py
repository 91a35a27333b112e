"""The collectives across ranks: who entered each when, who never did, and for whom each member waited."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from graphtrace import _text
from graphtrace.analyze.collectives.call import RecordedCall
from graphtrace.analyze.collectives.table import NOT_ENTERED, CallTable, State
from graphtrace.analyze.steps.waiting import tells_only_launches
from graphtrace.analyze.wording import collective_phrase, with_notes
from graphtrace.ir.collectives import Collective
from graphtrace.model import Rank
from graphtrace.report.html.blobs import Blobs
from graphtrace.report.html.payload.events import CallBlock, CallTableData, CallVersion, UnmetCall

CELLS_A_BLOCK = 50_000
MOST_CELLS = 1_000_000  # of a table: its calls times its members
MOST_UNMET_CALLS = 20  # of a table, from its first and from its last

Column = NDArray[np.int64]
Rows = NDArray[np.intp]
_NEVER = np.iinfo(np.int64).min


def call_phrase(call: Collective, code: bool) -> str:
    return collective_phrase(call) if code else call.op


class SharedCalls:
    """One table of the analysis, on the page's time axis."""

    def __init__(self, table: CallTable, origins: Mapping[int, int]) -> None:
        self._table, self._origins = table, origins

    def waits(self, rank: Rank, rows: Rows) -> tuple[Column, Column]:
        """For each of these calls, the last member to enter while it was open and how much later; else -1 and 0."""
        lines = np.searchsorted(self._table.numbers, rank.timeline.number[rows])
        last, entered, left = (column[lines] for column in self._last_arrivals)
        starts = rank.timeline.start_ns[rows] - self._origins[rank.number]
        durations, waited = rank.timeline.duration_ns[rows], entered - starts
        # Clocks drift, but no call can have waited for one that took as long as itself.
        is_sure = self._is_on_one_host | (left - entered < durations)
        did_wait = (last >= 0) & (waited > 0) & ((waited <= durations) | (durations < 0)) & is_sure
        return np.where(did_wait, last, -1), np.where(did_wait, waited, 0)

    def unmet(self, number: int) -> Iterator[UnmetCall]:
        for line, (note, absent) in self._unmet_lines.items():
            if (row := int(self._table.rows[line, self._table.column_of[number]])) >= 0:
                yield {"row": row, "note": note, "absent": absent}

    def data(self, kept: Mapping[int, NDArray[np.bool_]], blobs: Blobs, code: bool) -> CallTableData:
        """`kept` says by rank and row which events the report holds. A call is stored if no member's is left out."""
        table = self._table
        dropped, held = np.zeros((2, len(table.numbers)), bool)
        for column, number in enumerate(table.members):
            if number in kept:
                rows = table.rows[:, column]
                is_kept = np.append(kept[number], False)[np.maximum(rows, -1)]
                dropped |= (rows >= 0) & ~is_kept
                held |= is_kept
        # Members that are absent cost room too, and there can be a thousand of them in every call.
        wanted = held & ~dropped & (table.states > State.MISSING)
        lines = _foremost(np.flatnonzero(wanted), MOST_CELLS // len(table.members))
        lines = np.union1d(lines, np.array(list(self._unmet_lines), np.intp))
        size, cells = max(1, CELLS_A_BLOCK // len(table.members)), table.events(lines)
        parts = (slice(first, first + size) for first in range(0, len(lines), size))
        groups = (rank.groups.get(table.group) for rank in table.ranks if rank)
        return {
            "group": with_notes(table.group, next((group.description or "" for group in groups if group), "")),
            "members": list(table.members),
            "blocks": [self._block(lines[part], cells[:, part], blobs) for part in parts],
            "mismatches": [version for line in self._unmet_lines for version in self._versions(line, code)],
        }

    @cached_property
    def _is_on_one_host(self) -> bool:
        return len({rank.processes[0].host for rank in self._table.ranks if rank and rank.processes}) == 1

    @cached_property
    def _last_arrivals(self) -> tuple[Column, Column, Column]:
        """By line: the member, and when it entered and left. No one, unless every member's time is known."""
        table = self._table
        last, entered, left = np.full((3, len(table.numbers)), _NEVER)
        is_known = (table.states >= State.OPEN) & (len(table.members) > 1)
        if is_known.any() and not any(rank and tells_only_launches(rank) for rank in table.ranks):
            for rank, rows in zip(table.ranks, table.rows.T, strict=True):
                assert rank
                starts = rank.timeline.start_ns[np.maximum(rows, 0)] - self._origins[rank.number]
                later = is_known & (starts > entered)
                last[later], entered[later] = rank.number, starts[later]
                left[later] = starts[later] + rank.timeline.duration_ns[rows[later]]
        unknown = last < 0
        return np.where(unknown, -1, last), np.where(unknown, 0, entered), np.where(unknown, 0, left)

    @cached_property
    def _unmet_lines(self) -> dict[int, tuple[str, int | None]]:
        table, found = self._table, {}
        lines = np.flatnonzero(table.states <= State.MISSING).tolist()
        for line in sorted({*lines[:MOST_UNMET_CALLS], *lines[-MOST_UNMET_CALLS:]}):
            absent = table.members_with(line, NOT_ENTERED)
            note = "does not match" if table.states[line] == State.MISMATCHED else f"waits for {_text.ranks(absent)}"
            found[line] = note, next(iter(absent), None)
        return found

    def _versions(self, line: int, code: bool) -> list[CallVersion]:
        table = self._table
        by_phrase: dict[str, list[int]] = defaultdict(list)
        for rank, row in zip(table.ranks, table.rows[line].tolist(), strict=True):
            if rank and row >= 0 and table.states[line] == State.MISMATCHED:
                call = RecordedCall(rank, row)
                phrase = with_notes(call_phrase(call.collective, code), str(call.event.location or ""))
                by_phrase[phrase].append(rank.number)
        number = int(table.numbers[line])
        return [{"number": number, "ranks": ranks, "phrase": phrase} for phrase, ranks in by_phrase.items()]

    def _block(self, lines: Rows, cells: Column, blobs: Blobs) -> CallBlock:
        table = self._table
        rows, numbers = table.rows[lines].astype(np.int64), table.numbers[lines]
        starts, durations, outcomes = cells
        starts = starts - np.array([self._origins.get(number, 0) for number in table.members])
        earliest = starts.min(axis=1, where=rows >= 0, initial=np.iinfo(np.int64).max, keepdims=True)
        columns = blobs.add_columns(
            np.diff(np.repeat(numbers, len(table.members)), prepend=0),
            np.diff(rows.ravel(), prepend=0),
            (np.where(rows >= 0, starts, earliest) - earliest).ravel() // 1000,
            durations.ravel() // 1000,
            outcomes.ravel().clip(0),
        )
        return {"first": int(numbers[0]), "last": int(numbers[-1]), "columns": columns}


def _foremost(lines: Rows, most: int) -> Rows:
    """Those nearest to the first, to the last, and to the middle of each stretch between, where a finding is."""
    if len(lines) <= most:
        return lines
    inner = np.split(lines, np.flatnonzero(np.diff(lines) > 1) + 1)[1:-1]
    centres = np.array([lines[0], *(stretch[len(stretch) // 2] for stretch in inner), lines[-1]])
    after = centres.searchsorted(lines).clip(1)
    distances = np.minimum(lines - centres[after - 1], centres[after] - lines)
    return np.sort(lines[np.argsort(distances, kind="stable")[:most]])
