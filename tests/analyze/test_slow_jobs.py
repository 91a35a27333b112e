"""Real jobs that are slow. Their times depend on the machine, so only bounds that a busy one keeps are asserted."""

import json
import re
import uuid

import pytest

import graphtrace
from graphtrace.analyze.analysis import Analysis
from graphtrace.model import Trace
from tests.analyze.slow_runs import of_kind
from tests.support import JOBS, SAMPLES, graphtrace_cli, job_environment, run_job


def test_slows_down(recorded):
    """Steps went from about 20 ms to 200 ms at step 30 and stayed there; the time is in `prepare`, on line 12.

    `diff` against a run that keeps its pace shows that the run is about four times slower.
    """
    steady, slow = (graphtrace.load_trace(recorded("slows_down", **env)) for env in ({}, {"SLOW": 1}))
    (finding,) = of_kind("slowdown", slow)
    before, after = map(float, re.match(r"Steps went from (\S+) ms to (\S+) ms at step 30 ", finding.message).groups())
    assert (finding.severity, finding.step, finding.functions) == ("warning", 30, ["prepare"])
    assert before >= 20 and after >= 200 and finding.message.endswith("at prepare (slows_down.py:12).")
    assert of_kind("slowdown", steady) == of_kind("slow-step", slow) == []

    result = graphtrace.diff(steady, slow)
    times = {timing.name: timing for timing in result.times}
    assert [change.kind for change in result.changes] == ["time"] and not result.regressed
    assert times["steps away from compiles, in all"].ratio > 2 and times["step: 95th percentile"].ratio > 2
    assert times["step"].after_ns == Analysis(slow).usual_step_time().ns


def test_check_prints_where_a_step_goes(recorded):
    folder = recorded("slows_down")
    usual = json.loads(graphtrace_cli("check", folder, "--json").stdout)["usual_step"]
    assert [part["kind"] for part in usual["parts"]][:4] == ["graph", "graph", "optimizer", "line"]
    assert usual["parts"][3]["location"] == "slows_down.py:12"
    assert sum(part["ns"] for part in usual["parts"]) == usual["ns"] >= 20 * 10**6
    text = graphtrace_cli("check", folder).stdout
    assert re.search(r"Usual step: \S+ ms, the median of 48 steps", text)
    assert re.search(r" ms +\d+%  prepare \(slows_down.py:12\) \[sampled\]", text) and "First compiles" in text


def test_slower_after_new_shape(recorded):
    """From request 30 on, the dynamic graph 0/1 serves the first shape too, and is many times slower on it than the
    static graph 0/0 was. Fix: dynamic=False.
    """
    (finding,) = of_kind("slowdown", graphtrace.load_trace(recorded("slower_after_new_shape")))
    assert (finding.severity, finding.step, finding.functions) == ("warning", 30, ["blur"])
    assert "graph 0/1, compiled for dynamic sizes just then, took over from graph 0/0" in finding.message
    assert "dynamic=False" in finding.fix and finding.cause.kind == "recompile"


@pytest.fixture(scope="module")
def two_starts(tmp_path_factory):
    home, tag = tmp_path_factory.mktemp("starts"), uuid.uuid4().hex
    for precision in ("highest", "high"):
        run_job(JOBS / "caches.py", job_environment(home / precision, tag, PRECISION=precision))
    return [graphtrace.load_trace(home / precision) for precision in ("highest", "high")]


def test_cache_miss(two_starts):
    """The second run missed the cache because the matmul precision changed: only cuda_matmul_settings differs."""
    result = graphtrace.diff(*two_starts)
    change = next(change for change in result.changes if change.function == "project")
    assert change.message.endswith("missed the cache because the key differs in cuda_matmul_settings.")
    (was,), (now,) = change.removed, change.added
    assert was.startswith("cuda_matmul_settings = (") and "tf32" in now and "tf32" not in was
    assert not result.differs


def test_cache_miss_between_ranks(two_starts):
    """The two runs stand in for two ranks."""
    first, second = (trace.ranks[0] for trace in two_starts)
    second.number = 1
    _, finding = of_kind("cache-miss", Trace({0: first, 1: second}))
    second.number = 0
    assert finding.message.endswith("the key on rank 1 differs from that on rank 0 in cuda_matmul_settings.")
    assert re.fullmatch(r"rank 0: cuda_matmul_settings = .*; rank 1: .*tf32.*", *finding.details)


def test_cache_bypass(two_starts):
    """The second start is no quicker because PyTorch bypasses its graph cache: "Unsupported post grad custom pass".

    Make the pass a CustomGraphPass with a uuid.
    """
    (finding,) = of_kind("cache-miss", two_starts[1])
    assert (finding.severity, finding.functions) == ("warning", ["tuned"])
    assert finding.message.endswith(": Unsupported post grad custom pass.") and "CustomGraphPass" in finding.fix
    assert any("bypassed the cache: Unsupported post grad" in c.message for c in graphtrace.diff(*two_starts).changes)


def test_unrolled_loop(recorded):
    """Start-up is one long compile of `scan`, because the loop on line 10 is unrolled. Compile the cell instead."""
    (finding,) = of_kind("slow-compile", graphtrace.load_trace(recorded("unrolled_loop")))
    assert (finding.severity, finding.functions) == ("warning", ["scan"])
    assert "the loop at unrolled_loop.py:10 is unrolled into a graph of 2,000 ops, with 400 copies" in finding.message
    assert [line.partition(" ")[0] for line in finding.details] == ["scan", "head"]
    assert "the backend aot_eager" in finding.details[0] and "not the loop" in finding.fix


def test_guards_that_take_most_of_a_step(recorded):
    (finding,) = of_kind("slow-guards", graphtrace.load_trace(recorded("unrolled_loop")))
    assert finding.functions == ["head"] and finding.details[0].endswith("come from unrolled_loop.py:17")


@pytest.mark.parametrize("sample", ["example", "straggler", "stuck_loader"])
def test_the_parts_of_a_sample_add_up(sample):
    usual = Analysis(graphtrace.load_trace(SAMPLES / sample)).usual_step_time()
    events = {"loader", "wait", "optimizer"} if sample == "stuck_loader" else set()
    assert sum(part.ns for part in usual.parts) == usual.ns
    assert {part.kind for part in usual.parts} == {"graph", "other", *events}
