"""Where one rank spent a slow step."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from graphtrace.analyze import thresholds
from graphtrace.analyze.steps.table import Steps
from graphtrace.analyze.wording import place, slot_phrase, with_notes
from graphtrace.model import Graph

_NAMES = {"loader": "a loader's fetch", "optimizer": "the optimizer's step", "gc": "the garbage collector"}


class Pause(NamedTuple):
    phrase: str
    is_wait: bool  # for other ranks
    position: int | None  # of the execution that it lies in or before
    graphs: list[Graph]
    row: int | None = None  # of the event that it lies in, if that is no execution


def longest_pause(steps: Steps, step: int) -> Pause:
    pause = _among_graphs(steps, step)
    row = _main_row(steps, step)
    if row is None:
        return pause
    event = steps.rank.timeline[row]
    if event.graph and pause.position is not None:
        return pause
    where = place(event.location.filename, event.location.line) if event.location else ""
    phrase = f"in {with_notes(_NAMES.get(event.kind, event.name), where)}"
    return Pause(phrase, event.kind == "collective", pause.position, [], None if event.graph else row)


def _among_graphs(steps: Steps, step: int) -> Pause:
    first, executions = int(steps.first[step]), steps.rank.executions
    own = executions[first : int(steps.end[step])]
    if not len(own):
        return Pause("outside any graph", False, None, [])
    gaps = np.append(own.start_ns, steps.end_ns[step]) - np.append(steps.start_ns[step], own.start_ns + own.duration_ns)
    inside = own.duration_ns.max() >= gaps.max()
    position = first + int((own.duration_ns if inside else gaps).argmax())
    if position == len(executions):
        return Pause("outside any graph", False, None, [])
    graph, before = executions[position].graph, executions[max(position - 1, 0)].graph
    is_wait = bool(inside and graph.collectives)
    return Pause(slot_phrase(before, graph, inside), is_wait, position, [graph] if inside else [before, graph])


def _main_row(steps: Steps, step: int) -> int | None:
    """The innermost of those that took most of the step. A collective goes first: the rest only hold the wait."""
    timeline = steps.rank.timeline
    rows = np.arange(*np.searchsorted(timeline.start_ns, [steps.start_ns[step], steps.end_ns[step]]))
    long = rows[timeline.duration_ns[rows] >= thresholds.MAIN_PLACE_SHARE * steps.duration_ns[step]]
    known: list[int] = [row for row in long.tolist() if timeline[row].kind != "unknown"]
    return max(reversed(known), key=lambda row: timeline[row].kind == "collective", default=None)
