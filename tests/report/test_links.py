"""The URL holds all that was chosen, and a link to what a report lacks says so."""

import pytest
from playwright.sync_api import expect

from tests.report.pages import choose, click, expect_seen, press, reloaded, route_of, rows, type_into, visit


def test_a_link_to_what_is_not_there_says_so(sample, open_report):
    page = open_report(sample("one_process")[1])
    for route, words in {
        "view=nope": "no view “nope”",
        "rank=7": "no rank 7; it holds rank 0",
        "view=graphs&only=7": "no rank 7",
        "view=graphs&rank=7&graph=graph_0": "no graph “graph_0” on rank 7",
        "view=graphs&graph=graph_99": "no graph “graph_99”",
        "view=compiles&compile=99": "no compile at position 99",
        "view=graphs&graph=graph_0&dump=nope": "no “nope” here",
        "view=graphs&graph=graph_0&dump=output_code&line=99999": "no line 99999",
        "view=graphs&graph=graph_0&dump=kernels&kernel=999": "no kernel call 999",
        "view=source&file=other.py&source=3": "no line of other.py",
        "view=source&source=9999": "does not quote line 9999",
        "view=compare&left=7:0:guards": "no rank 7",
        "view=compare&left=0:graph_99:guards": "no graph or compile “graph_99”",
        "view=compare&left=0:0:guards&right=0:0:nope": "no dump “nope”",
    }.items():
        expect_seen(visit(page, route).locator(".notice", has_text=words))
    expect(visit(page, "view=source&file=other.py").locator("table.source")).to_have_count(0)
    expect(visit(page, "view=compare&rank=0&graph=graph_0&dump=guards").locator(".notice")).to_have_count(0)


@pytest.mark.parametrize(("view", "column", "text"), [("graphs", "Total", "backw"), ("compiles", "Time", "block")])
def test_a_tables_order_and_filter_survive_a_reload(sample, open_report, view, column, text):
    page = open_report(sample("recompiles")[1], f"view={view}")
    at_first = rows(page)
    click(page.get_by_role("button", name=column, exact=True))
    chosen = rows(type_into(page.locator("#view input[type=search]"), text))
    assert chosen != [row for row in at_first if row in chosen] and len(chosen) < len(at_first)
    assert rows(reloaded(page)) == chosen
    expect_seen(page.locator("th[aria-sort=descending]"), column)
    assert rows(visit(page, f"view={view}")) == at_first
    page.go_back()
    expect(page.locator("#view input[type=search]")).to_have_value(text)
    assert rows(page) == chosen


def test_a_dumps_tab_form_wrap_and_match_survive_a_reload(sample, open_report):
    page = open_report(sample("recompiles")[1], "view=compiles&compile=0")
    click(page.get_by_role("tab", name="Guards"))
    click(page.get_by_role("button", name="As logged"))
    click(page.get_by_label("Wrap"))
    expect(reloaded(page).get_by_role("button", name="As logged")).to_have_attribute("aria-pressed", "true")
    expect(page.get_by_label("Wrap")).to_be_checked()
    type_into(page.get_by_label("Find in this text"), "GuardManager")
    expect(page.get_by_role("status")).to_contain_text("1 of")
    line = press(page, "Enter", "Enter").locator(".line.marked").text_content()
    expect_seen(reloaded(page).locator(".line.marked"), line)
    expect(page.get_by_role("status")).to_contain_text("3 of")


def test_choosing_in_compare_never_leads_to_what_is_not_there(sample, open_report):
    page = open_report(sample("one_process")[1], "view=compare&left=0:0:metrics")
    owners = page.get_by_label("Left compile or graph")
    owners.select_option("graph_0")
    expect(page.get_by_label("Left dump")).not_to_have_value("metrics")
    choose(owners, owners.locator("option").last.text_content())
    expect(page.locator(".notice")).to_have_count(0)
    assert route_of(page)["left"].split(":")[2] == page.get_by_label("Left dump").input_value()
