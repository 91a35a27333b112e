"""From a profile's kernels to the calls in the code. GPU profiles are hand-built here, over real Triton code."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

import graphtrace
from graphtrace.analyze.graphs.kernel_times import kernel_times
from graphtrace.ir.calls import KernelCall
from graphtrace.ir.kernels import map_kernels
from graphtrace.ir.timed_calls import Launch, place_launches
from graphtrace.read.build.profiles.by_key import cache_key
from tests.ir.graphs import graphs_in, texts_of
from tests.profiles.gpu_model import BASE_NS, GpuProfile
from tests.report.pages import click, expect_seen, route_of, rows, visit
from tests.support import TRITON_LOG, graphtrace_cli

NORM, SILU = "triton_per_fused_add_mean_mul_pow_rsqrt_0", "triton_poi_fused_silu_1"
MLP = [(NORM, [(NORM, 40)]), ("aten::mm", [("gemm", 300)]), (SILU, [(SILU, 500)])]
MLP += [("aten::addmm", [("gemm", 150), ("split_k", 10)])]


@pytest.fixture(scope="module")
def keys():
    return {name: cache_key(graph) for name, graph in graphs_in(TRITON_LOG).items()}


def call_mlp(profile, keys):
    with profile.call(keys["mlp"]):
        for op, kernels in MLP:
            profile.run(op, *kernels)


def microseconds(trace, function):
    (graph,) = (graph for graph in trace.ranks[0].graphs if graph.function == function)
    times = kernel_times([graph], map_kernels(texts_of(graph)).calls)
    return {index: time.ns / 1000 for index, time in times.by_call.items()}, [time.kernels for time in times.unplaced]


def test_a_gpu_profile_joins_its_own_run_by_time(keys, tmp_path):
    rank = graphtrace.load_trace(TRITON_LOG).ranks[0]
    first = rank.executions[0]
    profile = GpuProfile(rank.processes[0].pid, (first.start_ns - BASE_NS) / 1000 + 1)
    call_mlp(profile, keys)
    trace = graphtrace.load_trace(TRITON_LOG, profile.write(tmp_path / "p.json"))
    assert [use.is_per_execution for use in trace.profiles] == [True]
    assert trace.ranks[0].executions[0].device_ns == 1_000_000
    assert microseconds(trace, "mlp") == ({0: 40, 1: 300, 2: 500, 3: 160}, [])


def test_a_replayed_cuda_graph_has_no_ops_so_the_order_tells(keys, tmp_path):
    profile = GpuProfile()
    with profile.call(keys["mlp"]):
        profile.run("aten::_foreach_copy_", ("copy_inputs", 3))
        profile.launch(*(kernel for _, kernels in MLP for kernel in kernels), function="cudaGraphLaunch")
    trace = graphtrace.load_trace(TRITON_LOG, profile.write(tmp_path / "p.json"))
    assert microseconds(trace, "mlp") == ({0: 40, 1: 300, 2: 500, 3: 160}, [("copy_inputs",)])


def test_multi_kernels_and_the_users_own_go_by_their_other_names(keys, tmp_path):
    profile = GpuProfile()
    with profile.call(keys["softmax"]):
        choice = "triton_per_fused__softmax_prepare_softmax_online_1"
        profile.launch(("gemm", 1), (choice, 2), ("gemm", 3), function="cudaGraphLaunch")
    with profile.call(keys["own_kernels"]):
        profile.launch(("scale_rows", 4))
        profile.run("add_in_place_1", ("add_in_place", 5))
    trace = graphtrace.load_trace(TRITON_LOG, profile.write(tmp_path / "p.json"))
    assert microseconds(trace, "softmax") == ({0: 1, 1: 2, 2: 3}, [])
    assert microseconds(trace, "own_kernels") == ({1: 4, 2: 5}, [])


def test_real_cpu_kernels_forward_and_backward(recorded):
    trace = graphtrace.load_trace(recorded("profiled", ranks=2))
    for graph in (graph for graph in trace.ranks[0].graphs if graph.function == "block"):
        calls = map_kernels(texts_of(graph)).calls
        times = kernel_times([graph], calls)
        assert (sorted(times.by_call), times.unplaced) == (list(range(len(calls))), [])
        middle = [sorted(call.kernels[index].duration_ns for call in graph.profile.calls)[1] for index in times.by_call]
        assert [time.ns for time in times.by_call.values()] == middle


# A call, and how many kernels it runs.
codes = st.lists(st.tuples(st.sampled_from(["triton_a_0", "triton_b_1", "aten.mm", "aten.bmm"]), st.integers(1, 2)))


@given(codes, st.booleans())
def test_a_kernel_is_never_placed_at_another_call(code, is_replay):
    calls = [KernelCall(n, name, "extern" if "." in name else "generated", n) for n, (name, _) in enumerate(code)]
    truth = []
    for call, (name, kernels) in zip(calls, code, strict=True):
        if call.kind == "generated":
            truth.append((Launch(None if is_replay else name, name), call))
        else:
            truth += (
                [(Launch(None, "gemm"), call)] * kernels if is_replay else [(Launch(f"aten::{call.op}", "g"), call)]
            )
    placed = place_launches([launch for launch, _ in truth], calls)
    assert all(found is call or (is_replay and found is None) for found, (_, call) in zip(placed, truth, strict=True))


def test_the_costliest_kernel_is_one_click_from_its_ops_and_line(keys, tmp_path, open_report):
    profile = GpuProfile()
    call_mlp(profile, keys)
    profile.run("aten::sum", ("eager_reduce", 250))
    path = profile.write(tmp_path / "p.json")
    graphtrace_cli("render", TRITON_LOG, path, "--no-pictures", "-o", tmp_path / "r.html", check=True)
    page = open_report(tmp_path / "r.html", "view=kernels")
    top = rows(page)[0]
    assert SILU in top[0] and "silu(normal @ up)" in top[1] and top[-1] == "500 µs"
    expect(page.locator("#view")).to_contain_text("Another 250 µs of kernels (20% of all) ran outside")
    click(page.locator("#view table.data tbody tr").first.locator("td").first)
    assert route_of(page)["kernel"] == "3"
    expect_seen(page.locator("#detail table.data tbody tr").nth(2), "50% of its graph")
    graphs = rows(visit(page, "view=graphs"))
    assert next(row for row in graphs if row[0] == "mlp").count("1 ms") >= 2
    graphtrace_cli("draw", TRITON_LOG, path, "--filter", "mlp", "--format", "dot", "-o", tmp_path, check=True)
    assert "500 µs, 50% of its graph" in (tmp_path / "mlp_inference_kernels.dot").read_text()


def test_the_timeline_shows_kernels_that_run_long_after_their_launch(tmp_path, open_report):
    profile = GpuProfile()
    for microseconds in (3000, 7000):
        with profile.call("fkey"):
            profile.run("aten::mm", ("gemm", microseconds))
    graphtrace.render(graphtrace.load_trace(profile.write(tmp_path / "p.json")), tmp_path / "r.html")
    page = open_report(tmp_path / "r.html", "view=timeline")
    click(page.get_by_role("button", name="Profiled calls"))
    box = page.locator("canvas.lanes").bounding_box()
    page.mouse.click(box["x"] + 0.7 * box["width"], box["y"] + 36)
    expect_seen(page.locator("#detail header"), "kernels took 7 ms")
    assert route_of(page)["at"] == "1"


def test_a_profile_alone_lists_its_kernels_as_text(tmp_path, open_report):
    profile = GpuProfile()
    with profile.op("Torch-Compiled Region: 0/0"):
        profile.run("aten::mm", ("<img src=x onerror=alert(1)>", 30))
        profile.run("aten::mm", ("<img src=x onerror=alert(1)>", 10))
        profile.run(SILU, (SILU, 25))
    graphtrace.render(graphtrace.load_trace(profile.write(tmp_path / "p.json")), tmp_path / "r.html")
    page = open_report(tmp_path / "r.html", "view=kernels")
    assert [(row[0].split()[0], row[-1]) for row in rows(page)] == [("<img", "40 µs"), (SILU, "25 µs")]
    click(page.locator("#view table.data tbody tr").first)
    expect_seen(page.locator("#detail"), "In kernels")
