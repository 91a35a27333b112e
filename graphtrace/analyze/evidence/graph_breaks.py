"""The places where Dynamo broke a graph, and whose code each is in."""

from __future__ import annotations

import re
from collections import defaultdict

from graphtrace.analyze.analysis import Analysis, once_per_analysis
from graphtrace.analyze.evidence.compile_events import PlacedEvent, placed_events
from graphtrace.model import CompileEvent

# An LR scheduler wraps the optimizer's step, which moves the break that every optimizer has to the user's line.
_SCHEDULED_STEP = re.compile(r"\.step` in file `[^`]*torch[/\\]optim[/\\]lr_scheduler\.py` should not be traced")


@once_per_analysis
def breaks_by_place(analysis: Analysis) -> list[list[PlacedEvent]]:
    """Dynamo meets a break again in each frame on the way to it."""
    places = defaultdict(list)
    for placed in placed_events(analysis, "graph-break"):
        places[str(placed.event.location or placed.definition), placed.event.reason].append(placed)
    return list(places.values())


def inside_torch(event: CompileEvent) -> bool:
    """A break in the standard library belongs to whoever called it."""
    if _SCHEDULED_STEP.search(event.detail):
        return True
    frames = [*event.stack, event.location] if event.location else []
    owners = [frame for frame in frames if frame.in_torch or not frame.in_library or "-packages" in frame.filename]
    return bool(frames) and (not owners or owners[-1].in_torch)
