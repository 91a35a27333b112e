import re
import shutil
import xml.etree.ElementTree as ElementTree

import pygraphviz
import pytest

import graphtrace
from graphtrace.analyze.graphs.distinct import distinct_graphs
from tests.support import graphtrace_cli

SVG = "{http://www.w3.org/2000/svg}"
FUNCTIONS = ["in_place", "dynamic", "branches", "recomputed", "fallbacks", "communicates"]
STEMS = [f"{name}_inference" for name in FUNCTIONS] + ["Layers.forward_forward", "Layers.forward_backward"]


def draw(trace, folder, *options):
    result = graphtrace_cli("draw", trace, "-o", folder, *options)
    assert result.returncode == 0, result.stderr
    return result


def shapes(path, kind):
    groups = ElementTree.parse(path).iter(f"{SVG}g")
    return [group for group in groups if set(kind.split()) <= set(group.get("class", "").split())]


def shown(shape):
    return "".join(shape.find(f"{SVG}text").itertext())


def box(shape):
    left, top, width, height = (float(shape.find(f"{SVG}rect").get(key)) for key in ("x", "y", "width", "height"))
    return left, top, left + width, top + height


def encloses(outer, inner):
    (left, top, right, bottom), (x0, y0, x1, y1) = box(outer), box(inner)
    return left <= x0 and top <= y0 and x1 <= right and y1 <= bottom


@pytest.fixture(scope="module")
def drawn(recorded, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    return folder, draw(recorded("kernel_shapes", "warm"), folder)


def test_one_file_for_each_graph_and_view(drawn):
    folder, result = drawn
    expected = {str(folder / f"{stem}_{view}.svg") for stem in STEMS for view in ("kernels", "fusion")}
    assert set(result.stdout.splitlines()) == set(map(str, folder.iterdir())) == expected
    assert "recomputed_inference: From recorded fusion groups: 5 of 5 ops (100%)" in result.stderr


def test_a_kernel_shows_its_nodes_source_and_buffers(drawn):
    path = drawn[0] / "recomputed_inference_kernels.svg"
    first = shown(shapes(path, "node generated")[0])
    assert re.search(r"^cpp_fused_add_mul_0kernel_shapes.py:\d+ scale = x \* 3  mul", first)
    assert [shown(edge) for edge in shapes(path, "edge")] == [f"buf{number} f32[8, 8]" for number in range(3)]


def test_ops_lie_in_the_box_of_their_kernel_and_a_recomputed_one_is_marked(drawn):
    path = drawn[0] / "recomputed_inference_fusion.svg"
    boxes = shapes(path, "cluster generated")
    held = {shown(b): [shown(op).split()[0] for op in shapes(path, "node") if encloses(b, op)] for b in boxes}
    assert held == {"cpp_fused_add_mul_0": ["mul", "add"], "cpp_fused_mul_sub_1": ["mul", "sub"]}
    assert ["recomputed in 2 kernels" in shown(op) for op in shapes(path, "node recomputed")] == [True, True]


def test_branches_have_frames(drawn):
    for view in ("kernels", "fusion"):
        frames = shapes(drawn[0] / f"branches_inference_{view}.svg", "cluster subgraph")
        assert list(map(shown, frames)) == ["true_graph_0", "false_graph_0"]


def test_layers_fold_unless_asked_not_to(drawn, recorded, tmp_path):
    name = "Layers.forward_forward_kernels.svg"
    (fold,) = shapes(drawn[0] / name, "cluster fold")
    count = int(shown(fold).split()[1])
    inside = [card for card in shapes(drawn[0] / name, "node") if encloses(fold, card)]
    draw(recorded("kernel_shapes"), tmp_path, "--unfold", "--view", "kernels", "--filter", "layers.*_forward")
    assert [path.name for path in tmp_path.iterdir()] == [name]
    unfolded = shapes(tmp_path / name, "node")
    assert count >= 10
    assert len(unfolded) == len(shapes(drawn[0] / name, "node")) + (count - 1) * len(inside)
    # The mask has twelve users, and only the first has an arrow.
    assert sum("↳ uses buf1 f32[1, 8]" in shown(card) for card in unfolded) == 11


def test_an_optimizer_is_drawn_for_one_parameter(recorded, tmp_path):
    (path,) = draw(recorded("gpt2"), tmp_path, "--filter", "step", "--view", "fusion").stdout.split()
    assert "side by side" in shown(shapes(path, "cluster fold")[0])
    assert len(shapes(path, "node")) < 100


def test_ranks_share_a_picture_unless_their_graphs_differ(recorded):
    same = distinct_graphs(graphtrace.load_trace(recorded("ddp")))
    assert [graph.count for graph in same] == [2] * 8
    assert len({graph.stem for graph in same}) == 8
    drifted = distinct_graphs(graphtrace.load_trace(recorded("config_drift")), "*_forward")
    assert [graph.stem for graph in drifted] == ["forward_0-0_rank0_forward", "forward_0-0_rank1_forward"]


def test_the_compile_id_tells_equal_names_apart_and_selects(recorded):
    trace = graphtrace.load_trace(recorded("gpt2"))
    assert {graph.stem for graph in distinct_graphs(trace, "0/0")} == {
        "forward_loss_0-0_forward",
        "forward_loss_0-0_backward",
    }
    assert [graph.graph.name for graph in distinct_graphs(trace, "graph_1")] == ["graph_1"]


def test_unusable_arguments_are_one_line(recorded, tmp_path):
    (tmp_path / "file").touch()
    for options, words in [
        (["-o", tmp_path, "--filter", "nope"], "in_place_inference"),
        (["-o", tmp_path / "file"], "cannot write"),
    ]:
        result = graphtrace_cli("draw", recorded("kernel_shapes"), *options)
        (message,) = (line for line in result.stderr.splitlines() if "warning:" not in line)
        assert result.returncode == 2 and words in message


def edited(trace, folder, old, new):
    shutil.copytree(trace, folder)
    for log in folder.glob("*.log"):
        log.write_bytes(log.read_bytes().replace(old.encode(), new.encode()))
    return folder


def test_trace_text_stays_text_in_svg_and_dot(recorded, tmp_path):
    hostile = '</text><b a="&amp;\\N\x1b'
    trace = edited(recorded("kernel_shapes"), tmp_path / "trace", "code: scale = x * 3", f"code: {hostile}")
    for suffix in ("svg", "dot"):
        draw(trace, tmp_path, "--filter", "recomputed", "--format", suffix)
    expected = hostile.replace("\x1b", "\\x1b")
    assert expected in shown(shapes(tmp_path / "recomputed_inference_kernels.svg", "node")[0])
    for view, nodes in (("kernels", 4), ("fusion", 6)):
        graph = pygraphviz.AGraph(tmp_path / f"recomputed_inference_{view}.dot")
        assert len(graph.nodes()) == nodes
        assert expected in "".join(ElementTree.fromstring(graph.draw(format="svg", prog="dot")).itertext())


def test_code_that_cannot_be_read_costs_only_its_own_graph(recorded, tmp_path):
    trace = edited(recorded("kernel_shapes"), tmp_path / "trace", "cpp_fused_mul_sub_1(", "cpp_fused_mul_sub_1((")
    result = draw(trace, tmp_path / "out", "--view", "kernels")
    assert "recomputed_inference: not drawn: its output code is not valid Python" in result.stderr
    assert len(list((tmp_path / "out").iterdir())) == len(STEMS) - 1


@pytest.mark.parametrize(
    "log", ["simple.log", "cache_hit_miss.log", "inductor_provenance_jit_cuda_log.txt", "two_gpu_ranks"]
)
def test_triton_logs_draw(public_logs, tmp_path, log):
    paths = draw(public_logs / log, tmp_path).stdout.split()
    assert len(paths) >= 2
    for path in paths:
        assert any(shown(shape).startswith("triton_") for shape in shapes(path, "generated"))


def test_a_cpp_wrapper_gets_a_message(public_logs, tmp_path):
    result = graphtrace_cli("draw", public_logs / "inductor_provenance_aot_cuda_log.txt", "-o", tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert "C++ wrapper" in result.stderr and "nothing was drawn" in result.stderr


def test_a_run_without_graphs_fails(public_logs, tmp_path):
    result = graphtrace_cli("draw", public_logs / "export.log", "-o", tmp_path)
    assert result.returncode == 2 and "nothing to draw" in result.stderr
