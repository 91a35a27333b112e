"""Findings about collectives that cannot match, or that nothing waits for."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from graphtrace._text import count, ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks.collectives.streams import Stream, calls_by_group, find_streams
from graphtrace.analyze.checks.divergence import what_happened
from graphtrace.analyze.finding import Finding, Spot, odd_ones_out, spot_at
from graphtrace.analyze.graphs.identity import Role, role
from graphtrace.analyze.ranks.differences import Parting
from graphtrace.analyze.ranks.order import ran_to_end
from graphtrace.analyze.wording import (
    at_step,
    collective_phrase,
    collective_place,
    functions_of,
    listing,
    sentence,
)
from graphtrace.model import Graph, Rank

_DEFAULT_GROUP = "0"
_FIX = "Every rank of a group must issue the same collectives in the same order, with the same sizes and dtypes."
_MAYBE_EAGER = "; a function fell back to eager, where its collectives are not seen"


@dataclass
class Mismatch:
    finding: Finding
    cause: Parting | None


def comparable_ranks(analysis: Analysis) -> list[Rank]:
    """Those whose order is known, and the content of every graph in it."""
    if len(analysis.trace.ranks) == 1:
        return []
    found = (analysis.trace.ranks[number] for number in sorted(analysis.alignments))
    return [rank for rank in found if all(graph.summary for graph in executed_graphs(rank))]


def executed_graphs(rank: Rank) -> list[Graph]:
    runs = rank.executions.call_counts()
    return [graph for graph, number in zip(rank.executions.graphs, runs.tolist(), strict=True) if number]


def find_mismatches(analysis: Analysis) -> list[Mismatch]:
    compared = comparable_ranks(analysis)
    touching: dict[str, list[tuple[Parting, int]]] = defaultdict(list)
    for parting in analysis.partings:
        if analysis.alphabet.communicating.intersection(parting.sides[0].text + parting.odd.text):
            theirs, ours = (calls_by_group(side.graphs()) for side in parting.sides[:2])
            for group in theirs.keys() | ours.keys():
                if theirs.get(group) != ours.get(group):
                    touching[group].append((parting, len(ours.get(group, ())) - len(theirs.get(group, ()))))
    found: dict[object, Mismatch] = {}
    for group, streams in find_streams(compared).items():
        members = {number for stream in streams for number in stream.numbers}
        partings = [(p, surplus) for p, surplus in touching[group] if all(members & {*s.numbers} for s in p.sides[:2])]
        mismatch = (
            _unequal_calls(analysis, streams, [parting for parting, _ in partings])
            or _unequal_counts(analysis, streams, _lasting(partings))
            or _absent_ranks(analysis, streams[0], {rank.number for rank in compared} - members)
        )
        if mismatch:
            found.setdefault(mismatch.cause or group, mismatch)
    return list(found.values())


def _lasting(partings: list[tuple[Parting, int]]) -> Parting | None:
    """The first parting whose surplus or lack of calls no later one makes up for."""
    balance: Counter[tuple[int, ...]] = Counter()
    since: dict[tuple[int, ...], Parting] = {}
    for parting, surplus in partings:
        key = tuple(parting.odd.numbers)
        balance[key] += surplus
        since.setdefault(key, parting)
        if not balance[key]:
            del since[key]
    return next(iter(since.values()), None)


def _unequal_calls(analysis: Analysis, streams: list[Stream], partings: list[Parting]) -> Mismatch | None:
    longest = max(streams, key=len)
    differences = {stream: longest.first_difference(stream) for stream in streams}
    position = min((found for found in differences.values() if found is not None), default=None)
    if position is None:
        return None
    sides: dict[object, list[Stream]] = defaultdict(list)
    for stream in streams:
        if len(stream) > position:
            sides[stream.call(position) if differences[stream] == position else None].append(stream)
    ordered = sorted(sides.values(), key=lambda side: -sum(len(stream.ranks) for stream in side))
    numbers = [sorted(number for stream in side for number in stream.numbers) for side in ordered]
    located = [side[0].locate(position) for side in ordered]
    reached = {side[0].numbers[0]: index for side, (index, _, _) in zip(ordered, located, strict=True)}
    earlier = [p for p in partings if p.odd.start <= max(reached.values())]
    cause = earlier[-1] if earlier else None
    blamed = (cause and cause.blamed_ranks) or odd_ones_out(numbers)
    odd = next((i for i, side in enumerate(numbers) if set(side) & set(blamed)), 1)
    parts = [
        f"{ranks(side)} issued {collective_phrase(collective)} in {collective_place(graph, collective)}"
        for side, (_, graph, collective) in zip(numbers, located, strict=True)
    ]
    rank, index = ordered[odd][0].ranks[0], located[odd][0]
    when = at_step(analysis.step_at(rank.number, index))
    text = f"collective {position} of process group {longest.group} cannot match{when}: {listing(parts, 'but')}"
    return _mismatch(analysis, streams, text, blamed, rank, index, [graph for _, graph, _ in located], cause)


def _unequal_counts(analysis: Analysis, streams: list[Stream], cause: Parting | None) -> Mismatch | None:
    """A rank that was merely stopped sooner has fewer calls too, so this needs a cause or a clean end."""
    longest = max(streams, key=len)
    group = longest.group
    if cause:
        graphs = [graph for side in cause.sides[:2] for graph in side.graphs() if graph.collectives]
        why = f"because{at_step(cause.step)} {what_happened(cause)}"
        text = f"the collectives of process group {group} cannot match, {why}"
        return _mismatch(analysis, streams, text, cause.blamed_ranks, cause.odd.rank, cause.odd.start, graphs, cause)
    short = [
        (rank, s) for s in streams if len(s) < len(longest) for rank in s.ranks if ran_to_end(rank) and not rank.gaps
    ]
    if not short:
        return None
    issued = min(len(stream) for _, stream in short)
    ended = sorted(rank.number for rank, _ in short)
    others = sorted({number for stream in streams for number in stream.numbers} - set(ended))
    index, graph, collective = longest.locate(issued)
    text = (
        f"{ranks(ended)} ended after {count(issued, 'collective')} on process group {group}, so the {collective.op} "
        f"that {ranks(longest.numbers)} issued in {collective_place(graph, collective)}"
        f"{at_step(analysis.step_at(longest.numbers[0], index))} cannot match"
    )
    return _mismatch(analysis, streams, text, odd_ones_out([ended, others]), longest.ranks[0], index, [graph], None)


def _mismatch(
    analysis: Analysis,
    streams: list[Stream],
    text: str,
    blamed: list[int],
    rank: Rank,
    index: int,
    graphs: list[Graph],
    cause: Parting | None,
) -> Mismatch:
    members = [member for stream in streams for member in stream.ranks]
    fell_back = any(entry.status in ("limit", "failed") for member in members for entry in member.compiles)
    unsure = fell_back and all(map(ran_to_end, members))
    if cause:
        rank, index = cause.odd.rank, cause.odd.start
    finding = Finding(
        "collective-mismatch",
        "warning" if unsure else "error",
        sentence(text.replace("cannot match", "may not match") + _MAYBE_EAGER if unsure else text),
        blamed,
        cause.step if cause else analysis.step_at(rank.number, index),
        index,
        functions_of(graphs),
        [f"{ranks(s.numbers)}: {count(len(s), 'collective')} on process group {s.group}" for s in streams[:8]],
        _FIX,
        spot_at(rank, index),
    )
    return Mismatch(finding, None if unsure else cause)


def _absent_ranks(analysis: Analysis, stream: Stream, absent: set[int]) -> Mismatch | None:
    """Only the default group's members are known. Those that ended well must have taken part in eager code."""
    absent = {number for number in absent if ran_to_end(analysis.trace.ranks[number])}
    if stream.group != _DEFAULT_GROUP or not absent:
        return None
    index, graph, collective = stream.locate(0)
    rank = stream.ranks[0]
    step = analysis.step_at(rank.number, index)
    text = (
        f"{ranks(stream.numbers)} issued {collective_phrase(collective)} on the default process group in "
        f"{collective_place(graph, collective)}{at_step(step)}, but no graph of "
        f"{ranks(absent)} has a collective on it, so only eager code can have matched it"
    )
    severity = "warning" if all(map(ran_to_end, stream.ranks)) else "error"
    blamed = odd_ones_out([stream.numbers, sorted(absent)])
    functions, spot = functions_of([graph]), spot_at(rank, index)
    return Mismatch(
        Finding("collective-mismatch", severity, sentence(text), blamed, step, index, functions, [], _FIX, spot), None
    )


def find_unwaited(analysis: Analysis) -> Iterator[Finding]:
    holders: dict[Role, dict[int, Graph]] = defaultdict(dict)
    for rank in analysis.trace.ranks.values():
        for graph in rank.graphs:
            if not all(collective.waited for collective in graph.collectives):
                holders[role(graph)].setdefault(rank.number, graph)
    for graphs in holders.values():
        number, graph = next(iter(graphs.items()))
        collective = min((c for c in graph.collectives if not c.waited), key=lambda c: c.returned)
        where = collective_place(graph, collective)
        ending = "returns it unwaited, so its caller must wait" if collective.returned else "never waits for it"
        yield Finding(
            "unwaited-collective",
            "info" if collective.returned else "warning",
            f"{where} starts {collective_phrase(collective)} and {ending}.",
            list(graphs),
            functions=functions_of([graph]),
            fix="Pass the result to wait_tensor before it is read or freed.",
            spot=Spot(number, graph=graph.name),
        )
