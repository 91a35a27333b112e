import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphtrace
from graphtrace.ir.fx import parse_graph
from graphtrace.ir.source_comments import Source, source_comments, split_at_paths
from graphtrace.ir.summary import summarize
from graphtrace.ir.syntax import ParseError
from graphtrace.ir.values import Call, Raw, Ref, TensorType, format_value, parse_tensor_type
from tests.ir.graphs import graphs_in, printed

X = 'x: "f32[s7, 4][4, 1]cuda:0"'
RELU = printed(
    f'n: "Sym(s7)", {X}',
    "# File: /a/model.py:3 in forward, code: return (x * 2).relu()",
    'mul: "f32[s7, 4][4, 1]cuda:0" = torch.ops.aten.mul.Tensor(x, 2);  x = None',
    'relu: "f32[s7, 4][4, 1]cuda:0" = torch.ops.aten.relu.default(mul);  mul = None',
    "ones = torch.ops.aten.ones.default([n], device = device(type='cuda', index=0))",
    "return (relu, ones)",
)


def test_a_node_has_its_arguments_type_source_and_line():
    graph = parse_graph(RELU)
    mul = graph.nodes["mul"]
    assert (mul.target, mul.op, mul.args, mul.line) == ("torch.ops.aten.mul.Tensor", "mul", (Ref("x"), 2), 4)
    assert mul.tensor == TensorType("f32", ("s7", 4), (4, 1), "cuda:0")
    assert mul.source == Source("/a/model.py", 3, "forward", "return (x * 2).relu()")
    assert graph.nodes["ones"].kwargs == {"device": Call("device", (), {"type": "cuda", "index": 0})}
    assert graph.outputs == (Ref("relu"), Ref("ones"))


def test_dynamo_forms():
    text = printed(
        "L_x_ : torch.Tensor",
        "l_x_ = L_x_",
        "sin = l_x_.sin()",
        "sin += 1;  iadd = sin;  sin = None",
        "iadd[0] = 3;  setitem = iadd;  setitem = None",
        'layer = getattr(self.layers, "0")(iadd)',
        "weight = self.fc.weight",
        "data = layer.data",
        "neg = -data",
        "wrapped = torch.apply(<built-in function add>, neg, '<kept>', -inf)",
        "return (wrapped,)",
    )
    nodes = parse_graph(text).nodes
    assert [(node.name, node.kind, node.target, node.inputs) for node in nodes.values()] == [
        ("l_x_", "placeholder", "L_x_", []),
        ("sin", "call_method", "sin", ["l_x_"]),
        ("iadd", "call_function", "operator.iadd", ["sin"]),
        ("setitem", "call_function", "operator.setitem", ["iadd"]),
        ("layer", "call_module", "layers.0", ["iadd"]),
        ("weight", "get_attr", "fc.weight", []),
        ("data", "call_function", "getattr", ["layer"]),
        ("neg", "call_function", "operator.neg", ["data"]),
        ("wrapped", "call_function", "torch.apply", ["neg"]),
    ]
    assert nodes["wrapped"].args == ("<built-in function add>", Ref("neg"), "<kept>", Raw("-inf"))


def test_subgraphs_of_a_real_cond(recorded):
    graph = parse_graph(graphs_in(recorded("kernel_shapes"))["branches"].dumps["post_grad_graph"].text)
    assert {name: [node.op for node in sub.nodes.values()][2:] for name, sub in graph.subgraphs.items()} == {
        "true_graph_0": ["mm", "sin"],
        "false_graph_0": ["cos", "mul"],
    }


def test_every_graph_in_the_public_logs_parses(public_logs):
    kinds = ("dynamo_graph", "pre_grad_graph", "aot_graph", "post_grad_graph")
    paths = [path for path in public_logs.iterdir() if path.name not in ("LICENSE", "README.md", "profiler")]
    ranks = [rank for path in paths for rank in graphtrace.load_trace(path).ranks.values()]
    owners = [owner for rank in ranks for owner in (rank, *rank.compiles, *rank.graphs)]
    texts = {dump.text for owner in owners for dump in owner.dumps.values() if dump.kind in kinds}
    assert len(texts) > 30
    for text in texts:
        graph = parse_graph(text)
        assert graph.outputs is not None
        assert all(node.target != "constant" for node in graph.nodes.values())


@pytest.mark.parametrize(
    ("annotation", "shape", "size"),
    [
        ("bf16[2, 3][3, 1]cpu", (2, 3), 12),
        ("b8[]", (), 1),
        ("f32[8, 4][0, 1]cpu", (8, 4), 16),
        ("DTensor(f8e4m3fn[4][1]cuda:1, S(0))", (4,), 4),
        ("f32[Max(1, s0), 2][2, 1]cpu", ("Max(1, s0)", 2), None),
    ],
)
def test_tensor_types(annotation, shape, size):
    tensor = parse_tensor_type(annotation)
    assert (tensor.shape, tensor.nbytes) == (shape, size)


LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
ARGUMENTS = st.recursive(
    LEAVES | st.text() | st.just(Ref("x")) | st.just(Raw("torch.float32")),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(ARGUMENTS)
def test_arguments_survive_printing(value):
    graph = parse_graph(printed(X, f"y = torch.f({format_value(value)});  x = None", "return y"))
    assert graph.nodes["y"].args == (value,)


@given(st.integers(0, len(RELU)), st.integers(0, 40), st.text(max_size=8))
def test_damaged_text_is_summarised_or_refused(start, length, noise):
    text = RELU[:start] + noise + RELU[start + length :]
    try:
        nodes = parse_graph(text).nodes
    except ParseError:
        assert summarize(text) is None
    else:
        assert all(name in nodes for node in nodes.values() for name in node.inputs)


def test_nothing_in_the_text_is_run(tmp_path):
    assert summarize(printed(X, f"y = open({str(tmp_path / 'made')!r}, 'w')", "return y")).ops[-1].target == "open"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("text", ["", "int main() {}", "x = 1", printed(X, "y = " + "[" * 5000), "\0\ud800"])
def test_what_is_no_graph_has_no_summary(text):
    assert summarize(text) is None


@pytest.mark.parametrize(
    ("old", "new", "same_fingerprint", "same_structure"),
    [
        ("/a/model.py:3", "/other/model.py:9", True, True),
        ("cuda:0", "cuda:5", True, True),
        ("index=0", "index=5", True, True),
        ("s7", "s31", True, True),
        ("relu:", "relu :", True, True),
        ("(x, 2)", "(x, 3)", False, True),
        ("s7, 4]", "s7, 5]", False, True),
        ("f32", "f16", False, True),
        ("relu.default", "tanh.default", False, False),
        ("default(mul)", "default(x)", False, False),
        ("(relu, ones)", "(mul, ones)", False, False),
    ],
)
def test_what_the_hashes_see(old, new, same_fingerprint, same_structure):
    before, after = summarize(RELU), summarize(RELU.replace(old, new))
    assert old in RELU
    assert (before.fingerprint == after.fingerprint) is same_fingerprint
    assert (before.structure == after.structure) is same_structure


def test_names_of_values_and_the_order_of_symbols_do_not_count():
    def graph(first, second, value):
        product = "*".join(sorted([first, second]))
        parameters = f'a: "Sym({first})", b: "Sym({second})", x: "f32[{product}]"'
        return summarize(printed(parameters, f"{value} = torch.ops.aten.sin.default(x)", f"return ({value},)"))

    assert graph("s1", "s2", "sin").fingerprint == graph("s9", "s4", "sin_7").fingerprint


def test_fingerprints_are_equal_cold_and_warm(recorded):
    cold, warm = (graphs_in(recorded("kernel_shapes", cache)) for cache in ("cold", "warm"))
    assert {name: graph.fingerprint for name, graph in cold.items()} == {n: g.fingerprint for n, g in warm.items()}
    assert len({graph.fingerprint for graph in cold.values()} - {None}) == len(cold)


def collectives(*statements):
    lines = [line.replace("c10d.", "torch.ops._c10d_functional.") for line in statements]
    return summarize(printed(X, "# File: /a/model.py:5 in f, code: sync(x)", *lines)).collectives


def test_collectives_in_all_their_forms():
    found = collectives(
        "a = c10d.all_reduce_.default(x, 'avg', '0')",
        "w = c10d.wait_tensor.default(x)",
        "b = c10d.all_gather_into_tensor_coalesced.default([x, w], 8, 'tp')",
        "part = b[1]",
        "v = c10d.wait_tensor.default(part)",
        "c = c10d.reduce_scatter_tensor_out.default(x, 'sum', 4, '2', out = v)",
        "d = c10d.all_to_all_single.default(x, [1, 1], [1, 1], '3')",
        "e = c10d.broadcast.default(x, 1, '0')",
        "return (e,)",
    )
    assert [(c.op, c.group, c.reduce_op, c.group_size, c.waited, c.returned) for c in found] == [
        ("all_reduce", "0", "avg", None, True, False),
        ("all_gather", "tp", None, 8, True, False),
        ("reduce_scatter", "2", "sum", 4, False, False),
        ("all_to_all", "3", None, None, False, False),
        ("broadcast", "0", None, None, False, True),
    ]
    assert (found[0].shape, found[0].dtype, found[0].filename, found[0].line) == (("s0", 4), "f32", "/a/model.py", 5)


def test_a_text_that_was_parsed_under_other_paths_keeps_its_own():
    text = printed(X, "# File: /a/f.py:5 in f, code: g(x)", "a = torch.ops._c10d_functional.all_reduce(x, 'sum', '0')")
    summaries = [summarize(text.replace("/a/", folder)) for folder in ("/one/", "/two/")]
    assert [summary.collectives[0].filename for summary in summaries] == ["/one/f.py", "/two/f.py"]
    assert [summary.ops[-1].filename for summary in summaries] == ["/one/f.py", "/two/f.py"]


@pytest.mark.parametrize("path", ["/src/a.py", "C:\\my work\\a.py", "<ipython-input-3>"])
def test_a_source_comment_ends_its_path_at_the_first_line_number(path):
    code = "f('b.py:9 in g, code: x')"
    text = f"# Annotation: {{}} File: {path}:12 in <lambda>, code: {code}\n# File: {path}:13 in f, code: \n"
    assert list(source_comments(text)) == [Source(path, 12, "<lambda>", code), Source(path, 13, "f", "")]
    assert split_at_paths(text)[1::2] == [path, path]
