"""The Kernels and Fusion tabs, in a real browser."""

import base64
import re
import shutil
import subprocess
import sys
import zlib

import pytest
from playwright.sync_api import expect

import graphtrace
from graphtrace.ir.kernels import map_kernels
from graphtrace.replay.results import Row, place, results_json
from graphtrace.report.html import pictures
from tests.browser import settled
from tests.ir.graphs import graphs_in, texts_of
from tests.report.pages import click, expect_seen, press, reloaded, route_of, rows, tab_to, type_into, visit


@pytest.fixture(scope="module")
def trace(recorded):
    return graphtrace.load_trace(recorded("kernel_shapes"))


@pytest.fixture(scope="module")
def graphs(recorded):
    return graphs_in(recorded("kernel_shapes"))


@pytest.fixture(scope="module")
def report(trace, tmp_path_factory):
    path = tmp_path_factory.mktemp("tabs") / "report.html"
    graphtrace.render(trace, path)
    return path


@pytest.fixture
def open_tab(open_report, graphs):
    return lambda path, name, view="kernels": open_report(path, f"rank=0&graph={graphs[name].name}&dump={view}")


def pane(page, name):
    return page.locator(f'.picture-pane[aria-label="{name}"]')


def marked(page, name):
    return [text.strip() for text in pane(page, name).locator(".line.marked").all_text_contents()]


def starts(lines):
    return [re.match(r"\w*", line)[0] for line in lines]


def view_box(page):
    return [float(number) for number in page.locator(".picture-stage svg").get_attribute("viewBox").split()]


def inflated(path):
    blobs = re.findall(r'id="blob-[^"]*">([^<]*)<', path.read_text())
    return b"".join(zlib.decompress(base64.b64decode(blob)) for blob in blobs) + path.read_bytes()


def test_a_click_anywhere_marks_the_rest(report, open_tab):
    page = open_tab(report, "recomputed")
    page.locator(".picture-stage .node", has_text="cpp_fused_mul_sub_1").click()
    assert marked(page, "Source") == ["scale = x * 3", "return (h - scale) @ w"]
    assert starts(marked(page, "Graph")) == ["mul", "sub"]
    assert starts(marked(page, "Output code")).count("cpp_fused_mul_sub_1") == 2
    expect(page.locator(".picture-top tr.selected")).to_contain_text("cpp_fused_mul_sub_1")

    pane(page, "Source").get_by_text("scale = x * 3").click()
    assert starts(marked(page, "Graph")) == ["mul"]
    expect(page.locator(".picture-stage .node.chosen")).to_have_count(2)

    pane(page, "Graph").locator(".line", has_text="mm_1:").click(position={"x": 90, "y": 8})
    assert starts(marked(page, "Output code")) == ["extern_kernels"]

    page.get_by_role("button", name="Pre-grad graph").click()
    assert starts(marked(page, "Source")) == ["sub", "matmul_1"]
    pane(page, "Output code").locator(".line", has_text="cpp_fused_add_mul_0(").click(position={"x": 90, "y": 8})
    assert starts(marked(page, "Graph")) == ["mul", "add"]

    page.get_by_role("tab", name="Fusion").click()
    expect(settled(page).locator(".picture-stage .cluster.chosen")).to_contain_text("cpp_fused_add_mul_0")
    click(page.get_by_label("Fit the whole picture"))
    page.locator(".picture-stage .node", has_text=re.compile("^sub")).click()
    assert starts(marked(page, "Graph")) == ["sub"]


def test_a_matrix_product_marks_no_line_but_its_own(report, open_tab):
    page = open_tab(report, "forward")
    for row in page.locator(".picture-top tbody tr", has_text="extern_kernels").all()[:4]:
        row.click()
        assert len(marked(page, "Source")) == 1
        assert [re.sub(r"_\d+", "", name) for name in starts(marked(page, "Graph"))] == ["addmm"]


def test_a_click_on_a_card_changes_nothing_outside_the_window(report, open_tab):
    page = open_tab(report, "recomputed")
    page.evaluate("scrollBy(0, -250)")
    page.locator(".picture-stage .node").first.click(position={"x": 30, "y": 10})
    for name in ("Source", "Graph", "Output code"):
        expect_seen(pane(page, name).locator(".line.marked").first)
    expect_seen(page.locator(".picture-top tr.selected"))
    expect_seen(page.get_by_role("tab", name="Fusion"))


def test_going_from_graph_to_graph_keeps_the_view_above_in_sight(report, open_report):
    page = open_report(report, "view=graphs&dump=kernels")
    row = page.locator("#view tbody tr").first
    expect_seen(click(row.locator("td").first).locator(".picture-stage"))
    expect_seen(row)


def test_choosing_a_kernel_in_fusion_shows_its_own_box(report, open_tab):
    for name in ("recomputed", "forward_backward"):
        page = open_tab(report, name, "fusion")
        for row in page.locator(".picture-top tbody tr").all()[:8]:
            row.click()
            number = int(row.locator("td").first.inner_text()) - 1
            expect_seen(page.locator(f".cluster.chosen[data-calls~='{number}'] > text tspan").first)
            expect(page.locator(f".picture-stage .chosen:not(.edge, [data-calls~='{number}'])")).to_have_count(0)


def test_the_choice_the_first_pane_and_an_enlarged_picture_survive_a_reload(report, open_tab):
    page = open_tab(report, "recomputed")
    click(page.locator(".picture-top tbody tr").nth(2))
    assert starts(marked(reloaded(page), "Graph")) == ["mul", "sub"]
    pane(page, "Source").get_by_text("scale = x * 3").click()
    click(page.get_by_role("button", name="Pre-grad graph"))
    assert starts(marked(reloaded(page), "Source")) == ["scale"]
    click(page.get_by_role("button", name="Enlarge"))
    size = reloaded(page).locator(".picture-stage").bounding_box()
    assert size["width"] == 1280 and size["height"] > 660
    expect_seen(page.locator(".node.chosen").first)
    expect(press(page, "Escape").get_by_role("button", name="Enlarge")).to_be_focused()
    expect_seen(pane(page, "Graph").locator(".line.marked"), "mul")
    assert "enlarged" not in route_of(page)


def test_triton_code_opens_on_the_kernel(public_logs, tmp_path, open_report):
    graphtrace.render(graphtrace.load_trace(public_logs / "two_gpu_ranks"), tmp_path / "report.html", pictures=False)
    page = open_report(tmp_path / "report.html", "graph=graph_0&dump=output_code")
    expect_seen(page.locator(".line", has_text="def triton_poi_fused_all_reduce_silu_0"))
    expect_seen(visit(page, "graph=graph_0&dump=kernels").locator(".line", has_text="def triton_poi_fused_all"))
    page.locator(".picture-top tbody tr").last.click()
    expect_seen(page.locator(".line.marked", has_text="def triton_poi_fused_relu_1"))


def test_the_table_has_ops_and_bytes(report, open_tab):
    calls = open_tab(report, "recomputed").locator(".picture-top tbody tr")
    expect(calls).to_have_count(4)
    assert calls.nth(2).locator("td").all_text_contents() == ["3", "cpp_fused_mul_sub_1mul, sub", "512 B", "256 B"]


@pytest.mark.parametrize("view", ["kernels", "fusion"])
def test_pan_zoom_and_search(report, open_tab, view):
    page = open_tab(report, "forward", view)
    stage = page.locator(".picture-stage")
    stage.hover()
    opening = view_box(page)
    page.mouse.wheel(0, -300)
    page.wait_for_function(f"document.querySelector('.picture-stage svg').viewBox.baseVal.width < {opening[2] - 1}")
    zoomed, frame = view_box(page), stage.bounding_box()
    page.mouse.down()
    page.mouse.move(frame["x"] + 20, frame["y"] + 20)
    page.mouse.up()
    dragged = view_box(page)
    assert dragged[0] > zoomed[0] and dragged[1] > zoomed[1] and dragged[2:] == zoomed[2:]
    expect(stage.locator(".chosen")).to_have_count(0)
    press(page, "-")
    assert view_box(page)[2] > dragged[2]

    search = page.get_by_label("Find in the picture")
    type_into(search, "relu_7")  # in a layer that is folded away
    expect(page.locator(".picture [role=status]")).to_have_text("1 of 1")
    expect(stage.locator(".found")).to_be_in_viewport()
    type_into(search, "no such op")
    expect(page.locator(".picture [role=status]")).to_have_text("No match")


def test_the_pictures_buttons_and_keys(report, open_tab):
    page = open_tab(report, "forward", "fusion")
    fitted = view_box(click(page.get_by_label("Fit the whole picture")))
    zoom_in, zoom_out = (page.locator(".picture").get_by_label(name) for name in ("Zoom in", "Zoom out"))
    assert view_box(click(zoom_in))[2] < fitted[2]
    assert view_box(click(zoom_out)) == pytest.approx(fitted)
    tab_to(page.locator(".picture-stage"))
    moves = (("ArrowRight", 0, 1), ("ArrowLeft", 0, -1), ("ArrowDown", 1, 1), ("ArrowUp", 1, -1), ("+", 2, -1))
    for key, edge, way in moves:
        before = view_box(page)[edge]
        assert (view_box(press(page, key))[edge] - before) * way > 0, key
    assert view_box(press(page, "0")) == pytest.approx(fitted)


def test_the_table_the_source_pane_and_the_find_box_by_keyboard(report, open_tab):
    page = open_tab(report, "recomputed")
    press(tab_to(page.locator(".picture-top tbody tr").nth(2)), "Enter")
    assert starts(marked(page, "Graph")) == ["mul", "sub"]
    press(tab_to(pane(page, "Source").locator(".line", has_text="scale = x * 3")), "Enter")
    assert starts(marked(page, "Graph")) == ["mul"]
    type_into(page.get_by_label("Find in the picture"), "cpp_fused")
    expect_seen(page.locator(".picture [role=status]"), "1 of 2")
    expect_seen(press(page, "Enter").locator(".picture [role=status]"), "2 of 2")
    expect_seen(page.locator(".picture-top tr.selected"), "cpp_fused_mul_sub_1")
    type_into(page.get_by_label("Filter 4 calls"), "sub")
    expect(page.locator(".picture-top tbody tr")).to_have_count(1)


def test_a_graph_without_a_picture_has_its_table_and_the_command(trace, graphs, tmp_path, open_tab):
    graphtrace.render(trace, tmp_path / "report.html", pictures=False)
    page = open_tab(tmp_path / "report.html", "recomputed")
    expect_seen(page.locator(".pictures .notice code"), f"--filter {graphs['recomputed'].name}")
    expect(page.locator(".picture-top tbody tr")).to_have_count(4)
    assert b"<svg xmlns" not in inflated(tmp_path / "report.html")


def test_what_the_budget_leaves_out_is_said(trace, tmp_path, open_tab, monkeypatch):
    monkeypatch.setattr(pictures, "BUDGET_S", 0)
    graphtrace.render(trace, tmp_path / "report.html")
    expect(open_tab(tmp_path / "report.html", "recomputed").locator(".detail .notice")).to_contain_text(
        "limited to 0 s"
    )
    assert b"Pictures of 8 graphs were left out" in inflated(tmp_path / "report.html")


def test_no_dumps_leaves_no_kernel_or_source_line(trace, report, tmp_path):
    graphtrace.render(trace, tmp_path / "report.html", dumps=False)
    for text in (b"cpp_fused_mul_sub_1", b"scale = x * 3"):
        assert text in inflated(report)
        assert text not in inflated(tmp_path / "report.html")


def test_unreadable_code_hostile_text_and_secrets(recorded, tmp_path, open_tab):
    folder = shutil.copytree(recorded("kernel_shapes"), tmp_path / "trace")
    edits = {
        b"if buf3.item():": b"if buf3.item(:",
        b"code: scale = x * 3": b"code: <img src=x onerror=alert(1)>",
        b"code: h = (scale + 1) @ w": b'code: f(API_KEY="hunter2hunter2hunter2hunter2hunter2hunter2")',
    }
    for log in folder.glob("*.log"):
        for old, new in edits.items():
            log.write_bytes(log.read_bytes().replace(old, new))
    graphtrace.render(graphtrace.load_trace(folder), tmp_path / "report.html")
    assert b"hunter2" not in inflated(tmp_path / "report.html")
    expect(open_tab(tmp_path / "report.html", "branches").locator(".detail .notice")).to_contain_text(
        "not valid Python"
    )
    card = open_tab(tmp_path / "report.html", "recomputed").locator(".picture-stage .node text").first
    expect(card).to_contain_text("<img src=x onerror=alert(1)>")
    expect(card.page.locator(".pictures .notice.masked")).to_contain_text("--keep-secrets")


def test_bench_figures_are_in_the_table_and_on_both_pictures(trace, graphs, tmp_path, open_tab):
    covers = [place(graphs["recomputed"], 2, "cpp_fused_mul_sub_1")]
    row = Row("kernel", times_ms={"inductor": 0.012}, speedup={"inductor": 2.5}, covers=covers)
    (tmp_path / "results.json").write_text(results_json([row]))
    graphtrace.render(trace, tmp_path / "report.html", bench=tmp_path / "results.json")
    for view in ("kernels", "fusion"):
        page = open_tab(tmp_path / "report.html", "recomputed", view)
        expect(page.locator(".picture-stage .figure")).to_have_text(row.summary)
        expect(page.locator(".picture-top tbody tr").nth(2)).to_contain_text("12 µs")


def test_the_runs_kernels_lead_to_the_slowest(trace, graphs, tmp_path, open_report):
    """A kernel that is quick but called in every layer can cost more than the one that is slowest."""

    def timed(graph, calls, ms):
        covers = [place(graph, call.index, call.name) for call in calls]
        figures = {"spread": {"inductor": 0.04}, "speedup": {"inductor": 2.5}, "device": "cpu", "matches": False}
        return Row("kernel", times_ms={"inductor": ms}, covers=covers, **figures)

    products = [call for call in map_kernels(texts_of(graphs["forward"])).calls if call.op == "addmm"]
    lone = map_kernels(texts_of(graphs["recomputed"])).calls[2]
    results = [timed(graphs["recomputed"], [lone], 0.05), timed(graphs["forward"], products, 0.01)]
    (tmp_path / "results.json").write_text(results_json(results))
    graphtrace.render(trace, tmp_path / "report.html", bench=tmp_path / "results.json", pictures=False)
    page = open_report(tmp_path / "report.html", "view=kernels")
    first, second, third, *_ = rows(page)
    assert (first[3], first[-1], second[-1], third[-1]) == ("12", "120 µs", "50 µs", "")
    assert "block(x).relu()" in first[1] and first[-2].startswith("10 µs ±4%")
    click(page.get_by_role("button", name="Benchmark on cpu"))
    press(tab_to(page.locator("#view tbody tr").first), "Enter")
    expect_seen(pane(page, "Source").locator(".line.marked").last, "return (h - scale) @ w")
    expect(page.locator(".picture-top tr.selected")).to_be_focused()
    figure = page.locator(".picture-top tr.selected td").last
    expect(figure).to_have_text("50 µs ±4%, 2.50× eager's speed, outputs differ")
    expect(figure).to_be_in_viewport(ratio=0.99)
    for scroller in page.locator(".table-scroll").all():
        assert scroller.evaluate("(table) => table.scrollWidth <= table.clientWidth")


def test_without_times_the_runs_kernels_go_by_bytes_and_say_how_to_get_times(report, open_report):
    page = open_report(report, "view=kernels")
    expect_seen(page.locator("th[aria-sort=descending]"), "Bytes")
    expect_seen(page.locator("#view .toolbar"), "graphtrace bench PATH --kernels")


def test_cpu_times_on_a_gpus_kernels_say_so(public_logs, tmp_path, open_report):
    trace = graphtrace.load_trace(public_logs / "inductor_provenance_jit_cuda_log.txt")
    graph = trace.ranks[0].graphs[0]
    covers = [place(graph), place(graph, 2, "triton_poi_fused_mul_1")]
    row = Row("kernel", times_ms={"inductor": 0.012}, device="cpu", covers=covers)
    (tmp_path / "results.json").write_text(results_json([row]))
    graphtrace.render(trace, tmp_path / "report.html", bench=tmp_path / "results.json")
    page = open_report(tmp_path / "report.html")
    for route in ("view=graphs", "view=kernels", f"graph={graph.name}&dump=kernels&kernel=3"):
        expect_seen(visit(page, route).locator("th", has_text="Benchmark").last, "on cpu, not cuda")
    expect_seen(page.locator(".node.chosen .figure"), "12 µs (benchmark on cpu, not cuda)")


def test_render_is_safe_in_a_script_without_a_main_guard(recorded, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, graphtrace\nprint('ran')\ngraphtrace.render(graphtrace.load_trace(sys.argv[1]), sys.argv[2])\n"
    )
    command = [sys.executable, script, recorded("gpt2"), tmp_path / "report.html"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("ran\n", "")
    assert b"<svg xmlns" in inflated(tmp_path / "report.html")
