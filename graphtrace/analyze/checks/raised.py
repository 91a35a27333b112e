"""`raised`: a graph raised and the program went on. One that ended its rank is in job_end/crashed.py."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from graphtrace._text import ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import CaughtException
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.finding import Finding, spot_at
from graphtrace.analyze.graphs.identity import Role, role
from graphtrace.analyze.ranks.gaps import lost_end
from graphtrace.analyze.ranks.order import uncaught_error
from graphtrace.analyze.wording import at_step, functions_of, graph_phrase, times
from graphtrace.schema import RAISED


def check(analysis: Analysis) -> Results:
    found: dict[Role, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for rank in analysis.trace.ranks.values():
        executions = rank.executions
        fatal = len(executions) - 1 if uncaught_error(rank) and not lost_end(rank) else None
        roles = [role(graph) for graph in executions.graphs] if RAISED in executions.outcome_index else []
        for index in np.flatnonzero(executions.outcome_index == RAISED).tolist():
            if index != fatal:
                found[roles[executions.graph_index[index]]][rank.number].append(index)
    for by_rank in found.values():
        caught = [CaughtException(number, index + 1) for number, indexes in by_rank.items() for index in indexes]
        yield Linked(_finding(analysis, by_rank), explains=caught)


def _finding(analysis: Analysis, by_rank: dict[int, list[int]]) -> Finding:
    number, indexes = min(by_rank.items(), key=lambda item: item[1][0])
    rank, index = analysis.trace.ranks[number], indexes[0]
    graph, step = rank.executions[index].graph, analysis.step_at(number, index)
    when = f" {times(len(indexes))}{'' if step is None else ', first'}" if len(indexes) > 1 else ""
    message = f"{graph_phrase(graph)} raised an exception on {ranks(by_rank)}{when}{at_step(step)}."
    functions, spot = functions_of([graph]), spot_at(rank, index)
    return Finding("raised", "error", message, list(by_rank), step, index, functions, spot=spot)
