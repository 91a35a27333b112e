"""The report of a run with too many ranks to hold them all."""

import json

import pytest
from playwright.sync_api import expect

from graphtrace.report.html import call_tables, report, scope
from tests.analyze.simulated import simulate
from tests.analyze.simulated_actions import FOREVER, Call, Fetch, Optimize, Run
from tests.browser import settled
from tests.report.models import blobs_in, run_data
from tests.report.pages import click, expect_seen, route_of

RANKS, STEPS = 40, 20


@pytest.fixture(scope="module")
def trace():
    """Rank 13 skips a graph once, rank 22 is a little slow in step 5, and rank 31 hangs."""

    def program(rank):
        for step in range(STEPS):
            yield Fetch(FOREVER if (rank, step) == (31, STEPS - 1) else 1)
            yield Run("block", 20 if (rank, step) == (22, 5) else 5)
            yield from [Run("clip", 1)] * ((rank, step) != (13, 9))
            yield from (Call(), Optimize())

    return simulate(program, RANKS)


@pytest.fixture(autouse=True)
def few_fit(monkeypatch):
    monkeypatch.setattr(report, "MOST_RANKS", 20)
    monkeypatch.setattr(scope, "SAMPLED_RANKS", 12)


def held(path):
    return [entry["number"] for entry in run_data(path)["ranks"]]


def test_it_holds_the_odd_the_blamed_and_the_slowest_and_says_so(trace, report_of):
    path = report_of(trace)
    assert {0, 13, 22, 31} <= set(held(path)) and len(held(path)) <= 12
    assert sorted(number for group in run_data(path)["groups"] for number in group) == list(range(RANKS))
    assert f"The lanes and tables hold {len(held(path))} ranks" in path.read_text("utf-8")


def test_ranks_that_are_asked_for_are_all_held(trace, report_of):
    assert held(report_of(trace, ranks=range(RANKS))) == list(range(RANKS))


def test_a_group_counts_all_its_ranks_and_opens_on_those_that_are_held(trace, report_of, open_report):
    path = report_of(trace)
    page = open_report(path)
    expect(page.locator(".lane-labels .group")).to_contain_text("38 ranks")
    click(page.locator(".lane-labels .group"))
    expect(page.locator(".lane-labels .member")).to_have_count(len(held(path)) - 2)


def test_the_heat_map_covers_all_and_leads_only_to_a_lane_that_is_there(trace, report_of, open_report):
    path = report_of(trace)
    page = open_report(path)
    box = page.locator(".heat canvas").bounding_box()

    def cell(rank, step):
        return box["x"] + box["width"] * (step + 0.5) / STEPS, box["y"] + box["height"] * (rank + 0.5) / RANKS

    absent = min(set(range(1, RANKS)) - set(held(path)))
    page.mouse.move(*cell(absent, 3))
    expect_seen(page.get_by_role("tooltip"), f"--ranks {absent} gives its lane")
    page.mouse.click(*cell(22, 5))
    assert route_of(settled(page)).items() >= {"rank": "22", "step": "5"}.items()


def test_past_their_budget_only_the_first_and_the_last_collectives_list_their_members(trace, report_of, monkeypatch):
    monkeypatch.setattr(call_tables, "MOST_CELLS", 4 * RANKS)
    monkeypatch.setattr(call_tables, "CELLS_A_BLOCK", RANKS)
    path = report_of(trace)
    (table,) = json.loads(blobs_in(path)[run_data(path)["callTables"]])
    assert [block["first"] for block in table["blocks"]] == [0, 1, STEPS - 3, STEPS - 2, STEPS - 1]
