"""`graphtrace.step()` is a border: scripts call it at the top of their loop, or at the bottom."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise

from graphtrace.analyze.steps.recorded.cut import Piece, end_before, only, positions_of, start_of
from graphtrace.analyze.steps.recorded.outline import GRAPHS, UPDATES, Kind, Outline


def cut_by_marks(outline: Outline, finished: bool) -> list[Piece]:
    text, letters = outline.text, outline.used(Kind.MARK)
    marks = [positions_of(letters, text, stretch) for stretch in outline.stretches]
    at_bottom = _are_at_the_bottom(outline, marks, finished)
    if at_bottom is None:
        return []
    pieces = []
    for number, (stretch, own) in enumerate(zip(outline.stretches, marks, strict=True)):
        earlier = 0 if number == 0 else _marks_before(outline, own, number)
        if earlier is None:
            continue
        openings = [stretch.start, *(position + at_bottom for position in own)]
        starts = [start_of(position) for position in (stretch.start, *own)]
        last = stretch.stop
        for step, (opening, end), (start, stop) in zip(
            range(earlier - (not at_bottom), earlier + len(openings)),
            pairwise([*openings, last]),
            pairwise([*starts, end_before(last)]),
            strict=False,
        ):
            if step >= 0:
                pieces.append(
                    Piece(step, number, opening, end, end, end, start, stop, stop != end_before(last), at_bottom)
                )
    if pieces and pieces[-1].stretch == len(marks) - 1 and outline.rank.ended is not False:
        tail = pieces.pop()
        has_begun = not finished and not outline.used(*GRAPHS, Kind.FETCH).isdisjoint(text[tail.opening :])
        if not at_bottom or has_begun:
            pieces.append(tail._replace(is_over=finished))
        elif marks[-1]:
            pieces[-1] = pieces[-1]._replace(end=tail.end)
    return pieces


def _marks_before(outline: Outline, own: list[int], stretch: int) -> int | None:
    if own:
        return outline.number(own[0])
    series = {outline.legend.symbols[letter].series for letter in outline.used(Kind.MARK)}
    return outline.final_count(series.pop()) if len(series) == 1 and stretch == len(outline.stretches) - 1 else None


def _are_at_the_bottom(outline: Outline, marks: list[list[int]], finished: bool) -> bool | None:
    """Then the work of a whole step comes before the first, and none follows the last. None if neither was recorded."""
    text, every = outline.text, [position for own in marks for position in own]
    # A loop fetches before its top, so fetches do not tell.
    work = outline.used(*GRAPHS, Kind.UPDATE) or outline.used(Kind.COLLECTIVE)
    if not every:
        return None if outline.rank.gaps else True
    before, after = only(work, text[: every[0]]), only(work, text[every[-1] :])
    between = Counter(only(work, text[first:end]) for own in marks for first, end in pairwise(own))
    ends_on_whole_step = bool(outline.rank.ended and after) and after in between
    if not marks[0]:
        return not ends_on_whole_step if finished and between and marks[-1] else None
    if not between:
        return bool(before)
    always = set.intersection(*(set(piece) for piece, count in between.items() if 2 * count > max(between.values())))
    is_step = bool(before) and (always.issubset(before) or bool(always.intersection(before) & outline.used(*UPDATES)))
    return is_step and not ends_on_whole_step
