"""The calls that the members of one group make together, side by side."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from graphtrace._cores import map_on_cores
from graphtrace.model import NO_TIME, Event, Rank

# What a cell holds in place of a row of the member's timeline.
NOT_ENTERED = -1
ENTERED_IN_A_GAP = -2
NOT_KNOWN = -3  # its log is absent, its probe was off, or its last events are lost


class State(IntEnum):
    """The first that applies."""

    MISMATCHED = 0  # members entered calls that do not go together
    MISSING = 1  # a member has not entered it
    UNKNOWN = 2  # a member's call is not in the trace
    OPEN = 3  # all entered it, but on some it has not returned, or has failed
    MATCHED = 4


@dataclass(eq=False)
class CallTable:
    """A line for each numbered call that some log holds, and a column for each member."""

    group: str
    members: tuple[int, ...]  # global ranks; of a channel, the sender and the receiver
    ranks: tuple[Rank | None, ...]  # None where the log is absent
    is_channel: bool  # the sends from one rank to another under one tag, with their receives
    numbers: NDArray[np.int32]  # of each line, rising
    rows: NDArray[np.int32]  # by line and column: the row in that member's timeline, or one of the codes above
    states: NDArray[np.uint8]  # of each line

    @cached_property
    def column_of(self) -> dict[int, int]:
        """By member."""
        return {number: column for column, number in reversed(list(enumerate(self.members)))}

    def lines_in(self, state: State) -> NDArray[np.intp]:
        return np.flatnonzero(self.states == state)

    def line_of(self, number: int) -> int:
        return int(np.searchsorted(self.numbers, number))

    def members_with(self, line: int, code: int) -> list[int]:
        return [self.members[column] for column in np.flatnonzero(self.rows[line] == code).tolist()]

    def calls(self, line: int) -> dict[int, tuple[int, Event]]:
        """By rank: the row and the event of each member whose call is in the trace."""
        cells = zip(self.ranks, self.rows[line].tolist(), strict=True)
        return {rank.number: (row, rank.timeline[row]) for rank, row in cells if rank and row >= 0}

    def events(self, lines: NDArray[np.intp]) -> NDArray[np.int64]:
        """Starts, each on its member's own clock, durations and outcomes, by line and column. -1 without a call."""

        def of_member(column: int) -> NDArray[np.int64]:
            rank, rows, own = self.ranks[column], self.rows[lines, column], np.full((3, len(lines)), NO_TIME, np.int64)
            if rank and (held := rows >= 0).any():
                timeline = rank.timeline
                own[:, held] = [
                    each[rows[held]] for each in (timeline.start_ns, timeline.duration_ns, timeline.outcome_index)
                ]
            return own

        return np.stack(list(map_on_cores(of_member, range(len(self.members)))), axis=2)
