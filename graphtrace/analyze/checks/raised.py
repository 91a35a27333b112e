"""`raised`: a graph raised and the program went on. One that ended its rank is in job_end/crashed.py."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from graphtrace._text import ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import CaughtException
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.evidence.last_state.standing import has_facts, standings
from graphtrace.analyze.finding import Finding, spot_at
from graphtrace.analyze.graphs.identity import Role, role
from graphtrace.analyze.ranks.gaps import lost_end
from graphtrace.analyze.ranks.order import uncaught_error
from graphtrace.analyze.wording import at_step, functions_of, graph_phrase, times
from graphtrace.model import Rank
from graphtrace.schema import RAISED


def check(analysis: Analysis) -> Results:
    found: dict[Role, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for rank in analysis.trace.ranks.values():
        executions = rank.executions
        if not len(raised := np.flatnonzero(executions.outcome_index == RAISED)):
            continue
        fatal = len(executions) - 1 if uncaught_error(rank) and not lost_end(rank) else None
        in_vain = _raised_in_a_wait(analysis, rank)
        roles = [role(graph) for graph in executions.graphs]
        for index in raised.tolist():
            if index not in (fatal, in_vain):
                found[roles[executions.graph_index[index]]][rank.number].append(index)
    for by_rank in found.values():
        caught = [CaughtException(number, index + 1) for number, indexes in by_rank.items() for index in indexes]
        yield Linked(_finding(analysis, by_rank), explains=caught)


def _raised_in_a_wait(analysis: Analysis, rank: Rank) -> int | None:
    """The execution whose collective failed at the end, which is told with the job's end."""
    standing = standings(analysis).get(rank.number) if rank.probes and has_facts(analysis) else None
    call = standing.calls[0] if standing and standing.has_failed_call else None
    return call.next_index - 1 if call and call.graph else None


def _finding(analysis: Analysis, by_rank: dict[int, list[int]]) -> Finding:
    number, indexes = min(by_rank.items(), key=lambda item: item[1][0])
    rank, index = analysis.trace.ranks[number], indexes[0]
    graph, step = rank.executions[index].graph, analysis.step_at(number, index)
    when = f" {times(len(indexes))}{'' if step is None else ', first'}" if len(indexes) > 1 else ""
    message = f"{graph_phrase(graph)} raised an exception on {ranks(by_rank)}{when}{at_step(step)}."
    functions, spot = functions_of([graph]), spot_at(rank, index)
    return Finding("raised", "error", message, list(by_rank), step, index, functions, spot=spot)
