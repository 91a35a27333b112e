"""The words of a `slowdown`."""

from __future__ import annotations

from graphtrace._text import duration
from graphtrace.analyze.checks.slowdown.extra_time import OUTSIDE_EVENTS, ExtraTime
from graphtrace.analyze.graphs.op_diff import input_shapes
from graphtrace.analyze.wording import graph_phrase, listing
from graphtrace.model import Graph

_PLACES = {
    "loader": "in the data loader",
    "optimizer": "in the optimizer's step",
    "gc": "in pauses of the garbage collector",
    "wait": "spent waiting in collectives",
    "collective": "in launching collectives",
    "compile": "in compiling",
    OUTSIDE_EVENTS: "outside any graph",
    None: "spread over the step",
}
_MOST_DETAILS = 4
_LEAST_DETAIL_SHARE = 0.1


def message(extra: ExtraTime, where: str, doubt: str | None) -> str:
    slowdown, before, after = extra.slowdown, duration(extra.before.ns), duration(extra.after.ns)
    average = " on average" * slowdown.in_bursts
    if slowdown.keeps_growing:
        change = f"keep growing from step {slowdown.step} on, from {before} to {after}{average} at the end"
    else:
        change = f"went from {before} to {after}{average} at step {slowdown.step} and stayed there"
    whose = "the host's extra time" if extra.after.launch_times else "the extra time"
    text = f"Steps{where} {change}, losing {duration(slowdown.lost_ns)}; {whose} is {_place(extra)}"
    return f"{text}; {doubt}." if doubt else f"{text}."


def _place(extra: ExtraTime) -> str:
    if extra.takeover:
        was, now = extra.takeover
        how = " for dynamic sizes" if went_dynamic(extra) else ""
        return f"in {graph_phrase(now)}, where {_name(now)}, compiled{how} just then, took over from {_name(was)}"
    if extra.place == "graph":
        return f"in {listing([graph_phrase(part.after.graph) for part in extra.main_parts if part.after.graph])}"
    if extra.line:
        return f"outside any graph, at {extra.line.name}"
    if extra.place == "loader" and (line := extra.slowdown.timer.main_line("loader", extra.slowdown.after)):
        # With workers, the samples only find the line that fetches.
        fetching = {str(site.location) for site in extra.rank.timeline.sites if site.kind == "loader"}
        if str(line.location) in fetching:
            return f"in the data loader that is read at {line.location}"
        return f"in the data loader, at {line.name}"
    return _PLACES[extra.place]


def _name(graph: Graph) -> str:
    return f"graph {graph.compile_id}" if graph.compile_id else graph.name


def went_dynamic(extra: ExtraTime) -> bool:
    return bool(extra.takeover and not _is_dynamic(extra.takeover[0]) and _is_dynamic(extra.takeover[1]))


def _is_dynamic(graph: Graph) -> bool:
    return any(isinstance(size, str) for shape in input_shapes(graph) for size in shape or ())


def details(extra: ExtraTime) -> list[str]:
    """The parts that were measured. A line's time is only estimated, and unknown while it was quick."""
    rest = [part for part in extra.parts if part.place == OUTSIDE_EVENTS]
    rows = [(part.after.name, part.before.ns, part.after.ns) for part in extra.parts if part.place != OUTSIDE_EVENTS]
    rows.append(("outside any event", sum(part.before.ns for part in rest), sum(part.after.ns for part in rest)))
    changed = [row for row in rows if abs(row[2] - row[1]) >= _LEAST_DETAIL_SHARE * extra.more_ns]
    if len(changed) < 2:  # the message has said it
        return []
    return [
        f"{name}: {duration(before) if before else 'none'} → {duration(after) if after else 'none'} a step"
        for name, before, after in sorted(changed, key=lambda row: row[1] - row[2])[:_MOST_DETAILS]
    ]


def fix(extra: ExtraTime) -> str | None:
    if went_dynamic(extra):
        return (
            "The dynamic graph also serves the sizes that had a graph of their own. Unless the inputs have grown, "
            "compile with dynamic=False, which makes a graph for each size."
        )
    if extra.place == "gc":
        return "Look for Python objects that pile up from step to step; gc.freeze() spares the collector the old ones."
    return None
