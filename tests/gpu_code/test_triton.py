"""Real Triton code, which job.py had Inductor generate without a GPU. None of it has been run."""

import pytest

import graphtrace
from graphtrace.draw.views import VIEWS, build_view
from graphtrace.ir.kernels import RECORDED, map_kernels
from graphtrace.ir.pointer_uses import pointer_roles
from graphtrace.replay.program import Origin
from graphtrace.replay.script import script_text
from tests.ir.graphs import edges_of, graphs_in, kernels_in, ops_by_call, texts_of
from tests.support import TRITON_LOG, graphtrace_cli


@pytest.fixture(scope="module")
def graphs():
    return graphs_in(TRITON_LOG)


@pytest.fixture(scope="module")
def cases():
    return kernels_in(TRITON_LOG)


def without_groups(graph):
    return map_kernels({kind: text for kind, text in texts_of(graph).items() if kind != "fusion_groups"})


def test_every_op_and_call_is_known_and_drawn(cases):
    assert len(cases) == 10
    for name, kernels in cases.items():
        assert (kernels.sources, kernels.covered) == ([RECORDED], len(kernels.ops)), name
        assert all(call.is_known for call in kernels.calls), name
        assert all(build_view(kernels, view).cards for view in VIEWS)


def test_a_mix_order_reduction_is_one_kernel_and_the_sums_that_end_it(cases, graphs):
    kernels = cases["norm_backward"]
    assert kernels.covered == without_groups(graphs["norm_backward"]).covered == 19
    mixed = kernels.calls[1]
    assert ops_by_call(kernels)[2:] == [["sum"], ["sum"], ["mm"], ["relu"]]
    assert all(call.nodes[0] in mixed.nodes for call in kernels.calls[2:4])
    assert edges_of(kernels.calls) == {(0, 1), (1, 2), (1, 3), (1, 4), (4, 5)}
    assert [(buffer.name, str(buffer.type)) for buffer in kernels.program.outputs[1:]] == [
        ("buf7", "f32[768]"),
        ("buf9", "f32[768]"),
    ]


def test_in_half_precision_its_result_is_converted_too(cases):
    kernels = cases["rms_backward"]
    assert [call.name for call in kernels.calls[1:]] == ["Tensor.sum", "Tensor.to"]
    assert edges_of(kernels.calls) == {(0, 1), (1, 2)}
    assert [node.op for node in kernels.calls[0].nodes].count("sum") == 1


def test_a_multi_kernel_has_the_arguments_and_ops_of_its_choices(cases, graphs):
    for kernels in (cases["softmax"], without_groups(graphs["softmax"])):
        call = kernels.calls[1]
        assert (call.name, len(call.definition.other_names), len(call.ops)) == ("multi_kernel_0", 2, 4)
        assert edges_of(kernels.calls) == {(0, 1), (1, 2)}


def test_a_users_kernel_is_its_own_op_and_changes_what_it_stores_to(cases, graphs):
    launch = ["triton_kernel_wrapper_mutation"]
    kernels = cases["own_kernels"]
    assert ops_by_call(kernels) == [["sin", "exp"], launch, launch, ["cos"]]
    # The second one stores in a function of its own, so only the recorded groups tell.
    assert edges_of(kernels.calls) == {(0, 1), (1, 2), (2, 3)}
    logged = without_groups(graphs["own_kernels"])
    assert [[node.name for node in call.nodes] for call in logged.calls[1:3]] == [
        [node.name for node in call.nodes] for call in kernels.calls[1:3]
    ]
    assert [len(call.writes) for call in logged.calls[1:2]] == [1]


@pytest.mark.parametrize(
    ("body", "roles"),
    [
        ("p = b + i; p += 1; tl.store(p, tl.load(a))", {"a": "in", "b": "out"}),
        ("tl.store(b + tl.load(a), 0, mask=c)", {"a": "in", "b": "out"}),
        ("tl.atomic_add(pointer=b, val=tl.load(a).to(c.dtype.element_ty))", {"a": "in", "b": "in_out"}),
        ("p = tl.make_block_ptr(base=a); x = tl.load(p); p = b; tl.store(p, x)", {"a": "in", "b": "out"}),
        ("b.store([0], a.load([0])); helper(c)", {"a": "in", "b": "out"}),
        ("not python (", {}),
    ],
)
def test_a_pointer_is_followed_through_its_variables(body, roles):
    assert pointer_roles(f"def kernel(a, b, c):\n    {body}") == roles


def test_partitions_are_followed(cases):
    assert edges_of(cases["partitioned"].calls) == {(0, 1), (1, 2), (2, 3)}


def test_a_skip_of_cuda_graphs_is_a_finding_with_its_reason_and_line():
    findings = graphtrace.diagnose(graphtrace.load_trace(TRITON_LOG)).findings
    skips = {each.functions[0]: each for each in findings if each.kind == "cudagraph-skip"}
    assert set(skips) == {"counts_calls", "partly_on_the_host"}
    lines = TRITON_LOG.with_name("job.py").read_text().splitlines()
    assert skips["counts_calls"].message.endswith(
        f"asked for: mutated inputs (1 instances) (from job.py:{lines.index('    calls.add_(1)') + 1})."
    )
    assert "to the GPU" in skips["partly_on_the_host"].fix
    assert skips["partly_on_the_host"].without_code().message.endswith("asked for: cpu device.")


@pytest.mark.parametrize("left_out", ["guards", "fx_graph_cache_miss"])
def test_a_replay_keeps_tf32_and_the_jobs_settings(left_out):
    graph = graphs_in(TRITON_LOG)["mlp"]
    del graph.dumps[left_out]
    program = Origin(graph, 1).whole()
    assert program.settings == {"epilogue_fusion": False}
    assert '"tf32": True,' in script_text(program, "mlp")


def test_commands_read_it(tmp_path):
    listed = graphtrace_cli("bench", TRITON_LOG, "--kernels", "--list", check=True)
    assert "multi_kernel_0 f32[4096,2048]" in listed.stdout and not listed.stderr
    graphtrace_cli("draw", TRITON_LOG, "--format", "dot", "-o", tmp_path, check=True)
    assert len(list(tmp_path.iterdir())) == 20
