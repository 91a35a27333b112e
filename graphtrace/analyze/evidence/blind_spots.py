"""What no check can see, because the trace does not hold it. Each line reads "what: why"."""

from __future__ import annotations

from collections.abc import Iterator

from graphtrace._text import count, ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.collectives.rank_calls import records_collectives, whole_since
from graphtrace.analyze.ranks.gaps import lost_compiles, lost_end
from graphtrace.analyze.ranks.order import order_is_reliable
from graphtrace.model import Trace


def unrecorded(analysis: Analysis) -> Iterator[str]:
    trace = analysis.trace
    every = trace.ranks.values()
    if numbers := [rank.number for rank in every if rank.order_source is None and rank.ended is None]:
        yield f"order, steps and executed collectives of {ranks(numbers)}: the log has no execution order"
    unreliable = [rank for rank in every if len(rank.executions) and not order_is_reliable(rank)]
    if numbers := [rank.number for rank in unreliable if rank.order_source == "profile"]:
        yield f"the order of {ranks(numbers)}: it is from a profile, which covers only a part of the run"
    if numbers := [rank.number for rank in every if rank.order_source == "profile" and not rank.compiles]:
        yield f"the compiles of {ranks(numbers)}: there is only a profile; pass the TORCH_TRACE folder too"
    if numbers := [rank.number for rank in unreliable if rank.order_source != "profile"]:
        yield f"the order of {ranks(numbers)}: PyTorch's own record does not say which graphs ran after cache hits"
    if numbers := [rank.number for rank in every if rank.ended is None]:
        yield f"hangs and times of {ranks(numbers)}: graphtrace was not recording"
    if numbers := [rank.number for rank in every if rank.gaps]:
        yield f"order, steps and times after the first gap on {ranks(numbers)}: executions were lost"
    if numbers := [rank.number for rank in every if lost_compiles(rank)]:
        yield f"the earlier compiles of {ranks(numbers)}: their records were lost"
    if numbers := [rank.number for rank in every if (whole_since(rank) is None if rank.probes else lost_end(rank))]:
        yield f"hangs and deaths of {ranks(numbers)}: the record stops before the run did"
    if trace.missing_ranks:
        yield f"{ranks(trace.missing_ranks)}: missing from the logs"
    if len(trace.ranks) > 1 or trace.missing_ranks:
        yield from _eager_collectives(trace)
    if len(trace.ranks) == 1:
        yield "agreement between ranks: there is only one"


def _eager_collectives(trace: Trace) -> Iterator[str]:
    without = [rank for rank in trace.ranks.values() if not records_collectives(rank)]
    if len(without) < len(trace.ranks) or any(rank.probes for rank in without):
        if without:
            yield f"eager collectives of {ranks(rank.number for rank in without)}: their probe was off"
    else:
        yield "eager collectives, such as those of DDP and FSDP: they run outside compiled graphs"


def unread(analysis: Analysis) -> Iterator[str]:
    if problems := analysis.trace.problems:
        yield f"what could not be read: {count(len(problems), 'problem')} in the logs"
