"""What became of a compile that raised."""

from __future__ import annotations

from graphtrace.analyze.evidence.compile_events import PlacedEvent
from graphtrace.analyze.ranks.order import uncaught_error

# Dynamo logs an exception of its own code by its type, and raises it as this.
_DYNAMOS_OWN = "InternalTorchDynamoError"


def ended_its_rank(failure: PlacedEvent) -> bool:
    """The rank died of an exception of this type, with no compile and no execution in between."""
    rank = failure.rank
    last = failure.compile is rank.compiles[-1] and failure.index in (None, len(rank.executions))
    return last and uncaught_error(rank) in (failure.event.reason.partition(":")[0], _DYNAMOS_OWN)
