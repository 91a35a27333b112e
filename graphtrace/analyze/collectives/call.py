"""One recorded call of a collective, and the words for it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphtrace.analyze.collectives.agreement import binding_size, form
from graphtrace.analyze.wording import graph_name, place, with_notes
from graphtrace.ir.collectives import Collective
from graphtrace.model import NO_TIME, Event, Graph, Rank
from graphtrace.schema import OPEN


@dataclass(frozen=True)
class RecordedCall:
    rank: Rank
    row: int  # in the rank's timeline

    @cached_property
    def event(self) -> Event:
        return self.rank.timeline[self.row]

    @property
    def collective(self) -> Collective:
        assert self.event.collective
        return self.event.collective

    @property
    def terms(self) -> Hashable:
        """Equal for the calls of one group that go together."""
        call = self.collective
        return call.group, call.op, call.root, form(call), binding_size(call)

    @cached_property
    def next_index(self) -> int:
        """Of the first execution that began after it."""
        return int(self.rank.timeline.executions_before(np.array([self.row]))[0])

    @cached_property
    def graph(self) -> Graph | None:
        """The compiled graph that made the call."""
        executions, index = self.rank.executions, self.next_index - 1
        if index < 0 or executions.thread[index] != (self.event.thread or NO_TIME):
            return None
        is_open = executions.outcome_index[index] == OPEN and all(gap.index <= index for gap in self.rank.gaps)
        ends_later = executions.start_ns[index] + executions.duration_ns[index] > (self.event.start_ns or 0)
        return executions[index].graph if is_open or ends_later else None

    @property
    def phrase(self) -> str:
        """Such as "all_reduce, from backward (train.py:61)", or in a graph "sync_loss (all_reduce, train.py:26)"."""
        if graph := self.graph:
            return with_notes(graph_name(graph), self.what, place(graph.filename, graph.line))
        called = self.event.site.called
        origin = f", from {called}" if called and self.collective.op not in called else ""
        return with_notes(self.what + origin, str(self.event.location or ""))

    @property
    def what(self) -> str:
        op, peer = self.collective.op, self.collective.root
        direction = {"send": "to", "recv": "from"}.get(op)
        return f"{op} {direction} {'any rank' if peer is None else f'rank {peer}'}" if direction else op
