"""The events of a rank that bear on its steps, spelled as a string. Ranks with equal outlines are cut once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphtrace import schema
from graphtrace._cores import map_on_cores
from graphtrace._recomputed import recomputed
from graphtrace.analyze.steps.alphabet import Alphabet, text_of
from graphtrace.analyze.steps.recorded.gap_rows import gap_rows
from graphtrace.model import Rank, Site, Timeline

_NEVER = np.iinfo(np.int64).max
_LEFT_OUT = -1
_KIND_NUMBERS = {"loader": 1, "optimizer": 2, "collective": 3}


class Kind(Enum):
    GRAPH = auto()  # one that is none of the next three
    FORWARD = auto()
    BACKWARD = auto()
    COMPILED_UPDATE = auto()
    UPDATE = auto()  # an optimizer's eager step
    UNFINISHED_UPDATE = auto()
    SCALER = auto()
    FETCH = auto()
    EMPTY_FETCH = auto()
    COLLECTIVE = auto()
    MARK = auto()


GRAPHS = (Kind.GRAPH, Kind.FORWARD, Kind.BACKWARD, Kind.COMPILED_UPDATE)
PASSES = (Kind.FORWARD, Kind.BACKWARD)
UPDATES = (Kind.UPDATE, Kind.COMPILED_UPDATE)


class Symbol(NamedTuple):
    """What a letter stands for."""

    kind: Kind
    identity: object = None
    series: str | None = None
    optimizer: str | None = None  # its class
    part: int = 0  # of a compiled optimizer's step
    role: str = ""  # a graph's letter in the order


class Legend:
    """The letters of all outlines of a trace."""

    def __init__(self, alphabet: Alphabet) -> None:
        self.symbols: dict[str, Symbol] = {}
        self.early: set[str] = set()  # what some rank ran before its first optimizer step
        self._alphabet = alphabet
        self._codes: dict[Symbol, int] = {}
        self._letters: dict[Kind, set[str]] = defaultdict(set)
        self._codes_of = cache(self._work_out_codes)

    def letters(self, *kinds: Kind) -> set[str]:
        return {letter for kind in kinds for letter in self._letters[kind]}

    def code(self, symbol: Symbol) -> int:
        if symbol not in self._codes:
            letter = chr(self._codes.setdefault(symbol, len(self._codes)))
            self.symbols[letter] = symbol
            self._letters[symbol.kind].add(letter)
        return self._codes[symbol]

    def codes_by_outcome(self, sites: list[Site]) -> NDArray[np.int32]:
        """By site and outcome."""
        return np.array([self._codes_of(self._symbol(site)) for site in sites], np.int32).reshape(
            -1, len(schema.OUTCOMES)
        )

    def _work_out_codes(self, symbol: Symbol | None) -> list[int]:
        codes = [self.code(symbol) if symbol else _LEFT_OUT] * len(schema.OUTCOMES)
        if symbol and symbol.kind is Kind.FETCH:
            codes[schema.RAISED] = self.code(symbol._replace(kind=Kind.EMPTY_FETCH))
        elif symbol and symbol.kind in UPDATES:
            unfinished = Kind.UNFINISHED_UPDATE if symbol.kind is Kind.UPDATE else Kind.GRAPH
            codes[schema.RAISED] = codes[schema.OPEN] = self.code(Symbol(unfinished, role=symbol.role))
        return codes

    def _symbol(self, site: Site) -> Symbol | None:
        if graph := site.graph:
            role = self._alphabet.letter(graph)
            if optimizer := graph.optimizer:
                return Symbol(Kind.COMPILED_UPDATE, graph.optimizer_number, None, optimizer, graph.optimizer_part, role)
            kind = {"forward": Kind.FORWARD, "backward": Kind.BACKWARD}.get(graph.kind, Kind.GRAPH)
            return Symbol(kind, role=role)
        if site.kind == "optimizer":
            return Symbol(Kind.UPDATE, site.series, site.series, site.name.rpartition("#")[2].removesuffix(".step"))
        if site.kind == "loader":
            return Symbol(Kind.FETCH, site.series, site.series)
        if site.kind == "step":
            return Symbol(Kind.MARK, None, site.series)
        if site.kind == "collective":
            return Symbol(Kind.COLLECTIVE, (site.name, site.location and site.location.line, site.called))
        return Symbol(Kind.SCALER, site.location and site.location.line, site.series) if _is_scaler(site) else None


@dataclass(eq=False)
class Outline:
    rank: Rank
    legend: Legend
    text: str
    is_spelled: bytes  # a bit for each row of the timeline
    reach: dict[int, int]  # for an optimizer's step with other events inside, the position that follows them
    stretches: list[range]  # the positions between gaps
    stretch_rows: list[int]  # the row at which each of them begins, then the timeline's length

    @recomputed
    def rows(self) -> NDArray[np.intp]:
        """In the timeline, of each letter."""
        return np.unpackbits(np.frombuffer(self.is_spelled, np.uint8)).view(bool).nonzero()[0]

    @property
    def key(self) -> object:
        """Equal for outlines that are cut alike. Past a gap, that depends on the rank's own numbers."""
        return self.rank.number if self.rank.gaps else (self.text, tuple(self.reach.items()))

    def used(self, *kinds: Kind) -> set[str]:
        return {letter for letter in self.legend.letters(*kinds) if letter in self.text}

    def number(self, position: int) -> int | None:
        """Of that event in its series."""
        number = int(self.rank.timeline.number[self.rows[position]])
        return None if number < 0 else number

    def final_count(self, series: str | None) -> int | None:
        """How many events the series had in all, if the last gap does not leave that open."""
        is_counted = (self.rank.timeline.number[self.stretch_rows[-2] :] >= 0).any()
        return self.rank.counts.get(series or "") if is_counted else None


def has_step_facts(rank: Rank) -> bool:
    sites = rank.timeline.sites
    return any(site.graph.optimizer if site.graph else site.kind in ("step", "optimizer", "loader") for site in sites)


def outlines_of(ranks: Sequence[Rank], legend: Legend) -> Iterator[Outline]:
    tables = [legend.codes_by_outcome(rank.timeline.sites) for rank in ranks]
    spelled = map_on_cores(lambda position: _spell(ranks[position], tables[position]), range(len(ranks)))
    texts: dict[str, str] = {}
    for rank, (text, is_spelled, reach, stretches, borders) in zip(ranks, spelled, strict=True):
        yield Outline(rank, legend, texts.setdefault(text, text), is_spelled, reach, stretches, borders)


def _spell(rank: Rank, by_outcome: NDArray[np.int32]) -> tuple[str, bytes, dict[int, int], list[range], list[int]]:
    timeline = rank.timeline
    codes = _codes(timeline, by_outcome)
    kinds = np.array([_KIND_NUMBERS.get(site.kind, 0) for site in timeline.sites], np.int8).take(timeline.site_index)
    fetches, updates, collectives = (np.flatnonzero(kinds == number) for number in _KIND_NUMBERS.values())
    codes[_nested(timeline, fetches)] = codes[_nested(timeline, updates)] = _LEFT_OUT
    codes[_in_the_background(timeline, fetches)] = _LEFT_OUT
    if (codes[fetches] != _LEFT_OUT).any():
        # Without a loader, a collective can be the first sign of a step, as FSDP's gathering of weights is.
        codes[collectives] = _LEFT_OUT
    rows, updates = np.flatnonzero(codes != _LEFT_OUT), updates[codes[updates] != _LEFT_OUT]
    borders = [0, *gap_rows(rank), len(timeline)]
    stretches = [range(*pair) for pair in pairwise(np.searchsorted(rows, borders).tolist())]
    is_spelled = np.packbits(codes != _LEFT_OUT).tobytes()
    return text_of(codes[rows]), is_spelled, _reach(timeline, rows, updates), stretches, borders


def _is_scaler(site: Site) -> bool:
    return site.kind == "span" and (site.series or "").startswith(schema.SCALER_SERIES)


def _codes(timeline: Timeline, by_outcome: NDArray[np.int32]) -> NDArray[np.int32]:
    codes = by_outcome[:, schema.RETURNED].take(timeline.site_index)
    odd = np.flatnonzero(timeline.outcome_index != schema.RETURNED)
    codes[odd] = by_outcome[timeline.site_index[odd], timeline.outcome_index[odd]]
    return codes


def _ends(timeline: Timeline, rows: NDArray[np.intp]) -> NDArray[np.int64]:
    """An event whose end was lost before a later one of its site began encloses nothing."""
    ends = timeline.start_ns[rows] + np.maximum(timeline.duration_ns[rows], 0)
    is_open = np.flatnonzero(timeline.outcome_index[rows] == schema.OPEN)
    if len(is_open):
        last_of_site = dict(zip(timeline.site_index[rows].tolist(), range(len(rows)), strict=True))
        ends[np.intersect1d(is_open, list(last_of_site.values()))] = _NEVER
    return ends


def _reach(timeline: Timeline, rows: NDArray[np.intp], updates: NDArray[np.intp]) -> dict[int, int]:
    ends = _ends(timeline, updates)
    encloses = timeline.start_ns.take(updates + 1, mode="clip") < ends
    positions = np.searchsorted(rows, updates[encloses])
    following = np.searchsorted(rows, np.searchsorted(timeline.start_ns, ends[encloses]))
    return {at: end for at, end in zip(positions.tolist(), following.tolist(), strict=True) if end > at + 1}


def _nested(timeline: Timeline, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """Those that began inside another of them, as when a wrapper's step calls an optimizer's."""
    return rows[1:][timeline.start_ns[rows[1:]] < np.maximum.accumulate(_ends(timeline, rows))[:-1]]


def _in_the_background(timeline: Timeline, fetches: NDArray[np.intp]) -> NDArray[np.intp]:
    """A thread that only prefetches is ahead of the steps by a margin that differs from rank to rank."""
    threads = timeline.thread
    if not len(fetches) or (threads == threads[0]).all() or not len(work := timeline.rows_of("graph", "optimizer")):
        return fetches[:0]
    return fetches[~np.isin(threads[fetches], threads[work])]
