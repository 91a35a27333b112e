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
from graphtrace.replay.results import Row, place, results_json
from graphtrace.report.html import pictures
from tests.browser import settled
from tests.ir.graphs import graphs_in
from tests.report.pages import click, expect_seen, press, tab_to, type_into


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


def test_the_table_has_ops_and_bytes(report, open_tab):
    rows = open_tab(report, "recomputed").locator(".picture-top tbody tr")
    expect(rows).to_have_count(4)
    assert rows.nth(2).locator("td").all_text_contents() == ["3", "cpp_fused_mul_sub_1mul, sub", "512 B", "256 B"]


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


def test_render_is_safe_in_a_script_without_a_main_guard(recorded, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, graphtrace\nprint('ran')\ngraphtrace.render(graphtrace.load_trace(sys.argv[1]), sys.argv[2])\n"
    )
    command = [sys.executable, script, recorded("gpt2"), tmp_path / "report.html"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("ran\n", "")
    assert b"<svg xmlns" in inflated(tmp_path / "report.html")
