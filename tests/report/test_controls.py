"""Every control does what it says, by keyboard and by mouse, and none keeps or loses the focus."""

import pytest
from playwright.sync_api import expect

from graphtrace.model import Frame
from tests.report.models import dump, trace_of, training_rank
from tests.report.pages import (
    VIEWS,
    choose,
    click,
    expect_seen,
    press,
    route_of,
    rows,
    shown_code,
    tab_to,
    type_into,
    visit,
    window,
)

CONTROLS = ":is(a[href], button, input, select, summary, [tabindex='0']):visible"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


@pytest.mark.parametrize(
    "route", [*(f"view={view}" for view in VIEWS), "view=graphs&graph=graph_0", "view=compiles&compile=0&dump=summary"]
)
def test_tab_reaches_every_control(sample, open_report, route):
    page = open_report(sample("hang")[1], route)
    controls = page.locator(CONTROLS)
    count, reached = controls.count(), set()
    for _ in range(count + 5):  # what scrolls takes the focus too
        page.keyboard.press("Tab")
        reached.add(controls.evaluate_all("(controls) => controls.indexOf(document.activeElement)"))
    assert reached >= set(range(count))


def test_find_in_this_text(sample, open_report):
    page = open_report(sample("one_process")[1], "graph=graph_0&dump=output_code")
    type_into(page.get_by_label("Find in this text"), "import")
    expect_seen(page.get_by_role("status"), "1 of")
    for act, current in (
        (lambda: press(page, "Enter"), 2),
        (lambda: press(page, "Shift+Enter"), 1),
        (lambda: click(button(page, "Next match")), 2),
        (lambda: click(button(page, "Previous match")), 1),
    ):
        expect(act().get_by_role("status")).to_contain_text(f"{current} of")
        expect_seen(page.locator(".line.marked mark").first, "import")
    type_into(page.get_by_label("Find in this text"), "def call(")
    expect_seen(page.locator(".line.marked mark"), "def call(")


def test_escape_empties_a_box_and_then_closes_the_panel(sample, open_report):
    page = open_report(sample("hang")[1], "graph=graph_0")
    type_into(page.get_by_label("Find in this text"), "a/b")
    expect(press(page, "Escape").get_by_label("Find in this text")).to_have_value("")
    expect(press(page, "Escape").locator("#detail")).to_be_hidden()


def test_a_long_line_scrolls_to_a_match_wraps_and_opens(report_of, open_report):
    rank = training_rank()
    rank.graphs[0].dumps["output_code"] = dump("output_code", f"{'word ' * 300}needle\n{'x ' * 1500}end")
    page = open_report(report_of(trace_of(rank)), "graph=graph_0&find=needle")
    expect_seen(page.locator(".line mark"))
    click(page.get_by_label("Wrap"))
    assert page.locator(".line").first.bounding_box()["width"] < page.viewport_size["width"]
    assert shown_code(click(button(page, "Show all 3,003 characters"))).endswith("x end")
    expect(page.locator(".code-scroll")).to_be_focused()
    click(page.get_by_label("Wrap"))
    expect(press(page, "/").get_by_label("Search the report")).to_be_focused()
    expect_seen(page.get_by_label("Search the report"))


def test_a_click_on_a_line_goes_into_the_url(sample, open_report):
    page = open_report(sample("hang")[1], "graph=graph_0&dump=dynamo_graph")
    page.locator(".line").nth(1).click(position={"x": 90, "y": 8})
    assert route_of(page)["line"] == "2"
    expect_seen(page.locator(".line.marked"))


def test_a_reason_opens_to_all_that_pytorch_said(sample, open_report):
    page = open_report(sample("one_process")[1], "view=breaks")
    expect_seen(click(page.locator("#view summary")).locator("#view pre.said"))
    expect(press(page, "Enter").locator("#view pre.said")).to_be_hidden()
    expect_seen(click(page.locator("#view td").first).locator("#detail h2"), "forward")


@pytest.mark.parametrize("view", ["timeline", "graphs", "compiles"])
def test_enter_opens_a_row_and_closing_the_panel_returns_to_it(sample, open_report, view):
    page = open_report(sample("hang")[1], f"view={view}")
    row, name = page.locator("#view tbody tr").last, rows(page)[-1][0].split()[0]
    expect_seen(press(tab_to(row), "Enter").locator("#detail h2"), name)
    press(tab_to(button(page, "Close"), most=40), "Enter")
    expect(page.locator("#detail")).to_be_hidden()
    expect(row).to_be_focused()


def test_the_panels_tabs_forms_and_menu_keep_the_focus(sample, open_report):
    page = open_report(sample("recompiles")[1], "view=compiles&compile=0")
    press(
        tab_to(page.get_by_role("tab", name="Summary")), "ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft", "Enter"
    )
    expect(page.get_by_role("tab", name="Guards", selected=True)).to_be_focused()
    press(tab_to(button(page, "As logged")), "Space")
    assert "GUARD_MANAGER" in shown_code(page)
    expect(button(page, "As logged")).to_be_focused()
    type_into(press(page, "Shift+Tab", "Enter").locator("#detail input"), "phase0")
    assert [row[0] for row in rows(page, "#detail")] == ["tag == 'phase0'"]
    more = page.get_by_label("More dumps")
    choose(more, more.locator("option").nth(2).text_content())
    assert route_of(page)["dump"] == more.input_value()
    assert shown_code(page)


def test_the_timelines_buttons_and_keys(report_of, open_report):
    page = open_report(report_of(trace_of(*(training_rank(n, 40) for n in range(2)))), "axis=order&from=60&to=100")
    assert window(click(button(page, "Zoom in"))) == (70, 90)
    assert window(click(button(page, "Zoom out"))) == (60, 100)
    for key, shown in (("ArrowRight", (66, 106)), ("ArrowLeft", (60, 100)), ("+", (68, 92)), ("-", (60, 100))):
        assert window(press(tab_to(page.locator("canvas.lanes")), key)) == shown
    tab_to(page.locator("canvas.lanes"))
    for key, rank in (("ArrowDown", "rank 1"), ("ArrowUp", "rank 0")):
        expect_seen(press(page, key).locator(".lane-labels .current"), rank)
    assert window(click(button(page, "Whole run"))) == (-3, 203)
    assert window(click(page.locator("canvas.overview"))) == pytest.approx((100, 105), abs=5.2)
    assert window(click(button(page, "Time")))[0] > 3e9
    expect(button(page, "Time")).to_have_attribute("aria-pressed", "true")


def test_the_steps_view(report_of, open_report):
    ranks = [training_rank(number, 250, late_from=4 if number == 2 else None) for number in range(3)]
    page = open_report(report_of(trace_of(*ranks)), "view=steps&rank=0")
    late = page.locator(".heat canvas").screenshot()
    assert click(button(page, "In graphs").first).locator(".heat canvas").screenshot() != late
    assert "20." in rows(choose(page.get_by_label("Rank", exact=True), "Rank 2"))[9][4]
    assert len(rows(click(button(page, "Show more (50 left)")))) == 250
    click(button(page, "Step"))
    assert rows(click(button(page, "Step ↑")))[0][0] == "step 249"
    route = route_of(click(page.locator("#view td").first))
    assert route.items() >= {"view": "timeline", "rank": "2", "step": "249", "heat": "graphs"}.items()
    expect_seen(page.locator("canvas.lanes"))


def test_library_frames_show_on_request(report_of, open_report):
    rank = training_rank()
    rank.compiles[0].stack = (Frame("a.py", 1, "main"), Frame("/torch/nn.py", 2, "wrapper"), Frame("a.py", 3, "f"))
    page = open_report(report_of(trace_of(rank)), "view=compiles")
    expect(page.get_by_text("wrapper")).to_have_count(0)
    expect_seen(press(tab_to(page.get_by_label("Show library frames")), "Space").get_by_text("wrapper"))


def test_the_source_view(sample, open_report):
    page = open_report(sample("recompiles")[1], "view=source")
    links = page.locator("table.source a").count()
    click(page.locator("table.source button").first)
    assert page.locator("table.source a").count() > links
    expect_seen(press(page, "Enter").locator("#detail h2"), "block")
    last = page.locator(".files a").last
    expect_seen(press(tab_to(last), "Enter").locator("h2.path"), last.get_attribute("title"))
    expect(last).to_be_focused()
    expect_seen(visit(page, "view=source&file=other.py").locator("#view .notice"), "no line of other.py")


def test_the_compare_view(sample, open_report):
    page = open_report(sample("hang")[1], "view=compare&left=0:0:guards&right=0:0:guards")
    expect_seen(click(page.locator("button.fold")).locator(".diff-row").first)
    expect(page.locator(".diff-scroll")).to_be_focused()
    assert route_of(choose(page.get_by_label("Right rank"), "Rank 2"))["right"] == "2:0:guards"
    owners = page.get_by_label("Left compile or graph")
    assert route_of(choose(owners, owners.locator("option").nth(1).text_content()))["left"] == "0:1:guards"
    press(tab_to(page.get_by_label("Left dump")), "ArrowDown")
    assert route_of(page)["left"] != "0:1:guards"
    expect_seen(page.locator(".diff .removed").first)
    ignore = page.get_by_label("Ignore comments")
    assert route_of(press(tab_to(ignore), "Space"))["ignore"] == "1"
    expect(ignore).to_be_focused()


def test_the_views_tabs_the_footer_and_the_theme(sample, open_report):
    page = open_report(sample("hang")[1])
    for tab in page.locator("#views a").all():
        expect_seen(press(tab_to(tab), "Enter").locator("#view .card").first)
        expect(tab).to_have_attribute("aria-current", "page")
    assert route_of(page)["view"] == "run"
    for summary in page.locator(".verdict footer summary").all():
        expect_seen(click(summary).locator(".verdict footer details[open] li").first)
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")
    click(page.get_by_label("Switch between light and dark"))
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 20, 24)")
