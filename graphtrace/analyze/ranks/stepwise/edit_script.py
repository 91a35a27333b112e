"""A shortest edit script between two steps, by Myers' greedy search along diagonals."""

from __future__ import annotations

from functools import lru_cache

from graphtrace.analyze.ranks.align import Edit
from graphtrace.analyze.steps.alphabet import common_prefix, common_suffix

MOST_EDITS = 64  # the work grows with its square

_Path = tuple[int, tuple[Edit, ...]]  # how far it got in the reference, and how


@lru_cache(maxsize=4096)
def edit_script(reference: str, other: str, reference_is_cut: bool = False, other_is_cut: bool = False) -> list[Edit]:
    """In order, and none next to another. What follows the end of a text that was cut short is no edit.

    Past MOST_EDITS insertions and deletions, all between the common beginning and the common end is one edit.
    """
    paths: dict[int, _Path] = {0: (common_prefix(reference, other), ())}
    for _ in range(MOST_EDITS + 1):
        for diagonal, (ref_at, edits) in paths.items():
            ref_is_over, is_over = ref_at == len(reference), ref_at - diagonal == len(other)
            if (ref_is_over and (is_over or reference_is_cut)) or (is_over and other_is_cut):
                return list(edits)
        paths = _one_edit_further(reference, other, paths)
    head = common_prefix(reference, other)
    tail = 0 if reference_is_cut or other_is_cut else common_suffix(reference[head:], other[head:])
    return [Edit(head, len(reference) - tail, head, len(other) - tail)]


def _one_edit_further(reference: str, other: str, paths: dict[int, _Path]) -> dict[int, _Path]:
    further: dict[int, _Path] = {}
    for diagonal, (ref_at, edits) in paths.items():
        at = ref_at - diagonal
        for ref_end, end in ((ref_at + 1, at), (ref_at, at + 1)):
            if ref_end <= len(reference) and end <= len(other):
                reach = ref_end + common_prefix(reference, other, ref_end, end)
                if reach > further.get(ref_end - end, (-1, ()))[0]:
                    further[ref_end - end] = reach, _joined(edits, Edit(ref_at, ref_end, at, end))
    return further


def _joined(edits: tuple[Edit, ...], edit: Edit) -> tuple[Edit, ...]:
    if edits and (edits[-1].ref_end, edits[-1].end) == (edit.ref_start, edit.start):
        return *edits[:-1], edits[-1]._replace(ref_end=edit.ref_end, end=edit.end)
    return *edits, edit
