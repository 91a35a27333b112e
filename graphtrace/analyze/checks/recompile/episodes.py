"""One change makes every frame that it reaches compile again. Those compiles are one episode."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile

from graphtrace.analyze.checks.recompile.guard_sorts import (
    GLOBAL,
    OF_ANOTHER_CALL,
    SIZES,
    Sort,
    show_one_change,
    sort_of,
)
from graphtrace.analyze.evidence.compile_events import PlacedEvent
from graphtrace.model import Compile, Frame, Rank

_MOST_OPEN = 8  # episodes of one step that a recompile is held against


@dataclass(eq=False)
class Episode:
    members: list[PlacedEvent] = field(default_factory=list)
    _functions: set[tuple[str | None, str]] = field(default_factory=set)

    @property
    def lead(self) -> PlacedEvent:
        """The first frame to meet the change, which so names it best."""
        return self.members[0]

    def add(self, placed: PlacedEvent) -> None:
        entry = placed.compile
        self.members.append(placed)
        self._functions.add((entry.filename, (entry.function or "").rpartition(".")[2]))

    def takes(self, placed: PlacedEvent, replaced: int) -> bool:
        """`replaced` is the position of the compile that no longer fitted. One from after the change fitted that."""
        lead, entry = self.lead, placed.compile
        if (placed.step, placed.event.kind) != (lead.step, lead.event.kind) or replaced >= lead.position:
            return False
        if (entry.compile_id.frame_id, entry.label) == (lead.compile.compile_id.frame_id, lead.compile.label):
            # Another variant of the same frame, as for the next layer.
            return placed.event.reason == lead.event.reason and sort_of(lead.event.reason) in (*SIZES, *GLOBAL)
        if entry.function is None:
            return False
        first, second = sort_of(lead.event.reason), sort_of(placed.event.reason)
        is_alike = first is second or (first in SIZES and second in SIZES)
        if second is Sort.FORWARD or (is_alike and first in GLOBAL):
            return True
        if is_alike and show_one_change(lead.event.reason, placed.event.reason):
            return True
        passes_it_on = is_alike and first not in (Sort.NUMBER, Sort.VALUE, Sort.OTHER)
        return (passes_it_on or first in OF_ANOTHER_CALL) and self._is_in_the_same_call(entry)

    def _is_in_the_same_call(self, entry: Compile) -> bool:
        callers = [(frame.filename, frame.function) for frame in entry.stack[:-1]]
        if not self._functions.isdisjoint([*callers, (entry.filename, entry.function if entry.resumed_at else None)]):
            return True
        outside = _outside_compiled_code(entry)
        return outside is not None and outside == _outside_compiled_code(self.lead.compile)


def episodes_of(events: Iterable[PlacedEvent]) -> list[Episode]:
    """`events` come rank by rank, in the order of their compiles."""
    episodes: list[Episode] = []
    replaced = cache(_replaced_compiles)
    for placed in events:
        # Without steps, only compiles that follow each other can be told to belong together.
        recent = reversed(episodes[-1 if placed.step is None else -_MOST_OPEN :])
        before = replaced(placed.rank)[placed.position]
        episode = next((each for each in recent if each.lead.rank is placed.rank and each.takes(placed, before)), None)
        if episode is None:
            episodes.append(episode := Episode())
        episode.add(placed)
    return episodes


def _replaced_compiles(rank: Rank) -> list[int]:
    """For each compile, the position of the one whose guard failed, or else of its frame's last; or -1."""
    latest: dict[object, int] = {}
    replaced = []
    for position, entry in enumerate(rank.compiles):
        frame = entry.compile_id.frame_id, entry.label
        named = next((event.detail.partition(": ")[0] for event in entry.events if "recompile" in event.kind), None)
        replaced.append(latest.get(named, latest.get(frame, -1)))
        latest[frame] = latest[str(entry.compile_id)] = position
    return replaced


def _outside_compiled_code(entry: Compile) -> list[Frame] | None:
    """The calls that led to torch.compile's wrapper. None if PyTorch has cut the stack short of it."""
    callers = list(takewhile(lambda frame: not frame.filename.endswith("eval_frame.py"), entry.stack))
    return callers if len(callers) < len(entry.stack) else None
