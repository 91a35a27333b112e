"""A rank's usual step, the steps that differ from it, and where the time of all steps went."""

from collections import Counter
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from graphtrace._text import number_ranges
from graphtrace.analyze.graphs.identity import role
from graphtrace.analyze.steps.table import LOST, Steps
from graphtrace.model import Rank
from graphtrace.report.folding import folds
from graphtrace.report.html.payload.steps import Repeat, StepPattern, StepShares, StepSummary, Surplus
from graphtrace.report.html.scope import Window

MOST_PATTERNS = 30
MOST_SHOWN_CALLS = 2000
_MOST_RANGES = 6


def step_summary(rank: Rank, steps: Steps, window: Window) -> StepSummary | None:
    if not window.steps:
        return None
    held = slice(window.steps.start, window.steps.stop)
    patterns, firsts = np.unique(steps.pattern[held], return_index=True)
    usual = [] if steps.usual is None else _calls(rank, steps, steps.usual)
    examples = [window.steps[first] for first in sorted(firsts[patterns > 0].tolist())]
    timed = has_step_times(rank, steps)
    return {
        "count": len(window.steps),
        "source": steps.source.value,
        "warmUp": steps.warm_up,
        "usual": None if steps.usual is None else _pattern(rank, steps, window, steps.usual, usual),
        "others": [_pattern(rank, steps, window, step, usual) for step in examples[:MOST_PATTERNS]],
        "morePatterns": len(examples[MOST_PATTERNS:]),
        "shares": _shares(steps, held) if timed else None,
        "median": _median(steps.duration_ns[held][steps.pattern[held] != LOST]) if timed else None,
    }


def has_step_times(rank: Rank, steps: Steps) -> bool:
    """Records with no ends would make all of a step look like time between graphs."""
    return steps.timed and rank.order_source != "single-records"


def _shares(steps: Steps, held: slice) -> StepShares:
    return {
        "graphs": int(steps.graph_ns[held].sum()),
        "between": int(steps.between_ns[held].sum()),
        "compiling": int(steps.compile_ns[held].sum()),
    }


def _median(times: NDArray[np.int64]) -> int | None:
    middle = (len(times) - 1) // 2
    return int(np.partition(times, middle)[middle]) if len(times) else None


def _calls(rank: Rank, steps: Steps, step: int) -> list[int]:
    calls: list[int] = rank.executions.graph_index[steps.first[step] : steps.end[step]].tolist()
    return calls


def _pattern(rank: Rank, steps: Steps, window: Window, example: int, usual: list[int]) -> StepPattern:
    alike = np.flatnonzero(steps.pattern[window.steps.start : window.steps.stop] == steps.pattern[example])
    calls = _calls(rank, steps, example)
    return {
        "example": example,
        "count": len(alike),
        "steps": number_ranges((alike + window.steps.start).tolist(), _MOST_RANGES),
        "calls": len(calls),
        "sequence": _folded(tuple(calls[:MOST_SHOWN_CALLS])),
        "cut": len(calls) > MOST_SHOWN_CALLS,
        "adds": _surplus(rank, calls, usual),
        "lacks": _surplus(rank, usual, calls),
    }


@lru_cache(maxsize=256)
def _folded(calls: tuple[int, ...]) -> list[int | Repeat]:
    items: list[int | Repeat] = []
    for fold in folds(np.array(calls, np.int64), 0, len(calls), np.empty(0, np.int64)):
        once = calls[fold.start : fold.start + fold.period]
        items += once if fold.count == 1 else [Repeat(times=fold.count, sequence=_folded(once))]
    return items


def _surplus(rank: Rank, calls: list[int], others: list[int]) -> list[Surplus]:
    """The graphs whose function `calls` runs more often than `others` does, and by how much."""
    graphs = rank.executions.graphs
    roles = {index: role(graphs[index]) for index in {*calls, *others}}
    examples = {roles[index]: index for index in calls}
    more = Counter(map(roles.__getitem__, calls)) - Counter(map(roles.__getitem__, others))
    return [{"graph": examples[each], "times": times} for each, times in more.items()]
