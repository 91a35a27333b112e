"""Dynamo cannot go on after a break in a loop, a `try` block or a checkpoint, and leaves all of it to Python."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import BrokeAt
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.evidence.compile_events import PlacedEvent, ranks_of
from graphtrace.analyze.evidence.graph_breaks import breaks_by_place, inside_torch, is_of_the_model, is_users
from graphtrace.analyze.finding import Finding
from graphtrace.analyze.graphs.compiles import compile_time_ns, gave_up_at_a_break
from graphtrace.analyze.wording import compile_phrase, listing, on_ranks

_OPERATOR = re.compile(r"Higher Order Operator: (\S+)|higher_order_ops\.py")
_INSIDE = {"a loop": r"graph break in loop|in a for/while loop", "a try or with block": r"try block|context manager"}


class _Block(NamedTuple):
    name: str
    inside: str | None
    is_whole: bool  # else the functions that it calls are still compiled, one by one
    placed: PlacedEvent


def check(analysis: Analysis) -> Results:
    for breaks in breaks_by_place(analysis):
        blocks = list(_blocks(breaks))
        if not blocks or (inside_torch(breaks[0].event) and not any(is_users(each.placed.compile) for each in blocks)):
            continue
        first = blocks[-1].placed
        facts = [placed.ran_eagerly for placed in breaks if not placed.compile.graphs]
        cost_ns = sum(compile_time_ns(each.placed.compile) for each in blocks if each.placed.rank is first.rank)
        yield Linked(_finding(analysis, blocks), facts, [BrokeAt(str(breaks[0].event.location))], cost_ns=cost_ns)


def _blocks(breaks: list[PlacedEvent]) -> Iterator[_Block]:
    """Dynamo meets a break in each frame on the way to it, so a rank's last sighting is from the innermost."""
    innermost = {placed.rank.number: placed for placed in breaks}
    for placed in breaks:
        entry = placed.compile
        if gave_up_at_a_break(entry) and not entry.wrapper and is_of_the_model(entry):
            told = "\n".join(event.detail for event in entry.events)
            inside = next((name for name, pattern in _INSIDE.items() if re.search(pattern, told)), None)
            rest = f" after line {entry.resumed_at}" if entry.resumed_at else ""
            yield _Block(compile_phrase(entry) + rest, inside, False, placed)
        elif placed is innermost[placed.rank.number] and (block := _block_in_an_operator(placed)):
            yield block


def _block_in_an_operator(placed: PlacedEvent) -> _Block | None:
    """A checkpoint, for one, turns Dynamo off for the function that it is given."""
    entry, location = placed.compile, placed.event.location
    operator = _OPERATOR.search(placed.event.detail)
    if operator is None or location is None or location.in_torch:
        return None
    is_checkpoint = "checkpoint" in (operator[1] or (entry.wrapper.filename if entry.wrapper else ""))
    inside = "a checkpoint" if is_checkpoint else operator[1] or "one of PyTorch's operators"
    if entry.wrapper and entry.wrapper.in_torch and entry.wrapper.function == "forward":
        return _Block(compile_phrase(entry), inside, True, placed)
    return _Block(f"the block around {location.function or 'the break'} ({location})", inside, True, placed)


def _finding(analysis: Analysis, blocks: list[_Block]) -> Finding:
    last = blocks[-1]
    names = list(dict.fromkeys(block.name for block in blocks))
    numbers, location = ranks_of(block.placed for block in blocks), last.placed.event.location
    places = [place for place in dict.fromkeys(block.inside for block in blocks) if place]
    the_break = f"the break at {location}" if location else "a break"
    why = (
        f"{the_break} is inside {listing(places)}, where Dynamo cannot resume"
        if places
        else f"Dynamo gave up at {the_break}"
    )
    is_whole = all(block.is_whole for block in blocks)
    rest = (
        "" if is_whole else f"; only the functions that {'it calls' if len(names) == 1 else 'they call'} are compiled"
    )
    message = f"All of {listing(names)} runs eagerly{on_ranks(analysis.trace, numbers)}, because {why}{rest}."
    fix = None
    if places and not is_whole and is_users(last.placed.compile):
        fix = "If the break has to stay, move the tensor work around it into functions of their own."
    elif is_whole and last.inside == "a checkpoint":
        fix = "If the break has to stay, checkpoint the parts before and after it separately."
    return last.placed.finding("ran-eagerly", "warning", message, numbers, fix=fix)
