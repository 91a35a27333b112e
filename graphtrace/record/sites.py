"""The places at which events other than graph calls and marks happen. Each is described once."""

from collections import Counter
from collections.abc import Hashable
from itertools import count
from typing import NamedTuple

from graphtrace import schema

# Of each kind. Past the first number a site loses what varies most, such as its shape, and past the second, its place.
_MOST_IN_FULL = 2000
_MOST_IN_BRIEF = 4000
IN_FULL, IN_BRIEF, BARE = range(3)


class Site(NamedTuple):
    tag: int
    series: str | None  # events of one series are numbered


class Sites:
    """Safe on the job's threads."""

    def __init__(self) -> None:
        self.known: dict[Hashable, Site] = {}  # by whatever key their probe chooses
        self._numbers = count()
        self._counts: Counter[str] = Counter()

    def detail_for(self, kind: str) -> int:
        """How much a new site may tell apart."""
        return (self._counts[kind] >= _MOST_IN_FULL) + (self._counts[kind] >= _MOST_IN_BRIEF)

    def new(self, kind: str, series: str | None) -> Site:
        self._counts[kind] += 1
        return Site(next(self._numbers) << schema.KIND_BITS | schema.KIND_SITE, series)
