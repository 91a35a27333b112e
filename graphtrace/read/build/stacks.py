"""What the recorder saw when it looked at a process: its stacks and samples, and the status of its groups."""

from typing import Any

import numpy as np

from graphtrace import schema
from graphtrace.model import GroupStatus, Site, Stack, Timeline
from graphtrace.read.build.described_sites import source_line, source_lines
from graphtrace.read.events.entries import merge
from graphtrace.read.runs.process_log import ProcessLog
from graphtrace.read.values import as_dict, as_int, as_list, as_text, as_texts


def stacks_of(log: ProcessLog) -> list[Stack]:
    """A stack that comes again is logged by its number alone."""
    described: dict[int | None, tuple[Any, ...]] = {}
    stacks = []
    for item in log.named(schema.STACKS):
        time_ns = (as_int(item.body.get("time_ns")) or 0) + log.clock_offset_ns
        for thread in map(as_dict, as_list(item.body.get("threads"))):
            number = as_int(thread.get("stack"))
            if "frames" in thread:
                place = source_line(thread.get("location")), as_text(thread.get("called"))
                described[number] = source_lines(thread["frames"]), *place
            frames, location, called = described.get(number, ((), None, None))
            name = as_text(thread.get("name"))
            stacks.append(Stack(time_ns, as_int(thread.get("thread")) or 0, frames, name, location, called))
    return stacks


def statuses_of(log: ProcessLog) -> list[GroupStatus]:
    statuses = []
    for item in log.named(schema.STATUS):
        time_ns = (as_int(item.body.get("time_ns")) or 0) + log.clock_offset_ns
        for status in map(as_dict, as_list(item.body.get("groups"))):
            enqueued, started, completed = (as_int(status.get(key)) for key in ("enqueued", "started", "completed"))
            if (group := as_text(status.get("group"))) and enqueued is not None and completed is not None:
                devices, started = tuple(as_texts(status.get("devices"))), None if started == -1 else started
                statuses.append(GroupStatus(time_ns, group, devices, enqueued, started, max(completed, 0)))
    return statuses


def samples_of(log: ProcessLog, described: dict[int | None, Site]) -> Timeline:
    entries = merge([segment.samples for segment in log.segments if segment.samples is not None])
    numbers, site_index = np.unique(entries.number, return_inverse=True)
    sites = [described.get(number) or Site("sample", "sample") for number in numbers.tolist()]
    start_ns = entries.start_ns + log.clock_offset_ns
    columns = entries.duration_ns, entries.outcome, entries.thread
    return Timeline(sites, entries.seq, site_index.astype(np.int32), start_ns, *columns)
