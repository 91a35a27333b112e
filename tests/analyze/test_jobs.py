"""The answer for each real job in tests/jobs, with a cold cache and a warm one."""

import re
from dataclasses import replace

import pytest

import graphtrace
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.wording import collective_place
from tests.analyze.made_up import brief, step_sizes

HEALTHY = {"before": [4] * 6, "checkpointing": [3] * 4, "ddp": [8] * 5, "fsdp2": [6] * 4}


@pytest.fixture(params=["cold", "warm"])
def run(request, recorded):
    return lambda job, **options: graphtrace.load_trace(recorded(job, request.param, **options))


def problems(trace):
    return [finding for finding in graphtrace.diagnose(trace).findings if finding.severity != "info"]


def usual_step(trace):
    steps = Analysis(trace).steps[0]
    executions = trace.ranks[0].executions[steps.first[steps.usual] : steps.end[steps.usual]]
    return [(execution.graph.function, execution.graph.kind) for execution in executions]


@pytest.mark.parametrize("job", HEALTHY)
def test_healthy_jobs(run, job):
    trace = run(job)
    assert problems(trace) == []
    for rank in trace.ranks:
        assert step_sizes(trace, rank) == (0, HEALTHY[job])
    assert Analysis(trace).groups == [list(trace.ranks)]


def test_fsdp2_collectives_are_eager_and_checked(run):
    diagnosis = graphtrace.diagnose(run("fsdp2"))
    assert any("collectives, eager or compiled" in line for line in diagnosis.checked)
    assert not any("collective" in line for line in diagnosis.not_checked)


def test_compiled_autograd(run):
    trace = run("checkpointing", CA=1)
    assert step_sizes(trace) == (0, [2] * 4)
    assert usual_step(trace) == [("train", "forward"), ("train", "backward")]


def test_gpt2(run):
    trace = run("gpt2")
    assert step_sizes(trace) == (0, [5] * 6)
    assert [kind for _, kind in usual_step(trace)] == ["forward", "forward", "backward", "backward", "inference"]
    (finding,) = problems(trace)
    assert (finding.kind, finding.functions) == ("graph-break", ["forward_loss"])
    assert "log_peak" in finding.message and "gpt2.py:38" in finding.message


def test_recompile_storm(run):
    trace = run("recompile_storm")
    assert step_sizes(trace) == (0, [4] * 18 + [2] * 8 + [4] * 4)
    recompile, limit = problems(trace)
    assert (recompile.kind, recompile.step, recompile.functions) == ("recompile", 4, ["block"])
    assert "7 times at steps 4, 6, 8, 10, 12, 14, 16, losing" in recompile.message
    assert "tag == 'phase0' (recompile_storm.py:17)" in recompile.message
    assert (limit.kind, limit.step, limit.functions) == ("recompile-limit", 18, ["block"])
    assert "eagerly in steps 18-25" in limit.message
    assert trace.ranks[0].compiles[limit.spot.compile].status == "limit"


def test_after(run):
    (finding,) = problems(run("after"))
    assert (finding.kind, finding.functions) == ("graph-break", ["forward"])
    assert "after.py:15" in finding.message and "torch.where" in finding.fix


def test_nothing_compiled(run):
    assert [*map(brief, problems(run("nothing_compiled")))] == [("nothing-compiled", "warning", [0, 1], None)]


def test_swapped_ids(run):
    trace = run("swapped_ids")
    assert problems(trace) == []
    assert step_sizes(trace, 0) == step_sizes(trace, 1) == (2, [2] * 5)
    finding = graphtrace.diagnose(trace).findings[0]
    assert (*brief(finding), finding.index) == ("divergence", "info", [], None, 0)


def test_config_drift(run):
    (finding,) = problems(run("config_drift"))
    assert (*brief(finding), finding.functions) == ("graph-mismatch", "warning", [], 0, ["forward"])
    assert finding.message.index("relu") < finding.message.index("rank 0") < finding.message.index("tanh")


def test_skipped_graph(run):
    (finding,) = problems(run("skipped_graph"))
    assert (*brief(finding), finding.index, finding.functions) == ("divergence", "warning", [1], 3, 6, ["encode"])
    assert "agree again" in finding.message


@pytest.mark.parametrize("minutes", [0, 7, -7])
def test_straggler(run, minutes):
    trace = run("straggler")
    late, shift = trace.ranks[1], minutes * 60 * 10**9
    late.timeline, late.samples = (replace(x, start_ns=x.start_ns + shift) for x in (late.timeline, late.samples))
    for entry in late.compiles:
        entry.start_ns += shift
        entry.spans = [replace(span, start_ns=span.start_ns + shift) for span in entry.spans]
    (finding,) = problems(trace)
    assert brief(finding) == ("straggler", "warning", [1], 4)
    assert 180 <= float(re.search(r"about (\d+) ms late, outside any graph", finding.message)[1]) <= 300
    assert "rank 0 only waits, in average" in finding.message


def test_hang(run):
    trace = run("hang")
    hang, *others = problems(trace)
    assert (*brief(hang), hang.functions) == ("hang", "error", [1], 5, ["gather_stats", "sync_loss"])
    assert "rank 1 entered gather_stats (all_gather, hang.py:30) and never returned" in hang.message
    assert "ranks 0, 2 wait in sync_loss (all_reduce, hang.py:25)" in hang.message
    assert trace.ranks[hang.spot.rank].executions[hang.spot.index].outcome == "open"
    assert [*map(brief, others)] == [("divergence", "error", [1], 5), ("collective-mismatch", "error", [1], 5)]
    assert sorted(others[1].functions) == ["gather_stats", "sync_loss"]
    gather = trace.ranks[1].executions[-1].graph
    assert collective_place(gather, gather.collectives[0]).startswith("gather_stats (hang.py:")


def test_a_recompute_that_picks_another_graph(recorded):
    trace = graphtrace.load_trace(recorded("checkpoint_recompile", check=False))
    finding = problems(trace)[0]
    assert (finding.kind, finding.step, finding.index, finding.functions) == ("recompute-mismatch", 2, 10, ["block"])
    assert "ran graph 0/1, but its forward pass had run 0/0" in finding.message


def test_one_rank_recompiles_alone(recorded):
    (finding,) = problems(graphtrace.load_trace(recorded("lone_recompile", ranks=2)))
    assert brief(finding) == ("recompile", "warning", [1], 3)
    assert "expected 8, actual 5" in finding.message and "mark_dynamic" in finding.fix


def test_a_graph_that_raises(recorded):
    (finding,) = problems(graphtrace.load_trace(recorded("raising", check=False)))
    assert (*brief(finding), finding.index, finding.functions) == ("raised", "error", [0], 3, 7, ["check"])
    assert "ValueError" in finding.message


def test_a_pipeline_is_healthy(recorded):
    trace = graphtrace.load_trace(recorded("pipeline", ranks=2))
    assert problems(trace) == []
    assert step_sizes(trace, 0) == step_sizes(trace, 1) == (0, [4] * 4)
    assert any("different programs" in line for line in graphtrace.diagnose(trace).not_checked)


def test_failed_compiles(recorded):
    found = problems(graphtrace.load_trace(recorded("dynamo_troubles")))
    failures = [finding for finding in found if finding.kind == "compile-failure"]
    assert [(f.severity, f.functions) for f in failures] == [("error", ["prints"]), ("error", ["refused"])]
    assert found[:2] == failures and "no kernels today" in failures[1].message


def test_a_graph_that_never_ran(recorded):
    trace = graphtrace.load_trace(recorded("before"))
    trace.ranks[0].executions = trace.ranks[0].executions[:3]
    (finding,) = graphtrace.diagnose(trace).findings
    assert finding.kind == "never-ran" and "backward of forward" in finding.message


def test_logs_without_an_order_are_not_called_consistent(public_logs):
    diagnosis = graphtrace.diagnose(graphtrace.load_trace(public_logs / "two_gpu_ranks"))
    assert "error" not in {finding.severity for finding in diagnosis.findings}
    assert any("no execution order" in line for line in diagnosis.not_checked)
    assert not any("order" in line or "hangs" in line for line in diagnosis.checked)
    assert any("runtime estimates" in line for line in diagnosis.checked)


def test_the_first_compile_under_a_shared_wrapper_is_no_recompile(recorded):
    trace = graphtrace.load_trace(recorded("recompile_storm"))
    trace.ranks[0].compiles[2].function = "Sequential"
    found = {finding.kind: finding for finding in graphtrace.diagnose(trace).findings}
    assert (found["shared-frame"].severity, found["shared-frame"].functions[0]) == ("info", "Sequential")
    assert "recompiled 6 times" in found["recompile"].message
