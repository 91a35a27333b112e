"""A rank's usual step, the steps that differ from it, and where its time goes."""

from collections import Counter
from functools import lru_cache

import numpy as np

from graphtrace._text import number_ranges
from graphtrace.analyze.graphs.identity import role
from graphtrace.analyze.steps.table import Steps
from graphtrace.model import Rank
from graphtrace.report.folding import folds
from graphtrace.report.html.graph_data import graph_outline
from graphtrace.report.html.graph_table import GraphTable
from graphtrace.report.html.payload.steps import Repeat, StepPart, StepPattern, StepSummary, Surplus, UsualStep
from graphtrace.report.html.scope import Scope, Window

MOST_PATTERNS = 30
MOST_SHOWN_CALLS = 2000
_MOST_RANGES = 6
_MOST_SAMPLED_STEPS = 101


def step_summary(rank: Rank, scope: Scope, table: GraphTable) -> StepSummary | None:
    steps, window = scope.analysis.steps[rank.number], scope.window(rank)
    if not window.steps:
        return None
    held = slice(window.steps.start, window.steps.stop)
    patterns, firsts = np.unique(steps.pattern[held], return_index=True)
    usual = [] if steps.usual is None else _commonest_graphs(rank, steps, steps.usual)
    examples = [window.steps[first] for first in sorted(firsts[patterns > 0].tolist())]
    return {
        "count": len(window.steps),
        "source": steps.source.value,
        "warmUp": steps.warm_up,
        "usual": None if steps.usual is None else _pattern(rank, steps, window, steps.usual, usual),
        "others": [_pattern(rank, steps, window, step, usual) for step in examples[:MOST_PATTERNS]],
        "morePatterns": len(examples[MOST_PATTERNS:]),
        "time": usual_step_data(scope, table, rank.number) if rank in scope.leading else None,
    }


def has_step_times(rank: Rank, steps: Steps) -> bool:
    """Records with no ends would make all of a step look like time between graphs."""
    return steps.timed and rank.order_source != "single-records"


def usual_step_data(scope: Scope, table: GraphTable, number: int | None = None) -> UsualStep | None:
    """Without a rank, the one that `check` gives, unless the report lacks its rank."""
    time = scope.analysis.usual_step_time(number)
    if time and time.rank not in scope.ranks:
        time = next(filter(None, map(scope.analysis.usual_step_time, scope.ranks)), None)
    if time is None:
        return None
    parts: list[StepPart] = [
        {
            "kind": part.kind,
            "name": part.name,
            "duration": part.ns,
            "graph": graph_outline(part.graph, table, table.timing[part.graph]) if part.graph else None,
        }
        for part in time.parts
    ]
    return {
        "rank": time.rank,
        "duration": time.ns,
        "steps": len(time.steps),
        "launch": time.launch_times,
        "parts": parts,
    }


def _commonest_graphs(rank: Rank, steps: Steps, example: int) -> list[int]:
    """Steps of one pattern run the same functions, but after a recompile other graphs."""
    alike = np.flatnonzero(steps.pattern == steps.pattern[example])
    sample = alike[np.linspace(0, len(alike) - 1, min(len(alike), _MOST_SAMPLED_STEPS), dtype=int)]
    versions = (rank.executions.graph_index[steps.first[step] : steps.end[step]].tobytes() for step in sample[::-1])
    calls: list[int] = np.frombuffer(Counter(versions).most_common(1)[0][0], rank.executions.graph_index.dtype).tolist()
    return calls


def _pattern(rank: Rank, steps: Steps, window: Window, example: int, usual: list[int]) -> StepPattern:
    alike = np.flatnonzero(steps.pattern[window.steps.start : window.steps.stop] == steps.pattern[example])
    calls = _commonest_graphs(rank, steps, example)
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
