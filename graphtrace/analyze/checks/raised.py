"""Findings about graphs that raised."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from graphtrace._text import ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.finding import Finding, spot_at
from graphtrace.analyze.graphs.identity import Role, role
from graphtrace.analyze.wording import at_step, functions_of, graph_phrase, times
from graphtrace.schema import RAISED


def find_raised(analysis: Analysis) -> Iterator[Finding]:
    """Exceptions that the program survived. One that ended its rank is part of the verdict on how the job ended."""
    found: dict[Role, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for rank in analysis.trace.ranks.values():
        executions = rank.executions
        ended_it = len(executions) - 1 if rank.processes and rank.processes[0].error else None
        roles = [role(graph) for graph in executions.graphs] if RAISED in executions.outcome_index else []
        for index in np.flatnonzero(executions.outcome_index == RAISED).tolist():
            if index != ended_it:
                found[roles[executions.graph_index[index]]][rank.number].append(index)
    for by_rank in found.values():
        number, indexes = min(by_rank.items(), key=lambda item: item[1][0])
        rank, step = analysis.trace.ranks[number], analysis.step_at(number, indexes[0])
        graph = rank.executions[indexes[0]].graph
        often = f" {times(len(indexes))}, first" if len(indexes) > 1 else ""
        message = f"{graph_phrase(graph)} raised an exception on {ranks(by_rank)}{often}{at_step(step)}."
        yield Finding(
            "raised",
            "error",
            message,
            list(by_rank),
            step,
            indexes[0],
            functions_of([graph]),
            spot=spot_at(rank, indexes[0]),
        )
