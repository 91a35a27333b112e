"""The events beside the graphs. All but the first test use simulated jobs."""

import re

import pytest
from playwright.sync_api import expect

import graphtrace
from graphtrace import _text
from graphtrace.report.html import lane_events
from tests.analyze.recorded_endings import BARRIER, SAVE, STEP, training
from tests.analyze.simulated import simulate
from tests.analyze.simulated_actions import FOREVER, Call, Collect, Fetch, Optimize, Run, Work
from tests.analyze.simulated_records import lose_events
from tests.browser import settled
from tests.report.models import everything_in, rank_data
from tests.report.pages import click, click_lane, expect_seen, point_at, press, route_of, rows, visit, window

CALLS = 0.85  # how far down a lane its collectives are


def row_of(rank, kind, position):
    return int(rank.timeline.rows_of(kind)[position])


def over(trace, number, row):
    """The route on which an event fills the width."""
    event = trace.ranks[number].timeline[row]
    start = event.start_ns - trace.start_ns
    return f"axis=time&from={start}&to={start + (event.duration_ns or 10**9)}"


def late(rank, size=4, steps=12):
    """The last rank's loader takes 30 ms in step 5."""
    for step in range(steps):
        yield from (Fetch(30 if (rank, step) == (size - 1, 5) else 1), *STEP[1:])


def test_a_real_hang_leads_from_the_wait_to_the_stack_of_the_rank_that_never_came(sample, open_report):
    trace, report = sample("stuck_loader")
    page = open_report(report)
    expect_seen(click_lane(page, 0.9, lane=2, down=CALLS).locator("#detail h2"), "all_reduce #12")
    expect_seen(page.locator(".absent"), "Rank 1 never entered it. It is in Tokens.__getitem__ (stuck_loader.py:22).")
    assert sorted((row[0], row[2]) for row in rows(page, "#detail")) == [
        (f"rank {n}", "never returned") for n in (0, 2)
    ]
    assert route_of(press(page, "f"))["event"] == str(row_of(trace.ranks[1], "loader", -1))
    expect_seen(page.locator(".frames").first, "Tokens.__getitem__  stuck_loader.py:22")
    expect(page.locator(".lane-labels .current")).to_have_text("rank 1 ✕")
    assert rows(visit(page, "view=steps&rank=1"))[-1][:3] == ["step 7 unfinished", "0", "20 s"]


def test_each_kind_of_event_is_drawn_at_its_time(report_of, open_report):
    trace = simulate(lambda rank: [*STEP[:4], Collect(3), Optimize()] * 4, 2)
    page = open_report(report_of(trace))
    names = {"loader": "load", "gc": "gc", "optimizer": "AdamW.step", "collective": "all_reduce #2"}
    for kind, name in names.items():
        row = row_of(trace.ranks[1], kind, 2)
        click_lane(visit(page, over(trace, 1, row)), 0.5, lane=1, down=CALLS if kind == "collective" else 0.4)
        assert (route_of(page)["rank"], route_of(page)["event"]) == ("1", str(row))
        expect(page.locator("#detail h2")).to_have_text(name)
        expect(page.locator(".execution")).to_contain_text("Step 2 ·")
    assert route_of(press(page, "e", "e", "E"))["event"] == str(row_of(trace.ranks[1], "gc", 2))


@pytest.mark.parametrize("skew_ms", [0, 40, 60_000])
def test_a_wait_leads_to_the_rank_that_came_last_whatever_the_clocks(report_of, open_report, skew_ms):
    trace = simulate(late, 4, skew_ms=skew_ms)
    page = open_report(report_of(trace), f"rank=1&event={row_of(trace.ranks[1], 'collective', 5)}")
    assert rows(page, "#detail")[0][0] == "rank 3" and len(rows(page, "#detail")) == 4
    link = page.locator("#detail h3 a")
    assert 26 < float(link.inner_text().split()[1]) < 32 and link.inner_text().endswith("ms for rank 3 →")
    route = route_of(click(link))
    assert (route["rank"], route["event"]) == ("3", str(row_of(trace.ranks[3], "collective", 5)))
    expect(page.locator("#detail h3 a")).to_have_count(0)
    page.get_by_role("button", name="Whole run").click()
    assert abs(window(page)[0]) < 20e6


def test_calls_that_do_not_match_show_each_side(report_of, open_report):
    trace = simulate(training({0: [Call("barrier", line=81)]}), 3)
    page = open_report(report_of(trace), f"rank=1&event={row_of(trace.ranks[1], 'collective', 7)}")
    expect_seen(page.locator(".collective"), "The ranks' calls do not match")
    expect(page.locator(".collective")).to_contain_text("Rank 0: barrier")
    expect(page.locator(".collective")).to_contain_text("Ranks 1, 2: all_reduce")


def test_no_one_is_blamed_where_a_members_call_is_lost_or_only_launched(report_of, open_report):
    lossy = simulate(late, 4)
    row = row_of(lossy.ranks[3], "collective", 5)
    lose_events(lossy, 3, row - 2, row + 2)
    for trace, words in ((lossy, "Rank 3: entered it, but"), (simulate(late, 4, backend="nccl"), "of its launch")):
        page = open_report(report_of(trace), f"rank=1&event={row_of(trace.ranks[1], 'collective', 5)}")
        expect(page.locator(".collective")).to_contain_text(words)
        expect(page.locator("#detail h3 a")).to_have_count(0)


def test_a_rank_that_stands_still_between_steps_has_a_bar_and_a_stack(report_of, open_report):
    trace = simulate(training({0: SAVE}, BARRIER), 3)
    lasted = re.search(r"for ([\d.]+ s)", graphtrace.diagnose(trace).findings[0].message)[1]
    page = open_report(report_of(trace))
    assert "after step 6" in page.locator("canvas.ruler").get_attribute("aria-label")
    assert route_of(click_lane(page, 0.9, down=0.4))["stall"] == "0"
    expect_seen(page.locator(".stall"), f"Stood still for {lasted} in save (train.py:80)")
    assert rows(visit(page, "view=steps&rank=0"))[-1][:3] == ["after step 6 unfinished", "0", lasted]


def test_a_stall_from_which_the_job_went_on_keeps_its_stack(report_of):
    trace = simulate(training({0: [Work(9000, 80, "save")]}), 2)
    saving, waiting = (rank_data(report_of(trace), number)["lane"]["stalls"] for number in (0, 1))
    assert [(each["place"]["line"], each["event"], each["isFinal"]) for each in saving] == [(80, None, False)]
    assert [each["event"] for each in waiting] == [row_of(trace.ranks[1], "collective", 7)]


def test_without_dumps_no_stack_or_shape_is_in_the_file(sample, report_of):
    trace, report = sample("stuck_loader")
    bare = everything_in(report_of(trace, dumps=False))
    for text in ("_MapDatasetFetcher.fetch", "all_reduce (sum) of"):
        assert text in everything_in(report) and text not in bare


def test_a_job_without_graphs_has_a_timeline(report_of, open_report):
    page = open_report(report_of(simulate(lambda rank: [Fetch(5), Call(), Optimize(5)] * 6, 2)))
    expect(page.get_by_role("group", name="Axis")).to_have_text("Time")
    assert "event" in route_of(press(click_lane(page, 0.001, down=0.01), "n", "e"))


def test_past_the_budget_events_stay_round_findings_and_at_the_ends(report_of, open_report, monkeypatch):
    monkeypatch.setattr(lane_events, "EVENTS_BUDGET", 600)
    trace = simulate(lambda rank: [*STEP * 150, Fetch(FOREVER if rank == 9 else 1), *STEP[1:]], 12)
    page = open_report(report_of(trace), f"rank=5&event={row_of(trace.ranks[5], 'collective', -1)}")
    expect(page.locator(".timeline")).to_contain_text("at most 600 events")
    assert len(rows(page, "#detail")) == 11
    expect_seen(page.locator(".absent"), "Rank 9 never entered it")
    row = row_of(trace.ranks[5], "collective", 75)
    expect_seen(visit(page, f"rank=5&event={row}").locator(".timeline .notice"), f"no event {row} on rank 5")


def test_a_part_of_the_steps_holds_their_events(report_of, open_report):
    trace = simulate(late, 4)
    report, fetch = report_of(trace, steps=slice(5, 7), ranks=[1, 3]), row_of(trace.ranks[3], "loader", 5)
    page = open_report(report, f"rank=3&event={fetch}")
    expect_seen(page.locator(".execution"), _text.duration(trace.ranks[3].timeline[fetch].duration_ns))
    assert len(rows(visit(page, f"rank=1&event={row_of(trace.ranks[1], 'collective', 6)}"), "#detail")) == 4
    expect_seen(visit(page, "step=4").locator(".timeline .notice"), "no step 4")


@pytest.fixture(scope="module")
def many_ranks():
    """Rank 7 is slow inside a graph in step 202, and rank 2 hangs in step 404."""

    def program(rank):
        for step in range(405):
            yield Fetch(FOREVER if (rank, step) == (2, 404) else 1)
            yield from (Run("block", 60 if (rank, step) == (7, 202) else 5), Call(), Optimize())

    return simulate(program, 10)


def heat_cell(page, row, step):
    box = page.locator(".heat canvas").bounding_box()
    return box["x"] + box["width"] * (step // 3 + 0.5) / 135, box["y"] + box["height"] * (row + 0.5) / 10


def test_the_heat_map_leads_to_the_slow_step_of_a_cell_and_to_a_hang(many_ranks, report_of, open_report):
    page = open_report(report_of(many_ranks))
    page.mouse.move(*heat_cell(page, 7, 202))
    expect_seen(page.get_by_role("tooltip"), "Rank 7, steps 201–203")
    assert 15 < float(page.get_by_role("tooltip").locator("div").first.inner_text().split()[0]) < 21
    page.mouse.click(*heat_cell(page, 7, 202))
    assert route_of(settled(page)).items() >= {"rank": "7", "step": "202"}.items()
    page.mouse.click(*heat_cell(page, 2, 404))
    expect_seen(settled(page).locator(".stall"), "in Tokens.__getitem__")


def test_the_url_holds_the_heat_maps_measure_and_the_open_group(many_ranks, report_of, open_report):
    page = open_report(report_of(many_ranks))
    click(page.get_by_role("button", name="Waiting"))
    click(page.locator(".lane-labels .group"))
    page.reload()
    expect(settled(page).get_by_role("button", name="Waiting")).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".lane-labels button")).to_have_count(11)
    page.locator(".lane-list").evaluate("(list) => (list.scrollTop = 0)")
    click(page.get_by_role("link", name="Show").first)
    expect(page.locator(".lane-labels .current")).to_be_in_viewport(ratio=0.99)
    point_at(page, 0.9, lane=10, down=0.4)
    expect_seen(page.get_by_role("tooltip"), "Finding: hang")
