"""Telling pipeline stages from replicas, where both run the same functions in the same order."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.graphs.identity import structure
from graphtrace.analyze.ranks.programs import Program
from graphtrace.analyze.steps.alphabet import letter_codes

_SAMPLE = 30_000


def are_stages(analysis: Analysis, program: Program) -> bool:
    """Stages compute different gradients, and one waits for another before it can."""
    if len(program.numbers) < 2:
        return False
    ranks = (analysis.ranks[number] for number in program.numbers)
    gradients = {frozenset(structure(graph) for graph in rank.graphs if graph.kind == "backward") for rank in ranks}
    return len(gradients) > 1 and _take_turns(analysis, program.numbers)


def _take_turns(analysis: Analysis, numbers: list[int]) -> bool:
    """Whether one rank usually pauses before its backward graphs for longer than another's whole pass takes."""
    passes = [found for number in numbers if (found := _passes(analysis, number)) is not None]
    if len(passes) < 2:
        return False
    size = min(found.shape[1] for found in passes)
    pauses, lengths = np.stack([found[:, :size] for found in passes], axis=1)
    return bool(np.mean(pauses.max(axis=0) > lengths.min(axis=0)) >= thresholds.STAGES_TAKE_TURNS_SHARE)


def _passes(analysis: Analysis, number: int) -> NDArray[np.int64] | None:
    """For each turn from forward to backward graphs: the pause there, and the time with the two graphs around it."""
    executions = analysis.ranks[number].executions
    if not executions.timed:
        return None
    letters, alphabet = letter_codes(analysis.order_of[number].text[:_SAMPLE]), analysis.alphabet
    forward, backward = (np.isin(letters, list(map(ord, kind))) for kind in (alphabet.forward, alphabet.backward))
    turns = np.flatnonzero(forward[:-1] & backward[1:])[1:]  # the first holds the backward graph's compile
    starts, ends = executions.start_ns, executions.start_ns + executions.duration_ns
    return np.stack([starts[turns + 1] - ends[turns], ends[turns + 1] - starts[turns]]) if len(turns) > 1 else None
