"""Which kernel calls collapse into one row."""

import re
from collections import Counter

import pytest

import graphtrace
from graphtrace.ir.fx import parse_graph
from graphtrace.replay.kernel_cases import kernel_cases
from graphtrace.replay.script import script_text
from graphtrace.replay.sizes import CannotReplay
from graphtrace.replay.slices import signature
from tests.replay.support import bench_rows, printed


def cases_of(path, pattern=None, ignore_shapes=False):
    return kernel_cases(graphtrace.load_trace(path), pattern, pytest.fail, ignore_shapes)


def generated_calls(path):
    graphs = (graph for rank in graphtrace.load_trace(path).ranks.values() for graph in rank.graphs)
    return sum(len(re.findall(r"^ +cpp_fused\w*\(", graph.dumps["output_code"].text, re.MULTILINE)) for graph in graphs)


def test_the_same_ops_with_other_wiring_or_scalars_stay_apart(recorded):
    cases = cases_of(recorded("replayed"), "wired")
    assert {re.sub(r"_\d+ .*", "", case.name) for case in cases} == {"cpp_fused_mul_sub"}
    assert sorted(case.count for case in cases) == [1] * 6 + [2] * 2


def test_ignoring_shapes_collapses_further_and_runs_the_largest(recorded):
    cases = cases_of(recorded("replayed"), "wired", ignore_shapes=True)
    assert [case.count for case in cases] == [4, 2, 2, 2]
    assert all(case.name.endswith("f32[8,4]") and case.notes == ["run at the largest of 2 shapes"] for case in cases)


def test_a_seeds_offset_is_no_difference(recorded):
    assert [case.count for case in cases_of(recorded("replayed"), "drops_out")] == [3]


@pytest.mark.parametrize(("job", "cache"), [("bert", "cold"), ("gpt2", "warm"), ("ddp", "cold"), ("replayed", "cold")])
def test_counts_add_up_and_every_row_has_a_script(recorded, job, cache):
    trace = recorded(job, cache)
    cases = cases_of(trace)
    assert (
        len({case.name for case in cases}) == len(cases) < sum(case.count for case in cases) == generated_calls(trace)
    )
    for case in cases:
        compile(script_text(case.program(), case.name), case.name, "exec")


def test_ranks_add_to_the_count_but_not_to_the_calls_of_a_step(recorded):
    rows = bench_rows(recorded("ddp"), "--kernels", "--list")
    assert all((row["calls"], row["calls_per_step"]) == (5 * row["count"], row["count"] / 2) for row in rows)


def test_top_takes_the_heaviest_and_list_runs_nothing(recorded):
    rows = bench_rows(recorded("gpt2"), "--kernels", "--list", "--top", 2)
    assert [row["name"] for row in rows] == [case.name for case in cases_of(recorded("gpt2"))[:2]]
    assert rows[0]["graph"] == "AdamW.step_inference"
    assert [(row["times_ms"], row["matches"], row["error"]) for row in rows] == [({}, None, None)] * 2


def test_kernels_with_unknown_ops_are_counted_and_say_why(recorded):
    trace = graphtrace.load_trace(recorded("gpt2"))
    for graph in trace.ranks[0].graphs:
        del graph.dumps["fusion_groups"]
    cases = kernel_cases(trace, None, pytest.fail, False)
    assert sum(case.count for case in cases) == generated_calls(recorded("gpt2"))
    with pytest.raises(CannotReplay, match="does not say which ops"):
        cases[0].program()


def test_triton_kernels_collapse_across_gpus(public_logs):
    counts = Counter({case.name.split()[0]: case.count for case in cases_of(public_logs / "two_gpu_ranks")})
    assert counts.most_common(1) == [("triton_poi_fused_relu_1", 8)]


def key(parameters, body, ignore_shapes=False):
    return signature(parse_graph(printed(parameters, body)), {"s0": 4, "s9": 4}, ignore_shapes)


def test_what_makes_a_difference():
    body = (
        "y = aten.full.default([4], 2, device = device(type='cuda', index=0))\nz = aten.sub.Tensor(x, y)\nreturn (z,)"
    )
    plain = key('x: "f32[4][1]cuda:0"', body)
    assert plain == key('w: "f32[4][1]cuda:1"', body.replace("(x", "(w").replace("index=0", "index=1"))
    assert key('x: "f32[s0][1]cuda:0"', body) == key('x: "f32[s9][1]cuda:0"', body)
    for other in ("f16[4][1]cuda:0", "f32[4][2]cuda:0", "f32[s0][1]cuda:0", "f32[4][1]cpu"):
        assert plain != key(f'x: "{other}"', body)
    loose = key('x: "f32[4][1]cuda:0"', body, True)
    assert loose == key('x: "f32[8][1]cuda:0"', body.replace("[4]", "[8]"), True)
    assert loose != key('x: "f32[4][1]cuda:0"', body.replace(", 2,", ", 3,"), True)
    assert loose != key('x: "f32[4][1]cuda:0"', body.replace("(x, y)", "(y, x)"), True)
