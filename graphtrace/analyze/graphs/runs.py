"""When each graph ran. Each function takes one pass over the executions, however many graphs there are."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from graphtrace.model import Executions, Graph

Key = TypeVar("Key", bound=Hashable)


def executed_graphs(executions: Executions) -> list[Graph]:
    return [graph for graph, calls in zip(executions.graphs, executions.call_counts().tolist(), strict=True) if calls]


def first_runs(executions: Executions) -> dict[Graph, int]:
    """The index of each executed graph's first execution, earliest first."""
    firsts = np.full(len(executions.graphs), len(executions))
    np.minimum.at(firsts, executions.graph_index, np.arange(len(executions)))
    return {executions.graphs[executions.graph_index[i]]: i for i in sorted(firsts.tolist()) if i < len(executions)}


def runs_by(executions: Executions, key: Callable[[Graph], Key]) -> dict[Key, NDArray[np.intp]]:
    """The indexes of the executions, in order, for each key that a graph has."""
    numbers: dict[Key, int] = {}
    codes = [numbers.setdefault(key(graph), len(numbers)) for graph in executions.graphs]
    column = np.array(codes, np.min_scalar_type(len(numbers)))[executions.graph_index]
    ends = np.cumsum(np.bincount(column, minlength=len(numbers)))
    return dict(zip(numbers, np.split(np.argsort(column, kind="stable"), ends), strict=False))
