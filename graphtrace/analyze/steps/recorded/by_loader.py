"""Without an optimizer, a step is the work on one batch."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from graphtrace.analyze import thresholds
from graphtrace.analyze.steps.recorded.cut import Piece, commonest, end_before, only, positions_of, start_of
from graphtrace.analyze.steps.recorded.outline import GRAPHS, Kind, Outline


def cut_by_loader(outline: Outline, finished: bool) -> list[Piece]:
    """Only up to the first gap: a fetch's number counts the empty ones too, and a gap hides how many there were."""
    text = outline.text[: outline.stretches[0].stop]
    finished = finished and len(outline.stretches) == 1
    graphs = outline.used(*GRAPHS)
    passes = [each for letter in _main_loaders(outline, text) for each in _passes(outline, text, letter)]
    if not passes:
        return []
    if not _feed_the_graphs(passes, text, graphs):
        return _first_step(outline, text, passes) if not finished else []
    steps = sorted(step for fetches, stop in passes for step in _steps_of_pass(text, fetches, stop, graphs))
    pieces = []
    for step, ((opening, after), end) in enumerate(
        zip(steps, [*(each for each, _ in steps[1:]), len(text)], strict=True)
    ):
        stop = start_of(after) if after < len(text) else end_before(after)
        pieces.append(
            Piece(step, 0, opening, after, after, end, start_of(opening), stop, after < len(text) or finished)
        )
    return pieces


def _main_loaders(outline: Outline, text: str) -> list[str]:
    """The one that feeds training, or else the busiest; and those that are used only before or after it."""
    forward = outline.used(Kind.FORWARD)

    def importance(letter: str) -> tuple[int, int, int]:
        return sum(text.count(letter + graph) for graph in forward), text.count(letter), text.find(letter)

    spans: dict[str, tuple[int, int]] = {}
    for letter in sorted(outline.used(Kind.FETCH).intersection(text), key=importance, reverse=True):
        first, last = text.find(letter), text.rfind(letter)
        is_apart = all(last < start or end < first for start, end in spans.values())
        if not spans or (is_apart and first < last and bool(importance(letter)[0]) == bool(forward)):
            spans[letter] = first, last
    return list(spans)


def _passes(outline: Outline, text: str, letter: str) -> Iterator[tuple[list[int], int | None]]:
    """For each pass over a loader, the positions of its batches and of its empty fetch."""
    symbols = outline.legend.symbols
    empty = {each for each in outline.used(Kind.EMPTY_FETCH) if symbols[each].series == symbols[letter].series}
    graphs, loaders = outline.used(*GRAPHS), outline.used(Kind.FETCH)

    def follows_fetch(position: int) -> bool:
        return position > 0 and text[position - 1] in loaders

    fetches: list[int] = []
    for position in positions_of({letter, *empty}, text, range(len(text))):
        if text[position] == letter:
            fetches.append(position)
        elif fetches:
            # A wrapper that reads ahead fetches its first batch from a line of its own, and has one left at the end.
            has_one_left = text[position + 1 : position + 2] in graphs.intersection(text[fetches[0] : position])
            yield [fetches[0] - 1] * (has_one_left and follows_fetch(fetches[0])) + fetches, position
            fetches = []
    if fetches:
        yield fetches, None


def _feed_the_graphs(passes: list[tuple[list[int], int | None]], text: str, graphs: set[str]) -> bool:
    """Not so where batches are fetched once, to be used again and again."""
    fed = sum(len(only(graphs, text[fetches[0] : stop or fetches[-1]])) for fetches, stop in passes)
    return fed >= thresholds.FED_BY_LOADER_SHARE * len(only(graphs, text))


def _first_step(outline: Outline, text: str, passes: list[tuple[list[int], int | None]]) -> list[Piece]:
    """A job that has fetched the batches of its first step, and was stopped while it trained on them."""
    forward, backward = outline.used(Kind.FORWARD), outline.used(Kind.BACKWARD)
    trained = only(forward | backward, text)
    batches_used = bool(trained) + sum(a in backward and b in forward for a, b in pairwise(trained))
    if not 0 < batches_used <= sum(len(fetches) for fetches, _ in passes):
        return []
    opening, end = passes[0][0][0], len(text)
    return [Piece(0, 0, opening, end, end, end, start_of(opening), end_before(end), False)]


def _steps_of_pass(text: str, fetches: list[int], stop: int | None, graphs: set[str]) -> list[tuple[int, int]]:
    """Where each opens and is over. Several fetches can feed one step, and a loader can be read ahead."""
    ran = [len(only(graphs, text[first:following])) for first, following in pairwise(fetches)]
    in_a_row = [len(run) for run in re.findall("0*1", "".join("1" if count else "0" for count in ran))]
    per_step = commonest(in_a_row[1:], 1)
    ahead = max(in_a_row[0] - per_step, 0) if in_a_row else 0
    openings = [fetches[0], *fetches[ahead + per_step :: per_step]]
    end = len(text) if stop is None else stop
    if ahead and stop is not None:
        # The batches that were read ahead are worked off after the loader has run out.
        size, steps_left = commonest(filter(None, ran), 1), ahead // per_step
        next_fetch = text.find(text[fetches[0]], stop)
        rest = positions_of(graphs, text, range(fetches[-1], len(text) if next_fetch < 0 else next_fetch))
        rest = rest[: size * (steps_left + 1)]
        openings += rest[size::size]
        end = max(end, rest[-1] + 1) if rest else end
    return list(pairwise([*openings, end]))
