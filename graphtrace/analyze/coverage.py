"""What was checked and what was not. Silence must not pass for agreement."""

from __future__ import annotations

from collections.abc import Iterator

from graphtrace._text import count, ranks
from graphtrace.analyze.analysis import Analysis, order_is_reliable
from graphtrace.analyze.checks.collectives.findings import comparable_ranks, executed_graphs
from graphtrace.analyze.checks.collectives.streams import POINT_TO_POINT, calls_by_group
from graphtrace.analyze.checks.stragglers.lateness import Race
from graphtrace.analyze.wording import listing


def checked(analysis: Analysis, races: list[Race], estimated: int) -> Iterator[str]:
    every = list(analysis.trace.ranks.values())
    if compiles := sum(len(rank.compiles) for rank in every):
        yield f"recompiles, graph breaks and failures in {count(compiles, 'compile')}"
    if recorded := [rank.number for rank in every if rank.ended is not None]:
        yield f"hangs, deaths and exceptions on {ranks(recorded)}"
    for family in analysis.families:
        if len(family.numbers) > 1:
            steps = count(len(analysis.steps[family.reference.numbers[0]]), "step")
            yield f"the order of graphs on {ranks(family.numbers)}, over {steps}"
    shared = (pair for pair in analysis.counterparts if len(pair) > 1)
    if comparable := sum(sum(bool(graph.fingerprint) for graph in pair.values()) > 1 for pair in shared):
        yield f"ops, shapes and dtypes of {count(comparable, 'graph')} across ranks"
    if sum(bool(rank.compiles) for rank in every) > 1:
        yield "which functions each rank compiled"
    if any(sum(bool(graph.cache) for graph in pair.values()) > 1 for pair in analysis.counterparts):
        yield "cache hits across ranks"
    if groups := _shared_groups(analysis):
        yield f"the collectives that compiled graphs issued on process group{'s' * (len(groups) > 1)} {listing(groups)}"
    if any(graph.collectives for rank in every for graph in rank.graphs):
        yield "that each compiled collective is waited for"
    for race in races:
        yield f"stragglers among {ranks(rank.number for rank in race.ranks)}"
    if estimated:
        yield f"Inductor's runtime estimates for {count(estimated, 'graph')} across ranks"


def _shared_groups(analysis: Analysis) -> list[str]:
    seen: set[str] = set()
    shared: set[str] = set()
    for rank in comparable_ranks(analysis):
        groups = set(calls_by_group(executed_graphs(rank)))
        shared |= seen & groups
        seen |= groups
    return sorted(shared)


def not_checked(analysis: Analysis, races: list[Race], estimated: int) -> Iterator[str]:
    yield from _unrecorded(analysis)
    trace = analysis.trace
    if trace.missing_ranks:
        yield f"{ranks(trace.missing_ranks)}: missing from the logs"
    if len(trace.ranks) > 1 or trace.missing_ranks:
        yield "eager collectives, such as those of DDP and FSDP: they run outside compiled graphs"
    if len(trace.ranks) == 1:
        yield "agreement between ranks: there is only one"
    else:
        yield from _uncompared(analysis, races, estimated)
    if any(graph.on_accelerator for rank in trace.ranks.values() for graph in rank.graphs):
        yield "time on the GPU: an execution's times are those of its launch"
    if trace.problems:
        yield f"what could not be read: {count(len(trace.problems), 'problem')} in the logs"


def _unrecorded(analysis: Analysis) -> Iterator[str]:
    every = analysis.trace.ranks.values()
    if numbers := [rank.number for rank in every if rank.order_source is None and rank.ended is None]:
        yield f"order, steps and executed collectives of {ranks(numbers)}: the log has no execution order"
    if numbers := [rank.number for rank in every if len(rank.executions) and not order_is_reliable(rank)]:
        yield f"the order of {ranks(numbers)}: PyTorch's own record does not say which graphs ran after cache hits"
    if numbers := [rank.number for rank in every if rank.ended is None]:
        yield f"hangs and times of {ranks(numbers)}: graphtrace was not recording"
    if numbers := [rank.number for rank in every if rank.gaps]:
        yield f"order and step numbers after the first gap on {ranks(numbers)}: executions were lost"


def _uncompared(analysis: Analysis, races: list[Race], estimated: int) -> Iterator[str]:
    every = analysis.trace.ranks.values()
    if len(analysis.families) > 1:
        groups = listing([ranks(family.numbers) for family in analysis.families])
        yield f"order and lateness between {groups}: they run different programs"
    if numbers := [number for number, member in analysis.alignments.items() if not member.complete]:
        yield f"the later order of {ranks(numbers)}: it differs from the others' at too many places"
    if numbers := [
        rank.number for rank in every if not all(graph.fingerprint for graph in rank.executions.graphs or rank.graphs)
    ]:
        yield f"content and collectives of some graphs on {ranks(numbers)}: the log lacks their dumps"
    collectives = [c for rank in every for graph in rank.graphs for c in graph.collectives]
    if any(c.group is None or c.op in POINT_TO_POINT for c in collectives):
        yield "sends, receives and collectives whose process group the graph does not name"
    if any(not all(isinstance(size, int) for size in c.shape or ()) for c in collectives):
        yield "the sizes of collectives with dynamic shapes: they are known only when the graph runs"
    if not races:
        yield "stragglers: that takes two timed ranks with the same program, and three steps without a compile"
    elif any(race.barriers is None for race in races):
        yield "a rank that is equally late in every step: others wait for it in eager code, which can look the same"
    if not estimated:
        yield "Inductor's runtime estimates: the log has none to compare"
