"""The finding on a job that did not end well: hung, dead, crashed, killed while healthy, or still running."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from graphtrace._text import duration, ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks.divergence import what_happened
from graphtrace.analyze.checks.job_end.ending import Ending
from graphtrace.analyze.checks.job_end.stops import Stop, by_place
from graphtrace.analyze.finding import Finding, Spot
from graphtrace.analyze.ranks.differences import Parting
from graphtrace.analyze.ranks.order import ran_to_end
from graphtrace.analyze.wording import at_step, functions_of, graph_phrase, listing, sentence

_SEVERITIES = {"running": "info", "killed": "warning"}
_PARTED = "Make the branch that leads there the same on all ranks, for instance by broadcasting its condition."
_ABSENT = "Look at what that rank does there, for instance with `py-spy dump`."
_UNSEEN = "The cause is outside the recorded graphs: look at eager collectives, data loading and the network."
_DIED = "Look for the signal in the launcher's output: SIGKILL often means out of memory, SIGSEGV a faulty kernel."
_CRASHED = "The traceback is in that rank's stderr."


def find_ending(analysis: Analysis, fatal: Collection[Parting]) -> Iterator[Finding]:
    """At most one finding. `fatal` are the partings after which collectives cannot match."""
    if not all(map(ran_to_end, analysis.trace.ranks.values())):
        ending = Ending(analysis, fatal)
        outcome, stops = ending.judge()
        yield {"crash": _crash, "death": _death, "hang": _hang, "healthy": _healthy}[outcome](ending, stops)


def _hang(ending: Ending, suspects: list[Stop]) -> Finding:
    others, parting = _others(ending, suspects), ending.parting
    lasting = f"no progress for {duration(max(stop.idle_ns for stop in ending.cut))}{' so far' * bool(ending.running)}"
    step = (others if not suspects or (suspects[0].state in ("exited", "starting") and others) else suspects)[0].step
    waits = _places(others, "wait", step)
    if not suspects:
        missing = ending.analysis.trace.missing_ranks
        clue = f", and the log of {ranks(missing)} is missing" if missing else ""
        text = f"the job hangs{at_step(step)}: {waits}{clue}; {lasting}"
        return _finding(ending, "hang", text, [], step, _PARTED if parting else _UNSEEN)
    text = listing([_deed(group) for group in by_place(suspects)], most=3)
    text = f"{at_step(step)}, {text}" if step is not None else text
    text += f", while {waits}" if others else ""
    if parting and (parting.step != step or suspects[0].index != parting.odd.start):
        text += f", because{at_step(parting.step)} {what_happened(parting)}"
    return _finding(ending, "hang", f"{text}; {lasting}", suspects, step, _PARTED if parting else _ABSENT)


def _death(ending: Ending, dead: list[Stop]) -> Finding:
    kind = {"in": "died-in-graph", "compiling": "died-in-compile"}.get(dead[0].state, "died")
    return _finding(ending, kind, _story(ending, dead, "died"), dead, dead[0].step, _DIED)


def _crash(ending: Ending, crashed: list[Stop]) -> Finding:
    errors = listing(sorted({stop.error or "" for stop in crashed}), "or")
    text, first = _story(ending, crashed, f"raised {errors}"), crashed[0]
    lost_peer = first.in_collective or (first.error == "RuntimeError" and not first.raised)
    gone = ending.left_early() if lost_peer else []
    text += f", when {_who(gone)} had already exited" if gone else ""
    finding = _finding(ending, "raised" if first.raised else "crashed", text, crashed, first.step, _CRASHED)
    return replace(finding, ranks=[stop.rank.number for stop in gone]) if gone else finding


def _healthy(ending: Ending, _: list[Stop]) -> Finding:
    step = ending.cut[0].step
    if ending.running:
        places = _places(ending.cut, "last seen", step)
        text = f"the job is still running{at_step(step)}, with no sign of a hang: {places}"
        return _finding(ending, "running", text, [], step, None)
    how = "interrupted" if any(stop.error for stop in ending.cut) else "killed"
    text = f"the job was {how}{at_step(step)} while it was making progress: {_places(ending.cut, 'stopped', step)}"
    return _finding(ending, "killed", text, [], step, None)


def _finding(ending: Ending, kind: str, text: str, blamed: list[Stop], step: int | None, fix: str | None) -> Finding:
    first = (blamed or ending.cut)[0]
    if first.compile:
        spot = Spot(first.rank.number, first.index, compile=first.rank.compiles.index(first.compile))
    else:
        spot = Spot(first.rank.number, first.index, first.graph.name if first.graph else None)
    return Finding(
        kind,
        _SEVERITIES.get(kind, "error"),
        sentence(text),
        sorted(stop.rank.number for stop in blamed),
        step,
        first.index,
        functions_of(filter(None, (stop.compile or stop.graph for stop in [*blamed, *ending.cut]))),
        [_detail(group) for group in by_place(ending.stops)],
        fix,
        spot,
    )


def _who(stops: list[Stop]) -> str:
    return ranks(stop.rank.number for stop in stops)


def _others(ending: Ending, stops: list[Stop]) -> list[Stop]:
    return sorted(set(ending.cut) - set(stops), key=lambda stop: stop.rank.number)


def _story(ending: Ending, stops: list[Stop], verb: str) -> str:
    step, others = stops[0].step, _others(ending, stops)
    return f"{_places(stops, verb, step)}{at_step(step)}" + (f"; {_places(others, 'stopped', step)}" if others else "")


def _places(stops: list[Stop], verb: str, step: int | None) -> str:
    parts = []
    for group in by_place(stops):
        said = "waits" if verb == "wait" and len(group) == 1 else verb
        own_step = "" if group[0].step in (step, None) else f" in step {group[0].step}"
        parts.append(f"{_who(group)} {said} {group[0].where}{own_step}")
    return listing(parts, most=3)


def _deed(group: list[Stop]) -> str:
    first = group[0]
    if first.state == "in" and first.graph:
        return f"{_who(group)} entered {graph_phrase(first.graph)} and never returned"
    return f"{_who(group)} {'exited' if first.state == 'exited' else 'stopped'} {first.where}"


def _detail(group: list[Stop]) -> str:
    first = group[0]
    if first.state == "exited":
        return f"{_who(group)}: exited normally {first.where}{at_step(first.step)}"
    idle = max(stop.idle_ns for stop in group)
    lasted, error = f" for {duration(idle)}" if idle else "", f", then {first.error}" if first.error else ""
    return f"{_who(group)}: {first.where}{at_step(first.step)}{lasted}{error}"
