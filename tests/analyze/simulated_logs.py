"""Writes a simulated trace as the recorder's format-2 records, and reads those back."""

import hashlib
from dataclasses import replace
from itertools import groupby

import numpy as np

import graphtrace
from graphtrace import schema
from graphtrace.record.batches import batch_record
from tests.analyze.simulated_records import EPOCH
from tests.read.logs import Log

STAMP = "1114 22:13:00"  # a little before EPOCH, on any rank's clock


def through_logs(trace, folder):
    """Whether a process exists, and when the trace is read, are no part of a log and are carried over."""
    for rank in trace.ranks.values():
        log_of(rank, trace.world_size).write(folder / f"dedicated_log_torch_trace_rank_{rank.number}_x.log")
    read = graphtrace.load_trace(folder)
    assert {problem.cause for problem in read.problems} <= {"missing-ranks"}, read.problems
    for number, rank in read.ranks.items():
        rank.processes[0] = replace(rank.processes[0], running=trace.ranks[number].processes[0].running)
    read.read_at_ns = trace.read_at_ns
    return read


def log_of(rank, world_size):
    process = rank.processes[0]
    log, zero = Log(process.pid, rank.number, STAMP), process.start_ns
    facts = {"format": 2, "host": process.host, "script": process.script, "world_size": world_size, "job": "j"}
    log.recorded(f"p{rank.number}", wall_ns=zero, probes=sorted(rank.probes), **facts)
    for frame, graph in enumerate(rank.graphs):
        add_graph(log, graph, frame)
    for group in rank.groups.values():
        log.note("group", group=group.name, members=[[each, 1, 1] for each in group.members], backend=group.backend)
    for number, site in enumerate([*rank.timeline.sites, *rank.samples.sites]):
        if not site.graph:
            log.note("site", site=number, **described(site, rank.groups))
    add_entries(log, schema.EXECUTION, rank.timeline, zero, 0)
    add_entries(log, schema.SAMPLES, rank.samples, zero, len(rank.timeline.sites))
    for number, stack in enumerate(rank.stacks):
        thread = {"thread": stack.thread, "name": stack.thread_name, "stack": number, "called": stack.called}
        frames = {"frames": list(map(line_of, stack.frames)), "location": line_of(stack.location)}
        log.note("stacks", time_ns=stack.time_ns - zero, threads=[thread | frames])
    for time_ns, statuses in groupby(rank.group_statuses, lambda status: status.time_ns):
        log.note("status", time_ns=time_ns - zero, groups=list(map(status_record, statuses)))
    error = {"error": process.error, "message": process.error_message, "location": line_of(process.error_location)}
    ending = error | {"frames": list(map(line_of, process.error_stack)), "entries": len(rank.timeline)}
    time_ns = process.last_seen_ns - zero
    return log.note("end", time_ns=time_ns, **ending) if process.ended else log.note("alive", time_ns=time_ns)


def add_graph(log, graph, frame):
    """Its compile is over before the first event."""
    text = graph.dumps["post_grad_graph"].text
    log.start(graph.function, frame).add("inductor_post_grad_graph", payload=text, frame=frame)
    facts = {"graph": graph.name, "compile_id": f"{frame}/0", "kind": graph.kind, "devices": graph.devices}
    key = hashlib.md5(text.encode()).hexdigest()
    log.add(schema.GRAPH, {"process": log.process["process"], "post_grad_md5": key, **facts}, frame=frame)
    times = {"start_time_us": min(EPOCH, log.process["wall_ns"]) // 1000 - 2000, "duration_us": 1000}
    log.finish(graph.function, frame, times | {"co_filename": graph.filename, "co_firstlineno": graph.line})


def add_entries(log, key, timeline, zero, first_site):
    if len(timeline):
        kinds = np.array([schema.KIND_EXECUTION if site.graph else schema.KIND_SITE for site in timeline.sites])
        site = timeline.site_index.astype(np.int64)
        columns = timeline.seq, kinds[site], site + first_site, timeline.thread, timeline.start_ns - zero
        entries = np.stack([*columns, timeline.duration_ns, timeline.outcome_index]).astype(np.int64)
        log.add(key, batch_record(log.process["process"], entries))


def described(site, groups):
    facts = {"kind": site.kind, "name": site.name, "series": site.series}
    facts |= {"location": line_of(site.location), "called": site.called}
    if call := site.collective:
        root = None if call.root is None else groups[call.group].members.index(call.root)
        facts["collective"] = {"op": call.op, "group": call.group, "device": call.device, "root": root, "tag": call.tag}
        facts["collective"] |= {"dtype": call.dtype and "float32", "shape": call.shape, "reduction": call.reduce_op}
    return facts


def status_record(status):
    numbers = {"enqueued": status.enqueued, "started": status.started or -1, "completed": status.completed or -1}
    return {"group": status.group, "devices": status.devices, **numbers}


def line_of(frame):
    return frame and [frame.filename, frame.line, frame.function]
