import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphtrace
from graphtrace.draw.views import VIEWS, build_view
from graphtrace.ir.kernels import COMMENTS, PROVENANCE, RECORDED, map_kernels
from graphtrace.ir.syntax import ParseError
from graphtrace.ir.wrapper import parse_output_code
from tests.ir.graphs import edges_of, graphs_in, kernels_in, ops_by_call, printed, texts_of


@pytest.fixture(scope="module")
def cases(recorded):
    return kernels_in(recorded("kernel_shapes"))


@pytest.fixture(scope="module")
def texts(recorded):
    return {name: texts_of(graph) for name, graph in graphs_in(recorded("kernel_shapes")).items()}


@pytest.mark.parametrize("cache", ["cold", "warm"])
@pytest.mark.parametrize("job", ["kernel_shapes", "gpt2"])
def test_recorded_groups_cover_everything(recorded, job, cache):
    graphs = graphtrace.load_trace(recorded(job, cache)).ranks[0].graphs
    assert ("hit" in {graph.cache for graph in graphs}) == (cache == "warm")
    for graph in graphs:
        kernels = map_kernels(texts_of(graph))
        assert kernels.sources == [RECORDED]
        assert kernels.covered == len(kernels.ops) > 0
        assert all(call.is_known for call in kernels.calls)
        in_code = re.findall(
            r"^ +(?:\w+ = )?(cpp_fused\w*|extern_kernels\.\w+)\(", graph.dumps["output_code"].text, re.M
        )
        assert sorted(in_code) == sorted(c.name for c in kernels.calls if c.name.startswith(("cpp_", "extern_")))


def test_an_op_is_recomputed_only_where_it_is_not_loaded(cases):
    kernels = cases["recomputed"]
    assert ops_by_call(kernels) == [["mul", "add"], ["mm"], ["mul", "sub"], ["mm"]]
    assert [node.op for node, calls in kernels.holders.items() if len(calls) > 1] == ["mul"]


def test_a_reader_of_an_updated_input_follows_the_update(cases):
    calls = cases["in_place"].calls
    (update,) = (call for call in calls if any(node.op == "index_put_" for node in call.nodes))
    last_product = [call for call in calls if call.op == "mm"][-1]
    (rows,) = (buffer for buffer in last_product.reads if buffer.name.startswith("arg"))
    assert rows.writer is update


def test_both_branches_of_a_cond_feed_what_follows(cases):
    calls = cases["branches"].calls
    inside = {call.subgraph: [node.op for node in call.ops] for call in calls if call.control}
    assert inside == {"true_graph_0": ["sin"], "false_graph_0": ["cos", "mul"]}
    assert {buffer.writer.subgraph for buffer in calls[-1].reads} == set(inside)


def test_dynamic_shapes_stay_symbolic_and_bytes_use_the_first_sizes(cases):
    kernels = cases["dynamic"]
    first = kernels.calls[0]
    assert re.fullmatch(r"f32\[s\d+, s\d+\]", str(first.writes[0].type))
    assert (kernels.program.bytes_read(first), kernels.program.bytes_written(first)) == (4 * (40 + 64), 4 * 40)


def test_results_of_extern_calls_have_types_and_a_concatenation_needs_no_kernel(cases):
    kernels = cases["fallbacks"]
    (eigh,) = (call for call in kernels.calls if call.op == "_linalg_eigh")
    assert [str(buffer.type) for buffer in eigh.writes] == ["f32[8]", "f32[8, 8]"]
    assert "cat" in {node.op for node in kernels.free} - {node.op for node in kernels.ops}
    assert [buffer.writer.op for buffer in kernels.program.outputs[1:]] == ["mm", "mm"]


def test_collectives_and_waits_are_links_in_the_chain(cases):
    calls = cases["communicates"].calls
    assert [call.kind for call in calls if call.kind in ("collective", "wait")] == ["collective", "wait"] * 2
    assert edges_of(calls) == {(index, index + 1) for index in range(len(calls) - 1)}


def test_an_op_that_the_origins_lack_belongs_to_the_kernel_that_needs_it(texts):
    groups = json.loads(texts["recomputed"]["fusion_groups"])
    forgetful = [group | {"nodes": [name for name in group["nodes"] if name != "mul"]} for group in groups]
    kernels = map_kernels(texts["recomputed"] | {"fusion_groups": json.dumps(forgetful)})
    assert ops_by_call(kernels) == [["mul", "add"], ["mm"], ["mul", "sub"], ["mm"]]


def test_without_a_source_no_op_is_guessed(texts):
    kernels = map_kernels({kind: texts["recomputed"][kind] for kind in ("output_code", "post_grad_graph")})
    assert (kernels.sources, ops_by_call(kernels)) == ([], [[]] * 4)
    assert "does not say" in kernels.coverage


@pytest.mark.parametrize("damage", ["{", "[1]", '[{"writes": 3}]', "null"])
def test_damaged_groups_are_reported(texts, damage):
    kernels = map_kernels(texts["recomputed"] | {"fusion_groups": damage})
    assert "groups are damaged" in kernels.remarks
    assert len(kernels.calls) == 4


@settings(max_examples=150)
@given(st.data())
def test_damaged_dumps_are_drawn_or_refused(texts, data):
    dumps = dict(texts[data.draw(st.sampled_from(["branches", "dynamic", "fallbacks", "in_place"]))])
    kind = data.draw(st.sampled_from(["output_code", "post_grad_graph", "fusion_groups"]))
    words = re.split(r"(\w+)", dumps[kind])
    place = st.integers(len(words) // 4 * (kind == "output_code"), len(words) // 2 - 1)
    for _ in range(data.draw(st.integers(1, 4))):
        words[2 * data.draw(place) + 1] = words[2 * data.draw(place) + 1]
    try:
        kernels = map_kernels(dumps | {kind: "".join(words)})
        pictures = [build_view(kernels, view) for view in VIEWS]
    except ParseError as error:
        assert "does not know" not in str(error)
    else:
        assert all(
            edge.tail in picture.cards and edge.head in picture.cards for picture in pictures for edge in picture.edges
        )


def test_triton_logs_fall_back_on_provenance_then_comments(public_logs):
    (graph,) = graphtrace.load_trace(public_logs / "inductor_provenance_jit_cuda_log.txt").ranks[0].graphs
    dumps = texts_of(graph)
    by_provenance = map_kernels(dumps)
    by_comments = map_kernels({kind: text for kind, text in dumps.items() if kind != "provenance"})
    assert (by_provenance.sources, by_comments.sources) == ([PROVENANCE], [COMMENTS])
    assert ops_by_call(by_provenance) == ops_by_call(by_comments)
    assert ops_by_call(by_comments)[:4] == [["mm"], ["add", "relu", "sigmoid"], ["mul"], ["mm"]]


@pytest.mark.parametrize("left_out", [None, "provenance"])
def test_a_collective_is_not_fused_into_the_kernel_that_writes_its_argument(public_logs, left_out):
    for graph in graphtrace.load_trace(public_logs / "two_gpu_ranks").ranks[0].graphs:
        kernels = map_kernels({kind: text for kind, text in texts_of(graph).items() if kind != left_out})
        generated = [call for call in kernels.calls if call.kind == "generated"]
        assert "all_reduce" in generated[0].name and generated[0].ops
        assert [node.name for node in generated[0].prepares] == ["all_reduce"]
        assert not [node for call in generated for node in call.ops if "c10d" in node.target]


def triton(name, parameters, body, comment=""):
    source = f"@triton_heuristics.pointwise()\n@triton.jit\ndef {name}({parameters}):\n    {body}"
    return f"{comment}\n{name} = async_compile.triton('{name}', '''\n{source}\n''')\n"


FRAGMENT = "# Graph fragment:\n#   %sin : [num_users=1] = call_function[target=torch.ops.aten.sin.default](args = ())"
ALLOCATE = "empty_strided_cuda((4, ), (1, ), torch.float16)"
PARTITIONED = f"""
{triton("sine", "in_ptr0, out_ptr0, xnumel", "tl.store(out_ptr0, tl.load(in_ptr0))", FRAGMENT)}
{triton("total", "in_out_ptr0, in_ptr0", "tl.store(in_out_ptr0, tl.load(in_ptr0)); tl.load(in_out_ptr0)")}
{triton("custom", "source, target", "place = target + 1; tl.store(place, tl.load(source))")}
def partition_0(args):
    arg0_1, = args
    with torch.cuda._DeviceGuard(0):
        buf0 = {ALLOCATE}
        sine.run(arg0_1, buf0, 4, stream=stream0)
        buf1 = {ALLOCATE}
        sine.run(buf0, buf1, 4, stream=stream0)
        buf2 = buf0; del buf0  # reuse
        buf3 = buf2; del buf2  # reuse
        total.run(buf3, buf1, stream=stream0)
    return (buf3, )

class Runner:
    def call(self, args):
        arg0_1, = args
        partition0_args = [arg0_1]
        (buf3,) = self.partitions[0](partition0_args)
        buf4 = {ALLOCATE}
        custom.run(buf3, buf4, stream=stream0)
        buf5 = empty_strided_cpu((4, ), (1, ), torch.float16)
        buf5.copy_(buf4, False)
        return (buf5, )
"""
TWO_SINES = printed("arg0_1", "sin = torch.ops.aten.sin.default(arg0_1)", "sin_1 = torch.ops.aten.sin.default(sin)")


def test_partitions_reuse_and_kernels_with_their_own_parameter_names():
    program = parse_output_code(PARTITIONED)
    assert [call.name for call in program.calls] == ["sine", "sine", "total", "custom", "Tensor.copy_"]
    assert edges_of(program.calls) == {(0, 1), (1, 2), (2, 3), (3, 4)}
    assert [str(buffer.type) for buffer in program.outputs] == ["f16[4]"]


def test_a_template_kernel_is_no_cpp_wrapper():
    kernel = (
        """#include <torch/csrc/inductor/aoti_torch/c/shim.h>\nextern "C"\nvoid kernel(const float* X, float* Y) {}"""
    )
    code = f"gemm = async_compile.cpp_pybinding([], '''\n{kernel}''')\n"
    (call,) = parse_output_code(f"{code}def call(args):\n a, = args\n b = {ALLOCATE}\n gemm(a, b)").calls
    assert [buffer.name for buffer in (*call.reads, *call.writes)] == ["a", "b"]


def test_what_is_logged_for_a_definition_is_not_spread_over_its_calls():
    dumps = {"output_code": PARTITIONED, "post_grad_graph": TWO_SINES}
    kernels = map_kernels(dumps | {"provenance": json.dumps({"cppCodeToPost": {"sine": ["sin", "sin_1"]}})})
    assert [[node.name for node in call.nodes] for call in kernels.calls[:2]] == [["sin"], []]
    assert kernels.coverage == "From Triton comments: 1 of 2 ops (50%) and 1 of 5 kernel calls."


def test_a_custom_op_is_not_fused_into_the_kernel_before_it_even_if_its_own_call_is_unknown():
    fragment = f"{FRAGMENT}\n#   %scale : [num_users=1] = call_function[target=torch.ops.mine.scale.default](args = ())"
    kernel = triton("sine", "in_ptr0, out_ptr0", "tl.store(out_ptr0, tl.load(in_ptr0))", fragment)
    body = f"a, = args\n b = {ALLOCATE}\n sine.run(a, b)\n c = torch.ops.mine.scale.default(b, a)\n return (c,)"
    ops = ["sin = torch.ops.aten.sin.default(a)", "scale = torch.ops.mine.scale.default(sin)"]
    graph = printed("a", *ops, "scale_1 = torch.ops.mine.scale.default(sin)")
    kernels = map_kernels({"output_code": f"{kernel}\ndef call(args):\n {body}", "post_grad_graph": graph})
    assert ops_by_call(kernels) == [["sin"], []]
    assert [node.op for node in kernels.calls[0].prepares] == ["scale"]


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("cpp_wrapper_src = (\n'''\n''')\n", "C++ wrapper"),
        ("def call(args:\n", "not valid Python"),
        ("x = 1\n", "no `call`"),
        ("def again(args):\n    again(args)\ndef call(args):\n    again(args)\n", "nested too deeply"),
    ],
)
def test_code_that_cannot_be_followed_says_why(code, reason):
    with pytest.raises(ParseError, match=re.escape(reason)):
        parse_output_code(code)
