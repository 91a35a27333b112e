"""The places where Dynamo broke a graph, and whose code each is in."""

from __future__ import annotations

import re
from collections import defaultdict

from graphtrace.analyze.analysis import Analysis, once_per_analysis
from graphtrace.analyze.evidence.compile_events import PlacedEvent, placed_events
from graphtrace.model import Compile, CompileEvent, Frame

# An LR scheduler wraps the optimizer's step, which moves the break that every optimizer has to the user's line.
_SCHEDULED_STEP = re.compile(r"\.step` in file `[^`]*torch[/\\]optim[/\\]lr_scheduler\.py` should not be traced")


@once_per_analysis
def breaks_by_place(analysis: Analysis) -> list[list[PlacedEvent]]:
    """Dynamo meets a break again in each frame on the way to it. All that one call of a package causes are one."""
    places = defaultdict(list)
    for placed in placed_events(analysis, "graph-break"):
        event = placed.event
        if inside_torch(event):
            places[str(innermost_frame(event) or placed.definition), event.reason].append(placed)
        else:
            reason = "" if in_a_package_below(event) else event.reason
            places[str(event.location or placed.definition), reason].append(placed)
    return list(places.values())


def innermost_frame(event: CompileEvent) -> Frame | None:
    return event.stack[-1] if event.stack else event.location


def frames_below(event: CompileEvent) -> tuple[Frame, ...]:
    """The calls through which Dynamo went on from the user's line."""
    above = [position for position, frame in enumerate(event.stack) if frame == event.location]
    return event.stack[above[-1] + 1 :] if above else ()


def in_a_package_below(event: CompileEvent) -> Frame | None:
    """The innermost line of a package that the user's line has called."""
    below = reversed(frames_below(event))
    return next((frame for frame in below if not (frame.in_torch or frame.in_standard_library)), None)


def inside_torch(event: CompileEvent) -> bool:
    """A break in the standard library belongs to whoever called it."""
    if _SCHEDULED_STEP.search(event.detail):
        return True
    frames = event.stack or ([event.location] if event.location else [])
    owners = [frame for frame in frames if frame.in_torch or not frame.in_standard_library]
    return bool(frames) and (not owners or owners[-1].in_torch)


def is_users(entry: Compile) -> bool:
    return not Frame(entry.filename or "", None).in_library


def is_of_the_model(entry: Compile) -> bool:
    """Once a break has taken it there, Dynamo also tries many a helper of a package, which has no ops to lose."""
    is_a_layer = (entry.function or "").rpartition(".")[2] == "forward"
    return is_users(entry) or (is_a_layer and not Frame(entry.filename or "", None).in_torch)
