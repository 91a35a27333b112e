"""Chooses for each rank the best facts that it has, and cuts each distinct outline once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable

from graphtrace.analyze.steps.alphabet import Alphabet
from graphtrace.analyze.steps.recorded.borders import Borders
from graphtrace.analyze.steps.recorded.by_loader import cut_by_loader
from graphtrace.analyze.steps.recorded.by_marks import cut_by_marks
from graphtrace.analyze.steps.recorded.by_optimizer import cut_by_optimizer
from graphtrace.analyze.steps.recorded.outline import UPDATES, Kind, Legend, Outline, has_step_facts, outlines_of
from graphtrace.analyze.steps.recorded.table import RecordedSteps
from graphtrace.analyze.steps.table import Source
from graphtrace.model import Rank

_BEST_FIRST = (
    (Source.MARKS, (Kind.MARK,), cut_by_marks),
    (Source.OPTIMIZER, (*UPDATES, Kind.UNFINISHED_UPDATE, Kind.SCALER), cut_by_optimizer),
    (Source.LOADER, (Kind.FETCH,), cut_by_loader),
)
_MOST_GUIDES = 8


def recorded_steps(ranks: Collection[Rank], alphabet: Alphabet, finished: set[int]) -> dict[int, RecordedSteps]:
    """For the ranks whose facts give steps. Those in `finished` came to their end without an exception."""
    if not any(map(has_step_facts, ranks)):
        return {}
    legend = Legend(alphabet)
    alike: dict[tuple[object, bool], list[Outline]] = defaultdict(list)
    for outline in outlines_of([rank for rank in ranks if rank.order_source == "graphtrace"], legend):
        alike[(outline.key, outline.rank.ended), outline.rank.number in finished].append(outline)
    for outline, *_ in alike.values():
        first_update = min(map(outline.text.find, outline.used(*UPDATES)), default=0)
        legend.early.update(outline.text[: min(first_update, outline.stretches[0].stop)])
    guides = sorted((outlines[0] for outlines in alike.values()), key=lambda outline: -len(outline.text))[:_MOST_GUIDES]
    steps: dict[int, RecordedSteps] = {}
    for (_, is_finished), outlines in alike.items():
        if borders := _borders(outlines[0], () if is_finished else guides, alphabet, is_finished):
            steps |= {outline.rank.number: RecordedSteps(outline, borders) for outline in outlines}
    return steps


def _borders(outline: Outline, guides: Iterable[Outline], alphabet: Alphabet, finished: bool) -> Borders | None:
    """A rank that stopped in its first step has the source of one that went on from there."""
    longest = next((guide for guide in guides if outline.text and guide.text.startswith(outline.text)), outline)
    for source, kinds, cut in _BEST_FIRST:
        if longest.used(*kinds) and (pieces := cut(outline, finished)):
            return Borders(source, pieces, outline, alphabet.spell(outline.rank), finished)
    return None
