"""Lining up two orders. They are nearly equal and very repetitive, so a local search realigns them in linear time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from graphtrace.analyze.steps.alphabet import common_prefix, common_suffix, without

_LONGEST_NEEDLE = 48
_MOST_OFFSETS = 512
_REACH = 100_000
_BRIEF_PENALTY = 1.25


class Edit(NamedTuple):
    """Where the other order has [start, end) in place of the reference's [ref_start, ref_end)."""

    ref_start: int
    ref_end: int
    start: int
    end: int

    @property
    def size(self) -> int:
        return self.ref_end - self.ref_start + self.end - self.start


@dataclass
class Aligner:
    reference: str
    other: str
    period: int  # the length of a step
    finished: bool  # both ran to their end, so their lengths are evidence

    def edits(self, borders: Iterable[tuple[int, int]]) -> Iterator[Edit]:
        """In order. `borders` are positions known to correspond. One order simply going on for longer is no edit."""
        ref_at = at = 0
        for ref_end, end in borders:
            theirs, ours = self.reference[ref_at:ref_end], self.other[at:end]
            if theirs != ours:
                head = common_prefix(theirs, ours)
                tail = common_suffix(theirs[head:], ours[head:])
                yield Edit(ref_at + head, ref_end - tail, at + head, end - tail)
            ref_at, at = ref_end, end
        while True:
            same = common_prefix(self.reference, self.other, ref_at, at)
            ref_at, at = ref_at + same, at + same
            if ref_at == len(self.reference) or at == len(self.other):
                return
            edit = self._dropped_function(ref_at, at) or self._cheapest(ref_at, at)
            yield edit
            ref_at, at = edit.ref_end, edit.end

    def _dropped_function(self, ref_at: int, at: int) -> Edit | None:
        """Where one order goes on like the other, but without some graphs, as after a fallback to eager."""
        theirs, ours = self.reference[ref_at : ref_at + self.period], self.other[at : at + self.period]
        if skipped := _leading_surplus(theirs, ours):
            return Edit(ref_at, ref_at + skipped, at, at)
        if added := _leading_surplus(ours, theirs):
            return Edit(ref_at, ref_at, at, at + added)
        return None

    def _cheapest(self, ref_at: int, at: int) -> Edit:
        """Agreeing for a whole step afterwards is good evidence. Where every step differs, a brief run must do."""
        brief = min(max(self.period // 3, 1), _LONGEST_NEEDLE // 4)
        costs = {edit: self._cost(edit) + _BRIEF_PENALTY for edit in self._candidates(ref_at, at, brief)}
        whole_step = min(max(self.period + 2, 4), _LONGEST_NEEDLE)
        costs |= {edit: self._cost(edit) for edit in self._candidates(ref_at, at, whole_step)}
        lowest = min(costs.values())
        tied = [edit for edit, cost in costs.items() if cost == lowest]
        return max(tied, key=self._progress) if len(tied) > 1 else tied[0]

    def _candidates(self, ref_at: int, at: int, size: int) -> set[Edit]:
        """Edits after which the orders agree for `size` executions, or to their end."""
        reference, other = self.reference, self.other
        found: set[Edit] = set()
        for offset in range(_MOST_OFFSETS):
            if offset > min(2 * self.period, 2 * size) and found:
                break
            needle = reference[ref_at + offset : ref_at + offset + size]
            if needle and (end := other.find(needle, at, at + _REACH)) >= 0:
                found.add(Edit(ref_at, ref_at + offset, at, end))
            other_needle = other[at + offset : at + offset + size]
            if other_needle and (ref_end := reference.find(other_needle, ref_at, ref_at + _REACH)) >= 0:
                found.add(Edit(ref_at, ref_end, at, at + offset))
            if not needle and offset <= self.period <= len(reference) and other[at] == reference[-self.period]:
                # The other order goes on as the reference would have.
                return {Edit(ref_at, len(reference), at, at), *found}
            if not needle or not other_needle:
                found.add(Edit(ref_at, min(ref_at + offset, len(reference)), at, min(at + offset, len(other))))
                if not needle and not other_needle:
                    break
        return found or {Edit(ref_at, len(reference), at, len(other))}

    def _cost(self, edit: Edit) -> float:
        """The executions that it adds or drops. One explanation that leaves equal lengths beats another."""
        removed, added = edit.ref_end - edit.ref_start, edit.end - edit.start
        changed = removed + added
        if 0 < min(removed, added) <= max(removed, added) <= _MOST_OFFSETS:
            theirs, ours = (
                Counter(self.reference[edit.ref_start : edit.ref_end]),
                Counter(self.other[edit.start : edit.end]),
            )
            # A reordering, or one graph in another's place, is one event.
            changed = max((theirs - ours).total(), (ours - theirs).total(), 1)
        left_over = abs((len(self.reference) - edit.ref_end) - (len(self.other) - edit.end))
        return changed + edit.size / 8 + min(left_over, self.period) * (0.75 if self.finished else 0.3)

    def _progress(self, edit: Edit) -> tuple[int, int]:
        same = common_prefix(self.reference, self.other, edit.ref_end, edit.end)
        return edit.ref_end + edit.end + 2 * same, edit.ref_end


def _leading_surplus(full: str, reduced: str) -> int:
    """How many letters at the start of `full` are of those whose removal makes it agree with `reduced`."""
    absent = set(full) - set(reduced)
    rest = without(full, absent)
    return full.index(rest[0]) if rest and (reduced.startswith(rest) or rest.startswith(reduced)) else 0
