"""Ranks whose record is not whole. Past lost executions, positions and step numbers are lost too."""

from __future__ import annotations

from dataclasses import replace

from graphtrace.model import Rank


def lost_end(rank: Rank) -> bool:
    """As when the recorder stopped while the job went on."""
    return any(gap.index >= len(rank.executions) for gap in rank.gaps)


def before_first_gap(rank: Rank) -> Rank:
    """As if it had been killed there: every comparison already allows for a rank that was cut short."""
    end = rank.gaps[0].index
    return replace(
        rank,
        executions=rank.executions[:end],
        step_marks=[mark for mark in rank.step_marks if mark.index < end],
        gaps=[],
        processes=[replace(process, ended=False, error=None) for process in rank.processes],
    )


def lost_compiles(rank: Rank) -> bool:
    """As when the trace folder was removed: the new log describes the graphs again, but not how they were compiled."""
    return bool(rank.gaps) and any(graph.compile is None and not graph.dumps for graph in rank.graphs)
