"""Overlap scheduling and regional compiles, from a real job."""

import pytest

import graphtrace
from graphtrace.ir.collectives import find_collectives
from graphtrace.ir.fx import parse_graph
from graphtrace.ir.kernels import map_kernels
from tests.ir.graphs import ops_by_call, printed, texts_of


@pytest.fixture(scope="module")
def trace(recorded):
    return graphtrace.load_trace(recorded("inductor_modes"))


def test_ops_that_the_overlap_scheduler_wrapped_are_ops_again(trace):
    graph = trace.ranks[0].graphs[0]
    assert graph.dumps["post_grad_graph"].text.count("control_deps(") == 8
    assert [(each.op, each.waited) for each in graph.collectives] == [("all_reduce", True), ("all_gather", True)]
    assert "unwaited-collective" not in {finding.kind for finding in graphtrace.diagnose(trace).findings}
    ops = [op for held in ops_by_call(map_kernels(texts_of(graph))) for op in held]
    assert sorted(ops) == ["all_gather_into_tensor", "all_reduce", *["mm"] * 5, *["wait_tensor"] * 2]


START = "started = torch.ops._c10d_functional.all_reduce.default(x, 'sum', '0')"
WAIT = "done = torch.ops._c10d_functional.wait_tensor.default({})"
ENTER = ("body = self.body", "call = torch.ops.higher_order.invoke_subgraph(body, 'b', {})", "part = call[0]")


@pytest.mark.parametrize(
    ("outer", "inner", "fate"),
    [
        ((START, *ENTER, "return (part,)"), (WAIT.format("x"), "return (done,)"), (True, False)),
        ((START, *ENTER, "return (part,)"), ("y = torch.ops.aten.sin.default(x)", "return (y,)"), (False, False)),
        ((*ENTER, WAIT.format("part"), "return (done,)"), (START, "return (started,)"), (True, False)),
        ((*ENTER, "return (part,)"), (START, "return (started,)"), (False, True)),
    ],
)
def test_a_wait_counts_on_either_side_of_any_subgraph(outer, inner, fate):
    body = printed("x", *inner).replace("<lambda>", "body").replace("\n", "\n    ")
    text = printed("x", *outer).replace("{}", "started" if START in outer else "x") + f"    {body}"
    assert [(each.waited, each.returned) for each in find_collectives(parse_graph(text))] == [fate]


def test_regions_have_the_direction_of_the_graph_that_they_are_cut_from(trace):
    ran = [(each.graph.function, each.graph.kind) for each in trace.ranks[0].executions[1:]]
    lazy = [("regional", "forward"), ("regional", "backward"), ("regional", "inference")]
    assert ran[:9] == lazy * 3
    assert [kind for _, kind in ran[9:]] == ["forward", "backward"]
