"""Traces built by hand, and the data inside a report."""

import base64
import hashlib
import json
import re
import zlib

import numpy as np

from graphtrace.model import Compile, CompileId, Dump, Executions, Graph, Process, Rank, Span, Trace
from graphtrace.schema import RETURNED

START_NS = 1_800_000_000 * 10**9
STEP = (
    ("encode", "forward"),
    ("loss", "forward"),
    ("loss", "backward"),
    ("encode", "backward"),
    ("update", "inference"),
)


def dump(kind, text, language="python", **fields):
    data = text.encode()
    return Dump(kind, kind, hashlib.md5(data).hexdigest(), len(data), lambda: data, language, **fields)


def training_rank(number=0, steps=10, skip=None, late_from=None, device="cpu"):
    """`skip` is an execution to leave out. From step `late_from` on, each step starts 20 ms late."""
    compiles, graphs = {}, []
    for position, (function, kind) in enumerate(STEP):
        if function not in compiles:
            compile_id, start = CompileId(len(compiles), 0), START_NS + len(compiles) * 10**9
            place = {"function": function, "filename": "/home/me/train.py", "line": 10 * len(compiles) + 10}
            spans = [Span("compile", start, 9 * 10**8, compile_id)]
            compiles[function] = Compile(compile_id, **place, status="ok", duration_ns=9 * 10**8, spans=spans)
        compile = compiles[function]
        code = dump("output_code", f"# {function} {kind} on rank {number}\ndef call(args):\n    return args\n")
        graph = Graph(f"graph_{position}", compile.compile_id, kind, function, compile.filename, compile.line)
        graph.compile, graph.dumps, graph.devices, graph.cache = compile, {"output_code": code}, (device,), "miss"
        compile.graphs.append(graph)
        compile.dumps["output_code" if kind != "backward" else "output_code#2"] = code
        graphs.append(graph)
    random = np.random.default_rng(number)
    order = np.tile(np.arange(len(STEP), dtype=np.int32), steps)
    durations = (order + 1) * 200_000 + random.integers(0, 20_000, len(order))
    pauses = 50_000 + random.integers(0, 20_000, len(order))
    if late_from is not None:
        pauses[late_from * len(STEP) :: len(STEP)] += 20_000_000
    starts = START_NS + 3 * 10**9 + np.cumsum(pauses + durations) - durations
    columns = (order, starts, durations, np.full(len(order), RETURNED, np.uint8), np.full(len(order), 100 + number))
    executions = Executions(graphs, *(column if skip is None else np.delete(column, skip) for column in columns))
    seen = int(starts[-1] + durations[-1])
    process = Process(100 + number, recorded=True, ended=True, start_ns=START_NS, last_seen_ns=seen, script="train.py")
    return Rank(number, list(compiles.values()), graphs, executions, "graphtrace", processes=[process])


def trace_of(*ranks):
    return Trace({rank.number: rank for rank in ranks})


def blobs_in(report):
    found = re.findall(r'<template id="blob-([^"]+)">([^<]*)', report.read_text("utf-8"))
    return {name: zlib.decompress(base64.b64decode(text)) for name, text in found}


def run_data(report):
    return json.loads(blobs_in(report)["run"])


def rank_data(report, number):
    entry = next(entry for entry in run_data(report)["ranks"] if entry["number"] == number)
    return json.loads(blobs_in(report)[entry["blob"]])


def everything_in(report):
    """All the text that someone who has the file can get at."""
    return b"\n".join([report.read_bytes(), *blobs_in(report).values()]).decode(errors="replace")
