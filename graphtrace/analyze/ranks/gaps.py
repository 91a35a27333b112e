"""Ranks whose record is not whole. Past lost executions, positions and step numbers are lost too."""

from __future__ import annotations

from dataclasses import replace

from graphtrace.model import Rank, Trace


def stopped_recording(trace: Trace) -> set[int]:
    """The ranks whose recorder gave up while the job went on."""
    files = {problem.file for problem in trace.problems if problem.cause == "recorder-stopped"}
    every = trace.ranks.values()
    return {rank.number for rank in every if any(files.intersection(process.files) for process in rank.processes)}


def before_first_gap(rank: Rank) -> Rank:
    """As if it had been killed there: every comparison already allows for a rank that was cut short."""
    end = rank.gaps[0].index if rank.gaps else len(rank.executions)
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
