"""Simulated runs that are slow in one way or another, and the cases for their thresholds."""

import json
import random
from dataclasses import replace

import numpy as np

import graphtrace
from graphtrace.analyze.evidence.slowdowns.rise import find_rise
from graphtrace.model import Compile, CompileId, Span
from tests.analyze.made_up import MS, compiled, dump_of, loop, made_up
from tests.analyze.simulated import simulate
from tests.analyze.simulated_actions import Call, Collect, Fetch, Optimize, Run, Work

USUAL_MS = {"loader": 4, "prepare": 4, "forward": 10, "backward": 20, "optimizer": 2, "gc": 0}


def of_kind(kind, trace):
    return [finding for finding in graphtrace.diagnose(trace).findings if finding.kind == kind]


def train_step(ms, synced=False):
    yield from (Fetch(ms["loader"]), Work(ms["prepare"], 15, "prepare"))
    yield from (Run("model", ms["forward"], "forward"), Run("model", ms["backward"], "backward"))
    yield from [Collect(ms["gc"])] * (ms["gc"] > 0) + [Call()] * synced
    yield Optimize(ms["optimizer"])


def training(changes, steps=100, size=1, usual=None, **options):
    """`changes(rank, step)` gives the milliseconds of the parts that are not as usual."""

    def program(rank):
        for step in range(steps):
            yield from train_step(USUAL_MS | (usual or {}) | changes(rank, step), size > 1)

    return simulate(program, size, **options)


def slower(at=60, steps=100, usual=None, jitter=0.001, **ms):
    return training(lambda rank, step: ms if step >= at else {}, steps, usual=usual, jitter=jitter)


def on_device(trace):
    for rank in trace.ranks.values():
        for graph in rank.graphs:
            graph.devices = ("cuda",)
    return trace


def with_workers(trace):
    sites = trace.ranks[0].timeline.sites
    sites[:] = [replace(site, name=site.name.replace("SingleProcess", "MultiProcessing")) for site in sites]
    return trace


def severities(kind, trace):
    return [finding.severity for finding in of_kind(kind, trace)]


def slows_down(trace):
    return bool(of_kind("slowdown", trace))


def taken_over(ms, steps=10, new="s0"):
    return made_up(loop("f#4", 10) + loop(f"f#{new}+{ms}", steps))


def rises_above_jitter(jitter):
    wobble = np.exp(jitter * np.resize([0.5, -0.5], 32))
    return find_rise(wobble * np.repeat([1, 2], 16)) is not None


def guarded(guards, microseconds, pause_ms=1, graph_ms=1):
    """A step of one call, and the severities of its `slow-guards`."""
    trace = simulate(lambda rank: [Work(pause_ms), Run("f", graph_ms)] * 6, 1, jitter=0)
    trace = compiled(trace)
    trace.ranks[0].compiles[0].metrics = {"guard_count": guards, "guard_latency_us": microseconds}
    return severities("slow-guards", trace)


def dynamo_graph(lines, inputs=("x",)):
    """`lines` has the line number, its code and the ops of each stretch."""
    body = []
    for line, code, ops in lines:
        body.append(f"# File: /job/train.py:{line} in f, code: {code}")
        body += [f'v{len(body)}_{n}: "f32[4][1]cpu" = torch.{op}({inputs[0]})' for n, op in enumerate(ops)]
    head = f"class GraphModule(torch.nn.Module):\n    def forward(self, {', '.join(inputs)}):\n"
    return head + "".join(f"        {line}\n" for line in [*body, f"return ({inputs[0]},)"])


def started(seconds, lines=(), inputs=("x",), guards="", **phases):
    trace = made_up(loop("f", 3))
    rank = trace.ranks[0]
    entry = Compile(CompileId(0, 0), "f", "/job/train.py", 5, status="ok", duration_ns=int(seconds * 1000 * MS))
    entry.spans = [Span("compile", rank.start_ns - entry.duration_ns, entry.duration_ns)]
    entry.phases = {phase: int(share * entry.duration_ns) for phase, share in (phases or {"codegen": 1}).items()}
    entry.dumps = {"dynamo_graph": dump_of("dynamo_graph", dynamo_graph(lines, inputs))}
    entry.dumps["guards"] = dump_of("guards", guards)
    rank.compiles.append(entry)
    return trace


def unrolled(turns, ops=4):
    return [(7, "h = cell(h)", [f"op{number}" for number in range(ops)])] * turns


def is_slow_start(*arguments, **phases):
    return bool(of_kind("slow-compile", started(*arguments, **phases)))


def looked_up(trace, *lookups):
    """For each rank: "hit", "miss" or "bypass", the key's components by name, and other fields of the record."""
    for rank, (state, components, *more) in zip(trace.ranks.values(), lookups, strict=True):
        hashes = {name: f"{random.Random(repr(value)).getrandbits(64):x}" for name, value in components.items()}
        lines = [f"[{hashes[name]}] {name}: {value}" for name, value in components.items()]
        record = {"key": "".join(hashes.values()), "components": lines, **dict(*more)}
        for graph in rank.graphs:
            graph.cache, kind = state, f"fx_graph_cache_{state}"
            graph.dumps[kind] = dump_of(kind, json.dumps(record))
    return trace


_ALL_ALIKE = {"loader": 8, "prepare": 8, "forward": 20, "backward": 40, "optimizer": 4}
_NO_PREPARING = {"prepare": 0.01, "loader": 0.01, "optimizer": 0.01}

CASES = {
    "FEWEST_SLOWDOWN_STEPS": (lambda steps: slows_down(slower(at=100 - steps, prepare=400)), 5, 6),
    "SLOWDOWN_RATIO": (lambda ms: slows_down(slower(steps=140, loader=4 + ms)), 9, 11),
    "SLOWDOWN_ERRORS": (rises_above_jitter, 0.42, 0.34),
    "SLOWDOWN_LEAST_NS": (lambda steps: slows_down(slower(steps=60 + steps, loader=29)), 18, 22),
    "TAKEOVER_LEAST_NS": (lambda steps: slows_down(taken_over(2, steps)), 9, 11),
    "PLAIN_SLOWDOWN_LEAST_NS": (lambda steps: slows_down(slower(steps=60 + steps, **_ALL_ALIKE)), 230, 270),
    "STEADY_WORK_SHARE": (
        lambda ms: slows_down(slower(usual=_NO_PREPARING | {"forward": ms, "backward": 100 - ms}, backward=180)),
        9,
        11,
    ),
    "LAUNCHES_THAT_SHOW_THE_PACE": (
        lambda calls: slows_down(on_device(slower(at=calls // 2, steps=calls // 2 + 20, prepare=100))),
        1900,
        2200,
    ),
    "MOST_PREFETCHED_BATCHES": (
        lambda step: severities("slowdown", with_workers(slower(at=step, steps=40, loader=4000))) == ["warning"],
        15,
        18,
    ),
    "FEWEST_SLOW_GUARDS": (lambda guards: bool(guarded(guards, 100, 0.1, 0.1)), 190, 210),
    "ONE_GUARD_MOST_NS": (lambda guards: bool(guarded(guards, 9000)), 760, 860),
    "GUARDS_LEAST_SHARE": (lambda microseconds: bool(guarded(9000, microseconds)), 380, 430),
    "GUARDS_COSTLY_SHARE": (lambda microseconds: guarded(9000, microseconds) == ["warning"], 760, 860),
    "LONG_START_UP_NS": (is_slow_start, 110, 130),
    "SLOW_COMPILE_LEAST_NS": (lambda seconds: is_slow_start(seconds, dynamo=1), 14, 16),
    "UNROLLED_COMPILE_LEAST_NS": (lambda seconds: is_slow_start(seconds, unrolled(100)), 0.9, 1.1),
    "LARGE_GRAPH_OPS": (lambda turns: is_slow_start(5, unrolled(turns)), 70, 80),
    "FEWEST_UNROLLED_TURNS": (lambda turns: is_slow_start(5, unrolled(turns, 50)), 7, 8),
    "MAIN_PHASE_SHARE": (lambda share: is_slow_start(20, dynamo=share, codegen=1 - share), 0.75, 0.85),
}
