"""Where executions stand on the order axis. Those that the analysis has paired share a column on all ranks."""

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.ranks.programs import Alignment, Program

Column = NDArray[np.int64]


class OrderColumns:
    """A rank has a gap where another ran more. A graph that stands in the place of another takes its column."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._shifts: dict[Alignment, tuple[Column, Column]] = {}
        for program in analysis.programs:
            if len(program.members) > 1:
                self._shifts |= _shifts_in(program)

    def shifts(self, number: int) -> tuple[Column, Column]:
        """From each of these indexes on, executions stand so many columns further right."""
        member = self._analysis.alignments.get(number)
        return self._shifts[member] if member in self._shifts else (np.empty(0, np.int64), np.empty(0, np.int64))

    def of(self, number: int, indexes: Column) -> Column:
        changes, shifts = self.shifts(number)
        columns: Column = indexes + np.append(0, shifts)[np.searchsorted(changes, indexes, "right")]
        return columns

    def of_steps(self, number: int, first_step: int, firsts: Column) -> Column:
        """Where steps with these first executions begin. A gap at a border goes to the step that others ran there."""
        own, member = self.of(number, firsts), self._analysis.alignments.get(number)
        if member is None or member not in self._shifts:
            return own
        reference = member.reference.numbers[0]
        theirs = self.of(reference, self._analysis.steps[reference].first[first_step : first_step + len(firsts)])
        shared = slice(len(theirs))
        own[shared] = np.clip(theirs, self.of(number, firsts[shared] - 1) + 1, own[shared])
        return np.maximum.accumulate(own)


def _shifts_in(program: Program) -> dict[Alignment, tuple[Column, Column]]:
    pairs = {member: _pairs(member) for member in program.members[1:]}
    room = np.zeros(len(program.reference.text), np.int64)  # columns to add before each of the reference's executions
    for indexes, positions in pairs.values():
        surplus = np.diff(indexes - positions, prepend=0)
        room[positions] = np.maximum(room[positions], surplus)
    moved = np.cumsum(room)
    shifts = {program.members[0]: _changes(np.arange(len(moved)), moved)}
    for member, (indexes, positions) in pairs.items():
        shifts[member] = _changes(indexes, positions + moved[positions] - indexes)
    return shifts


def _pairs(member: Alignment) -> tuple[Column, Column]:
    """Its executions that stand for one of the reference, and those."""
    indexes = np.flatnonzero(np.diff(member.furthest_match, prepend=-1) > 0)
    return indexes, member.matched[indexes].astype(np.int64)


def _changes(indexes: Column, shifts: Column) -> tuple[Column, Column]:
    changed = np.diff(shifts, prepend=0) != 0
    return indexes[changed], shifts[changed]
