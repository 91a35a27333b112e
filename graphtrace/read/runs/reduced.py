"""Cuts what files hold down to what it takes to sort them into processes and runs."""

from dataclasses import replace

from graphtrace import schema
from graphtrace.model import CompileId
from graphtrace.read.events.entries import merge
from graphtrace.read.log.segment import Item, Segment
from graphtrace.read.runs.assembly import Contents
from graphtrace.read.runs.parents import needs_a_guess, starts_compiles
from graphtrace.read.runs.process_log import ProcessLog
from graphtrace.read.runs.runs import did_something

_NO_ENTRIES = merge([])


def reduce_contents(contents: Contents, processes: list[ProcessLog]) -> None:
    """`processes` are those in `contents`. What is sorted by closer looks is left whole."""
    owners = {id(segment): process for process in processes for segment in process.segments}
    logged = {process.text("process") for process in processes if process.segments[0].first_record}
    for content in contents.values():
        content.segments = [_reduced(segment, owners.get(id(segment))) for segment in content.segments]
        content.journals = [
            (name, replace(journal, entries=_NO_ENTRIES, labels={}) if journal.process in logged else journal)
            for name, journal in content.journals
        ]


def _reduced(segment: Segment, process: ProcessLog | None) -> Segment:
    if process is None or needs_a_guess(process) or segment.rebuilt_with is not None:
        return segment
    last_seen = {"time_ns": process.last_seen_ns - process.clock_offset_ns}
    items = [Item(schema.ALIVE, None, 0, body=last_seen)]
    items += [Item(schema.GRAPH, None, 0, body={"code_md5": md5}) for md5 in process.code_md5s]
    items += [Item("dynamo_start", None, 0)] * starts_compiles(process)
    items += [Item("some work", CompileId(None, None), 0)] * did_something(process)
    items += [Item(schema.END, None, 0)] * bool(process.end_record)
    return replace(segment, items=items, entries=None, samples=None, compile_events=None)
