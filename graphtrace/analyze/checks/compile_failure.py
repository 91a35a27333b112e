"""`compile-failure`: a compile raised."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import partial

from graphtrace._text import ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import FailedWaits, UncaughtException
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.evidence.advice import advice
from graphtrace.analyze.evidence.compile_events import (
    PlacedEvent,
    compiles_checked,
    placed_events,
    ranks_of,
    with_functions_of,
)
from graphtrace.analyze.evidence.failures import ended_its_rank
from graphtrace.analyze.evidence.graph_breaks import frames_below
from graphtrace.analyze.evidence.last_state.standing import standings
from graphtrace.analyze.finding import Finding, with_and_without_code
from graphtrace.analyze.graphs.compiles import gave_up_at_a_break
from graphtrace.analyze.quoting import break_place, reason_phrase
from graphtrace.analyze.wording import at_step, compile_phrase, frame_phrase, listing, on_ranks, with_notes

_FIXES = (
    (r"InvalidCxxCompiler|No working C\+\+ compiler", "Install a C++ compiler, or point CXX to one."),
    (r"TritonMissing|working triton", "Install the Triton that goes with this PyTorch."),
    (r"InductorError|backend='inductor'", 'Compile with backend="eager", then "aot_eager", to see which stage fails.'),
)
_IN_A_CALL = (
    "Make that call outside compiled code: compile only the network inside, or move the call to a function under "
    "torch.compiler.disable."
)


def check(analysis: Analysis) -> Results:
    yield from compiles_checked(analysis)
    alike = defaultdict(list)
    in_vain = defaultdict(list)
    for placed in placed_events(analysis, "failure"):
        if _failed_in_a_wait(analysis, placed):
            in_vain[placed.definition].append(placed)
        elif not gave_up_at_a_break(placed.compile):
            # What fails outside the traced code, such as a missing compiler, fails every function in the same words.
            alike[str(placed.event.location) if placed.event.stack else None, placed.event.reason].append(placed)
    for failures in in_vain.values():
        first, where = failures[0], ranks(ranks_of(failures))
        message = (
            f"The compile of {compile_phrase(first.compile)} on {where} failed only because a collective in it did."
        )
        finding = first.finding("compile-failure", "error", message, ())
        yield Linked(finding, follows_from=[FailedWaits()], is_aftermath=True)
    for failures in alike.values():
        finding = with_and_without_code(partial(_finding, analysis, failures))
        fatal = [UncaughtException(placed.rank.number) for placed in failures if ended_its_rank(placed)]
        yield Linked(finding, explains=[*fatal, *(placed.ran_eagerly for placed in failures)])


def _failed_in_a_wait(analysis: Analysis, failure: PlacedEvent) -> bool:
    """In a collective that the compile itself had entered."""
    standing = standings(analysis).get(failure.rank.number) if failure.rank.probes else None
    compiling = standing.compiling if standing and standing.has_failed_call else None
    return compiling is not None and compiling.entry is failure.compile


def _finding(analysis: Analysis, failures: list[PlacedEvent], code: bool) -> Finding:
    first, numbers = failures[0], ranks_of(failures)
    event, below = first.event, frames_below(first.event)
    names = listing(list(dict.fromkeys(compile_phrase(placed.compile) for placed in failures)))
    where = on_ranks(analysis.trace, numbers) + at_step(first.step)
    # A backend fails on a whole graph, and at no line.
    has_a_line = event.location and (event.stack or event.location.line != first.compile.line)
    line = break_place(event, code).removeprefix(" at ") if has_a_line else ""
    message = (
        f"{names} failed to compile{where}: {with_notes(reason_phrase(event, code, 240) or 'an exception', line)}."
    )
    details = [f"Dynamo had followed that call into {' → '.join(map(frame_phrase, below))}"] if below else []
    if any(not frame.in_torch for frame in below):
        fix = advice(first, _IN_A_CALL, code)
    else:
        fix = advice(first, None, code) or next(
            (fix for pattern, fix in _FIXES if re.search(pattern, event.reason)), None
        )
    finding = first.finding("compile-failure", "error", message, numbers, details, fix)
    return with_functions_of(finding, failures)
