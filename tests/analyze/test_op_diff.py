import pytest

from graphtrace.analyze.graphs.identity import role
from graphtrace.analyze.graphs.op_diff import op_difference
from graphtrace.model import Graph
from tests.analyze.made_up import dump_of


def graph(*ops, inputs='x: "f32[4][1]cpu"', name="graph_0"):
    """Each op is written as "line op(arguments)", and its result is called v0, v1, ..."""
    lines = []
    for number, op in enumerate(ops):
        line, _, call = op.partition(" ")
        kind = '"Sym(s0)"' if "sym_" in call else '"f32[4][1]cpu"'
        lines += [f"# File: m.py:{line} in f, code: ...", f"v{number}: {kind} = torch.ops.aten.{call}"]
    body = "".join(f"        {line}\n" for line in [*lines, f"return (v{len(ops) - 1},)"])
    text = f"class GraphModule(torch.nn.Module):\n    def forward(self, {inputs}):\n{body}"
    return Graph(name, dumps={"post_grad_graph": dump_of("post_grad_graph", text)})


@pytest.mark.parametrize(
    ("first", "second", "aspect", "phrases"),
    [
        pytest.param(
            graph("1 sin.default(x)", "2 sin.default(v0)", "3 sin.default(v1)"),
            graph("1 sin.default(x)", "3 sin.default(v0)"),
            "ops",
            ("sin (m.py:2)", "no sin (m.py:2)"),
            id="the line that one lacks",
        ),
        pytest.param(
            graph("1 sin.default(x)"),
            graph("5 sin.default(x)", "6 cos.default(v0)", "6 cos.default(v1)"),
            "ops",
            ("no cos (m.py:6) × 2", "cos (m.py:6) × 2"),
            id="moved lines are no difference",
        ),
        pytest.param(
            graph("1 sin.default(x)"),
            graph("1 sin.default(x)", "2 add.Tensor(v0, y)", inputs='x: "f32[4][1]cpu", y: "f32[4][1]cpu"'),
            "ops",
            ("no add (m.py:2) and input", "add (m.py:2) and input"),
            id="an op before its input",
        ),
        pytest.param(
            graph("1 sin.default(x)", "2 sub.Tensor(x, v0)"),
            graph("1 sin.default(x)", "2 sub.Tensor(v0, x)"),
            "wiring",
            ("the same ops wired one way", "another"),
            id="wiring",
        ),
        pytest.param(
            graph("1 sin.default(x)"),
            graph("1 sym_size.int(x, 0)", "1 sin.default(x)", inputs='n: "Sym(s0)", x: "f32[s0][1]cpu"'),
            "shapes",
            ("input f32[4]", "input f32[s0]"),
            id="sizes that turn dynamic",
        ),
    ],
)
def test_how_two_graphs_differ(first, second, aspect, phrases):
    difference = op_difference(first, second)
    assert (difference.aspect, difference.phrases) == (aspect, phrases)


def test_a_graph_without_a_function_is_known_by_its_ops_or_else_its_name():
    assert role(graph("1 sin.default(x)")) == role(graph("7 sin.default(x)", name="graph_5"))
    assert role(graph("1 sin.default(x)")) != role(graph("1 cos.default(x)"))
    assert role(Graph("graph_0")) != role(Graph("graph_1"))
