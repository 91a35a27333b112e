"""Every control does what it says, by keyboard and by mouse."""

from playwright.sync_api import expect

from tests.report.pages import click, expect_seen, press, rows, tab_to, type_into


def test_keys_type_into_find_in_this_text(sample, open_report):
    page = open_report(sample("one_process")[1], "graph=graph_0&dump=output_code")
    type_into(page.get_by_label("Find in this text"), "def call(")
    expect_seen(page.locator(".line.marked mark"), "def call(")


def test_a_reason_opens_to_all_that_pytorch_said(sample, open_report):
    page = open_report(sample("one_process")[1], "view=breaks")
    click(page.locator("#view summary"))
    expect_seen(page.locator("#view pre.said"))
    press(page, "Enter")
    expect(page.locator("#view pre.said")).to_be_hidden()


def test_tab_goes_through_the_rows_of_a_table_and_enter_opens_one(sample, open_report):
    page = open_report(sample("hang")[1], "view=graphs")
    press(tab_to(page.locator("#view tbody tr").last), "Enter")
    expect_seen(page.locator("#detail h2"), rows(page)[-1][0])
