"""The compile side of the model, from real compiles."""

import pytest

import graphtrace
from tests.support import SAMPLES


@pytest.fixture(scope="module")
def troubles(recorded):
    compiles = graphtrace.load_trace(recorded("dynamo_troubles")).ranks[0].compiles
    return {str(compile.compile_id): compile for compile in compiles}


def events(compile):
    return [(event.kind, event.reason, event.location.code) for event in compile.events]


def test_statuses_and_functions(troubles):
    assert [(c.function, c.status) for c in troubles.values()] == [
        *[("tagged", "ok"), ("tagged", "ok"), ("tagged", "limit")],
        *[("broken", "ok"), ("broken", "ok"), ("prints", "failed"), ("refused", "failed")],
        *[("decorated", "ok"), ("Sequential", "ok")],
    ]


def test_a_recompile_names_its_guard_and_line(troubles):
    line = 'return x * 2 if tag.startswith("p") else x'
    assert events(troubles["0/1"]) == [("recompile", "tag == 'p0'", line)]
    assert events(troubles["0/2"]) == [("recompile-limit", "tag == 'p1'", line)]


def test_a_break_and_the_frame_that_resumes(troubles):
    before, after = troubles["1/0"], troubles["2/0"]
    assert events(before) == [("graph-break", "Call to `torch._dynamo.graph_break()`", "torch._dynamo.graph_break()")]
    assert (before.attempt, before.compile_id.attempt, before.dumps["dynamo_graph"].attempt) == (1, 1, 1)
    assert (after.filename, after.line, after.resumed_at) == (
        before.filename,
        before.line,
        before.events[0].location.line,
    )


def test_specializations(troubles):
    (fixed,) = [each for each in troubles["1/0"].specializations if each.symbol]
    assert (fixed.value, fixed.sources, fixed.location.code) == ("4", ("L['x'].size()[0]",), "if x.shape[0] == 4:")


def test_failures(troubles):
    assert events(troubles["3/0"]) == [("failure", "Unsupported: Failed to trace builtin operator", "print(x)")]
    assert "no kernels today" in troubles["4/0"].events[0].reason


def test_phases_add_up_to_the_spans():
    for compile in graphtrace.load_trace(SAMPLES / "example").ranks[0].compiles:
        assert sum(compile.phases.values()) == pytest.approx(sum(span.duration_ns for span in compile.spans), rel=0.01)


def test_a_break_that_causes_no_restart_and_a_warm_cache():
    rank = graphtrace.load_trace(SAMPLES / "one_process").ranks[0]
    first = rank.compiles[0]
    assert (first.attempt, first.cache, first.events[0].reason) == (0, "hit", "Data-dependent branching")
    assert [graph.label for graph in rank.graphs[::2]] == [
        "forward",
        f"forward after line {first.events[0].location.line}",
        "loss_fn",
    ]


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_graphs_under_one_compile_id_get_their_own_dumps(recorded, cache):
    for rank in graphtrace.load_trace(recorded("ddp", cache)).ranks.values():
        step = [execution.graph for execution in rank.executions[:8]]
        parts = [f"submod_{number}" for number in range(4)]
        assert [graph.part for graph in step] == parts + parts[::-1]
        assert len({graph.dumps["aot_graph"] for graph in step}) == 8
        for graph in step:
            assert graph.dumps["aot_graph"].name == f"aot_{graph.kind}_graph"
            assert f"_{graph.kind}']" in graph.dumps["output_code"].text.split("\n")[0]
            for kind in ("aot_graph", "post_grad_graph"):
                assert ("[8, 64]" in graph.dumps[kind].text) == (graph.part == "submod_0")


@pytest.mark.parametrize("sample", sorted(path.name for path in SAMPLES.iterdir() if path.is_dir()))
def test_every_sample_opens_whole(sample):
    trace = graphtrace.load_trace(SAMPLES / sample)
    assert (trace.problems, trace.run_count) == ([], 1)
    for rank in trace.ranks.values():
        assert rank.executions.timed and rank.ended == (sample not in ("hang", "stuck_loader"))
        for graph in rank.graphs:
            assert graph.function and graph.fingerprint
            assert {"output_code", "post_grad_graph", "aot_graph", "dynamo_graph", "guards", "runnable"} <= set(
                graph.dumps
            )


def test_a_named_log_brings_its_journal(recorded):
    folder = recorded("hang")
    whole = graphtrace.load_trace(folder)
    for log in folder.glob("*.log"):
        trace = graphtrace.load_trace(log)
        ((number, rank),) = trace.ranks.items()
        assert rank.last_seen_ns == whole.ranks[number].last_seen_ns and len(rank.processes[0].files) == 2
        assert [problem.cause for problem in trace.problems] == ["missing-ranks"]
