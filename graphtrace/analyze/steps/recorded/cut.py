"""An outline cut into steps."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple, TypeVar

T = TypeVar("T", bound=Hashable)


class Piece(NamedTuple):
    """What one stretch of an outline holds of one step. Only a gap splits a step into several.

    opening   fetches, passes and the optimizer
    after     what most steps run after the optimizer, such as a compiled average of the loss
    aside     evaluation, an epoch's end, and all else that is in no step's time
    end
    """

    step: int
    stretch: int
    opening: int
    after: int
    aside: int
    end: int
    start: int  # a moment
    stop: int
    is_over: bool  # whether what ends the step was seen
    opens_unseen: bool = False  # right after the step before, rather than with the event at `opening`


def start_of(position: int) -> int:
    """The moment at which an event began."""
    return 2 * position


def end_before(position: int) -> int:
    """The moment at which the event before this position ended."""
    return 2 * position - 1


def commonest(values: Iterable[T], default: T) -> T:
    return next((value for value, _ in Counter(values).most_common(1)), default)


def first_of(letters: set[str], text: str, start: int = 0) -> int | None:
    return next((position for position in range(start, len(text)) if text[position] in letters), None)


def positions_of(letters: set[str], text: str, within: range) -> list[int]:
    return [position for position in within if text[position] in letters]


def only(letters: set[str], text: str) -> str:
    return "".join(filter(letters.__contains__, text))
