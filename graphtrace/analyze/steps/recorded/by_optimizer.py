"""Step k ends with the k-th round of optimizer steps. The next opens with its first fetch or graph."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from graphtrace.analyze import thresholds
from graphtrace.analyze.steps.recorded.cut import Piece, commonest, end_before, first_of, only, start_of
from graphtrace.analyze.steps.recorded.outline import GRAPHS, PASSES, UPDATES, Kind, Outline
from graphtrace.analyze.steps.recorded.rounds import Round, Rounds


def cut_by_optimizer(outline: Outline, finished: bool) -> list[Piece]:
    rounds = Rounds(outline, finished)
    every = [each for stretch in rounds.by_stretch for each in stretch]
    if len(every) == 1 and not outline.rank.gaps and _only_warmed_up(outline, every[0]):
        return []
    habits = _Habits(outline, rounds.by_stretch)
    pieces: list[Piece] = []
    for number, step in enumerate(rounds.first_steps()):
        if step is not None:
            ends_well = finished and number == len(outline.stretches) - 1
            pieces += _pieces(outline, habits, number, rounds.by_stretch[number], step, ends_well)
    return pieces


def _only_warmed_up(outline: Outline, only_round: Round) -> bool:
    work, tail = outline.used(*GRAPHS, Kind.FETCH), outline.text[only_round.end :]
    before = max(len(only(work, outline.text[: only_round.end])), 1)
    return len(only(work, tail)) > thresholds.WARM_UP_UPDATE_RATIO * before


class _Habits:
    """How this rank's steps usually open, and what usually follows their optimizer."""

    def __init__(self, outline: Outline, by_stretch: list[list[Round]]) -> None:
        text = outline.text
        self._fetches, self._empty = outline.used(Kind.FETCH), outline.used(Kind.EMPTY_FETCH)
        self._graphs, self._collectives = outline.used(*GRAPHS), outline.used(Kind.COLLECTIVE)
        self._training = outline.used(*PASSES, *UPDATES, Kind.UNFINISHED_UPDATE, Kind.SCALER)
        head = text[: by_stretch[0][0].end if by_stretch[0] else outline.stretches[0].stop]
        between = [text[a.end : b.end] for rounds in by_stretch for a, b in pairwise(rounds)]
        usual, early = commonest(between, head), outline.legend.early.union(head)
        self._leading = self._lead_in(usual, early)
        if not between:
            self._leading |= self._lead_in(text[len(head) :], early)
        self._loader = self._leading & self._fetches
        self.is_blind = not self._leading and outline.used(*PASSES).isdisjoint(usual)  # nothing shows when a step opens
        opening = self._opening(usual) or 0
        self._trailing = {x for x in self._graphs.intersection(usual[:opening]) if usual.count(x, 0, opening) == 1}
        self._usual_graphs = only(self._graphs, usual[opening:])
        self.split = cache(self._split)

    def _lead_in(self, text: str, early: set[str]) -> set[str]:
        """What also came before the first optimizer step leads into a step. The rest trails the step before."""
        leading = only(early - self._empty, text[: first_of(self._training, text)])
        fetch = first_of(self._fetches, leading)
        return set(leading if fetch is None else leading[: fetch + 1])

    def _split(self, text: str) -> tuple[int, int | None, bool]:
        """Of what follows a round: where the aside begins, where the next step opens, and whether it had to wait."""
        opening = self._opening(text)
        aside = self.trailing_end(text[:opening])
        return aside, opening, not self._collectives.issuperset(text[aside:opening])

    def trailing_end(self, text: str) -> int:
        aside, left = 0, set(self._trailing)
        for position, letter in enumerate(text):
            if letter in left:
                aside = position + 1
                left.remove(letter)
            elif letter not in self._collectives:
                break
        return aside

    def first_opening(self, text: str) -> int | None:
        """Graphs that run before a whole usual step, and before its loader is used, are a warm-up."""
        graphs = only(self._graphs, text)
        surplus = len(graphs) - len(self._usual_graphs)
        start = 0
        if self._loader.isdisjoint(text) and surplus > 0 and graphs.endswith(self._usual_graphs):
            start = [position for position, letter in enumerate(text) if letter in self._graphs][surplus - 1] + 1
        opening = self._opening(text[start:])
        return None if opening is None else start + opening

    def _opening(self, text: str) -> int | None:
        # Frameworks fetch for training and for evaluation from one line. A loader that ran out fed the evaluation.
        before_training = text[: first_of(self._training, text)]
        start = max((before_training.rfind(letter) + 1 for letter in self._empty), default=0)
        loader_is_used = not self._loader.isdisjoint(text[start:])
        opening = first_of(self._leading if loader_is_used else self._leading | self._training, text, start)
        if opening is None:
            return None
        # One fetch from a new loader feeds this step, as when a second phase has a loop of its own.
        fetched = only(self._fetches, text[start:opening])
        if not fetched or fetched.count(fetched[-1]) > 1:
            return opening
        fetch = text.rfind(fetched[-1], 0, opening)
        was_evaluated = loader_is_used and not self._graphs.isdisjoint(text[fetch:opening])
        return opening if was_evaluated else fetch


def _pieces(
    outline: Outline, habits: _Habits, number: int, rounds: list[Round], step: int, ends_well: bool
) -> Iterator[Piece]:
    text, stretch = outline.text, outline.stretches[number]
    ends = [*(each.end for each in rounds), stretch.stop]
    opening: int | None = stretch.start
    if number == 0:
        opening = habits.first_opening(text[: ends[0]])
        opening = min(opening or 0, rounds[0].first) if rounds else opening
    start, unseen = start_of(opening or 0), False
    for position, (after, following) in enumerate(pairwise(ends)):
        aside, next_opening, paused = habits.split(text[after:following])
        if position == len(rounds) - 1 and ends_well:
            aside, next_opening = habits.trailing_end(text[after:following]), None
        elif next_opening is None and habits.is_blind and not paused:
            next_opening = aside
        end = stretch.stop if next_opening is None else after + next_opening
        stop = end_before(after + aside)
        yield Piece(step + position, number, opening or 0, after, after + aside, end, start, stop, True, unseen)
        opening = None if next_opening is None else end
        start, unseen = start_of(end) if paused else stop, habits.is_blind and not paused
    if opening is not None and not ends_well:
        stop = stretch.stop
        yield Piece(step + len(rounds), number, opening, stop, stop, stop, start, end_before(stop), False, unseen)
