"""Telling a rank that is stuck from one that pauses, or idles, by choice."""

from __future__ import annotations

import re

from graphtrace.analyze import thresholds
from graphtrace.analyze.checks.job_end.ending import Ending
from graphtrace.analyze.checks.job_end.patience import FOREVER_NS, trains, warm_up_ns
from graphtrace.analyze.evidence.last_state.standing import Standing
from graphtrace.analyze.graphs.launches import longest_backlog_ns, own_capture, warm_up_calls
from graphtrace.model import Frame, Rank

_SAVING = re.compile(r"torch[/\\](serialization\.py|distributed[/\\]checkpoint[/\\])")


def patience_ns(end: Ending, standing: Standing | None, waiting: list[Standing]) -> int:
    """A watcher has its own, but not for a compile that is at work in PyTorch's code."""
    usual, watching = _usual_patience_ns(end, standing, waiting), end.analysis.watching
    if watching is None or usual == FOREVER_NS or (standing and standing.compiling and not _is_in_own_code(standing)):
        return usual
    return watching.in_place_of(usual)


def _is_in_own_code(standing: Standing) -> bool:
    """As in a backend or a pass of the user's."""
    frames = standing.stack.frames if standing.stack else ()
    return any(frame.in_torch for frame in frames) and frames[-1] == standing.location and not frames[-1].in_library


def _usual_patience_ns(end: Ending, standing: Standing | None, waiting: list[Standing]) -> int:
    """How long it may stand still while these wait. A job that is over cannot come back, so it gets less."""
    if standing and standing.compiling and (end.running or not waiting):
        least = thresholds.HANG_IN_COMPILE_OR_START_NS
    elif standing and standing.inside and (_has_run_before(standing) or not end.running):
        least = 0
    elif standing is None or _looks_meant(end, standing, waiting):
        least = thresholds.HANG_IN_A_MEANT_PAUSE_NS if end.running else thresholds.HANG_KILLED_IN_A_MEANT_PAUSE_NS
    else:
        least = thresholds.HANG_WHILE_RUNNING_NS if end.running else 0
    return max(end.usual_pause_ns, least, _for_its_device_ns(end, standing) if standing else 0)


def _for_its_device_ns(end: Ending, standing: Standing) -> int:
    """The host's pace says little of how long it may have to wait for its device."""
    queue, rank = end.queues.get(standing.number), standing.rank
    if queue is None or standing.is_fetching or (end.fell_silent(standing) and not standing.is_launching):
        return 0
    if standing.inside and standing.inside.graph and len(rank.executions) - 1 in warm_up_calls(rank):
        return warm_up_ns(bool(end.running))
    if own_capture(rank) and not (standing.inside or standing.compiling or queue.is_held_by_a_device):
        return FOREVER_NS
    return longest_backlog_ns(queue.unseen_executions)


def _has_run_before(standing: Standing) -> bool:
    """A first fetch starts workers, and a first call loads kernels."""
    sites, row = standing.rank.timeline.site_index, standing.inside_row
    return row is not None and bool((sites[:row] == sites[row]).any())


def _looks_meant(end: Ending, standing: Standing, waiting: list[Standing]) -> bool:
    frames = standing.stack.frames if standing.stack else ()
    at_a_barrier = any(end.waits.calls[each.number].collective.op == "barrier" for each in waiting)
    return standing.place is None or at_a_barrier or any(_SAVING.search(frame.filename) for frame in frames)


def awaits_a_request(end: Ending, standing: Standing) -> bool:
    """As the front rank of a server does, while the others wait to be handed their part."""
    calls = [end.waits.calls[each.number] for each in end.waiting_for([standing])]
    handed_out = all(call.collective.op in ("broadcast", "scatter", "recv") for call in calls)
    is_server = handed_out and not any(trains(each.rank) for each in end.every.values())
    return is_server and not (standing.inside or standing.compiling)


def _is_not_meant_to_idle(standing: Standing) -> bool:
    """Whoever gives a watcher its patience expects a job that has begun to go on, as long as it is in its own code."""
    watching, location = standing.analysis.watching, standing.location
    has_begun = len(standing.rank.executions) > 0 or standing.place is not None
    return bool(watching and watching.patience_ns and has_begun and location and not location.in_library)


def has_work_in_hand(standing: Standing) -> bool:
    """For a rank that nobody waits for. Outside its training loop it may be a server, a notebook, or simply done."""
    if standing.inside or standing.compiling or _is_not_meant_to_idle(standing):
        return True
    rank = standing.rank
    if not trains(rank):
        return False
    last_lines = _last_lines_of_the_loop(rank)
    for frame in reversed(standing.stack.frames if standing.stack else ()):
        if last_line := last_lines.get((frame.filename, frame.function)):
            return (frame.line or 0) <= last_line
    return _owes_a_step(rank)


def _last_lines_of_the_loop(rank: Rank) -> dict[tuple[str, str | None], int]:
    """By file and function: the last line at which it was seen between its first optimizer step and its last."""
    timeline, samples = rank.timeline, rank.samples
    steps = timeline.rows_of("optimizer")
    if not len(steps):
        return {}
    first, last = timeline.start_ns[steps[[0, -1]]]
    sampled = samples.site_index[(samples.start_ns > first) & (samples.start_ns < last)]
    recorded = timeline.site_index[steps[0] : steps[-1] + 1]
    sites = [*(timeline.sites[n] for n in set(recorded.tolist())), *(samples.sites[n] for n in set(sampled.tolist()))]
    places: list[Frame] = [site.location for site in sites if site.location and site.kind != "graph"]
    return {(each.filename, each.function): each.line or 0 for each in sorted(places, key=lambda each: each.line or 0)}


def _owes_a_step(rank: Rank) -> bool:
    """Its last work is a forward pass with no backward, or a backward pass with no optimizer step."""
    timeline = rank.timeline
    graph = timeline[int(timeline.rows_of("graph", "optimizer")[-1])].graph
    if graph is None or graph.optimizer:
        return False
    steps_are_seen = len(timeline.rows_of("optimizer")) > 0 or any(each.optimizer for each in rank.graphs)
    return graph.kind == "forward" or (graph.kind == "backward" and steps_are_seen)
