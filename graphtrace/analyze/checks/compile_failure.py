"""`compile-failure`: a compile raised."""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from graphtrace._text import ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import FailedWaits, UncaughtException
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.evidence.compile_events import PlacedEvent, compiles_checked, placed_events, ranks_of
from graphtrace.analyze.evidence.last_state.standing import standings
from graphtrace.analyze.finding import Finding, with_and_without_code
from graphtrace.analyze.graphs.compiles import gave_up_at_a_break
from graphtrace.analyze.quoting import pytorch_hint, reason_phrase
from graphtrace.analyze.ranks.order import uncaught_error
from graphtrace.analyze.wording import at_step, compile_phrase, on_ranks, with_notes

_FIX = 'Compile with backend="eager", then "aot_eager", to see which stage fails.'


def check(analysis: Analysis) -> Results:
    yield from compiles_checked(analysis)
    alike = defaultdict(list)
    in_vain = defaultdict(list)
    for placed in placed_events(analysis, "failure"):
        if _failed_in_a_wait(analysis, placed):
            in_vain[placed.definition].append(placed)
        elif not gave_up_at_a_break(placed.compile):
            alike[placed.definition, placed.event.reason].append(placed)
    for failures in in_vain.values():
        first, where = failures[0], ranks(ranks_of(failures))
        message = (
            f"The compile of {compile_phrase(first.compile)} on {where} failed only because a collective in it did."
        )
        finding = first.finding("compile-failure", "error", message, ())
        yield Linked(finding, follows_from=[FailedWaits()], is_aftermath=True)
    for failures in alike.values():
        finding = with_and_without_code(partial(_finding, analysis, failures))
        fatal = [UncaughtException(placed.rank.number) for placed in failures if _ended_its_rank(placed)]
        yield Linked(finding, explains=[*fatal, *(placed.ran_eagerly for placed in failures)])


def _failed_in_a_wait(analysis: Analysis, failure: PlacedEvent) -> bool:
    """In a collective that the compile itself had entered."""
    standing = standings(analysis).get(failure.rank.number) if failure.rank.probes else None
    compiling = standing.compiling if standing and standing.has_failed_call else None
    return compiling is not None and compiling.entry is failure.compile


def _ended_its_rank(failure: PlacedEvent) -> bool:
    """The rank died of an exception of this type, with no compile and no execution in between."""
    rank = failure.rank
    last = failure.compile is rank.compiles[-1] and failure.index in (None, len(rank.executions))
    return last and failure.event.reason.partition(":")[0] == uncaught_error(rank)


def _finding(analysis: Analysis, failures: list[PlacedEvent], code: bool) -> Finding:
    first, numbers = failures[0], ranks_of(failures)
    reason = with_notes(reason_phrase(first.event, code, 240) or "an exception", str(first.event.location or ""))
    where = on_ranks(analysis.trace, numbers) + at_step(first.step)
    message = f"{compile_phrase(first.compile)} failed to compile{where}: {reason}."
    return first.finding("compile-failure", "error", message, numbers, fix=pytorch_hint(first.event, code) or _FIX)
