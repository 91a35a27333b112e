from urllib.parse import parse_qsl

import numpy as np
import pytest
from playwright.sync_api import expect

import graphtrace
from graphtrace.model import Executions, Gap, Mark
from graphtrace.report.html import lanes
from tests.browser import settled
from tests.report.models import rank_data, run_data, trace_of, training_rank
from tests.report.pages import click_lane, expect_seen, point_at, press, route_of, rows, shown_code, visit, window


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_clicking_an_execution_shows_that_graphs_own_code(recorded, report_of, open_report, cache):
    trace = graphtrace.load_trace(recorded("after", cache))
    executions = trace.ranks[0].executions[:6]
    page = open_report(report_of(trace), "axis=order&from=0&to=6")
    codes = set()
    for index, execution in enumerate(executions):
        click_lane(page, (index + 0.5) / 6)
        assert route_of(page)["graph"] == execution.graph.name
        assert shown_code(page) == execution.graph.dumps["output_code"].text
        codes.add(shown_code(page))
    assert len(codes) == 6


def test_an_execution_is_drawn_at_its_time_on_its_own_rank(sample, open_report):
    trace, report = sample("two_ranks")
    execution = trace.ranks[1].executions[7]
    start = execution.start_ns - trace.start_ns
    page = open_report(report, f"axis=time&from={start}&to={start + execution.duration_ns}")
    point_at(page, 0.5, lane=1)
    expect_seen(page.get_by_role("tooltip"), "execution 7")
    route = route_of(click_lane(page, 0.5, lane=1))
    assert (route["rank"], route["graph"], route["at"]) == ("1", execution.graph.name, "7")


def test_deep_links_and_history(sample, open_report):
    trace, report = sample("one_process")
    graph = trace.ranks[0].graphs[3]
    page = open_report(report, f"rank=0&graph={graph.name}&dump=output_code")
    assert shown_code(page) == graph.dumps["output_code"].text
    page.get_by_role("tab", name="Post-grad graph").click()
    assert shown_code(settled(page)) == graph.dumps["post_grad_graph"].text
    page.go_back()
    assert shown_code(settled(page)) == graph.dumps["output_code"].text
    page.go_forward()
    assert route_of(page)["dump"] == "post_grad_graph"


def test_nonsense_in_the_url_does_no_harm(sample, open_report):
    page = open_report(sample("hang")[1])
    for route in (
        "view=constructor&rank=99&graph=nope&at=-4&axis=x&from=9&to=1",
        "compile=__proto__&dump=toString&step=1e99",
        "view=compare&left=7:x:constructor&right=:",
        "graph=graph_0&dump=constructor&line=1e9&at=0.5&axis=time&from=-1e300&to=1e300",
        "axis=order&from=1e18&to=2e18&view=timeline&step=-3",
    ):
        expect(visit(page, route).locator("#view .card").first).to_be_in_viewport()


def test_the_verdict_is_on_the_first_screen_and_leads_to_the_spot(sample, open_report):
    trace, report = sample("hang")
    finding = graphtrace.diagnose(trace).findings[0]
    page = open_report(report, "view=run")
    expect(page.get_by_text(finding.message)).to_be_in_viewport()
    page.get_by_role("link", name="Show").first.click()
    expect_seen(page.locator("#detail h2"), "gather_stats")
    expect_seen(page.locator("#detail header"), "never returned")
    start, end = window(settled(page))
    stuck = trace.ranks[1].executions[-1].start_ns - trace.start_ns
    assert start < stuck < end
    assert end - start < trace.duration_ns / 20


@pytest.mark.parametrize("name", ["one_process", "recompiles", "example"])
def test_the_opening_view_is_not_a_compile_with_a_sliver_beside_it(sample, open_report, name):
    trace, report = sample(name)
    start, end = (edge + trace.start_ns for edge in window(open_report(report)))
    rank = trace.ranks[0]
    spans = [span for compile in rank.compiles for span in compile.spans]
    compiling = sum(max(0, min(end, span.start_ns + span.duration_ns) - max(start, span.start_ns)) for span in spans)
    assert compiling < (end - start) / 5
    assert sum(start <= execution.start_ns <= end for execution in rank.executions) >= 4


def test_wheel_drag_and_keyboard(report_of, open_report):
    page = open_report(report_of(trace_of(training_rank(steps=40))), "axis=order&from=50&to=100")
    x, y = point_at(page, 0.5)
    page.mouse.wheel(0, -300)
    start, end = window(settled(page))
    assert 55 < start < 75 < end < 95
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 300, y, steps=3)
    page.mouse.up()
    dragged = window(page)
    assert dragged[0] > start + 3
    assert dragged[1] - dragged[0] == pytest.approx(end - start, abs=0.05)
    page.mouse.click(*point_at(page, 0.001))
    press(page, "Escape", "0")
    assert window(page) == (-3, 203)
    assert route_of(press(page, "Tab", *"nnnp"))["at"] == "101"
    expect_seen(page.locator("#detail h2"), "loss")


def test_the_overview_zooms_to_steps(report_of, open_report):
    page = open_report(report_of(trace_of(training_rank(steps=20))), "axis=order&from=0&to=100")
    box = page.locator("canvas.overview").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.52, box["y"] + 9)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.68, box["y"] + 9, steps=3)
    page.mouse.up()
    assert window(page) == pytest.approx((50, 70), abs=1)


def test_steps_show_the_usual_one_and_those_that_differ(sample, open_report):
    page = open_report(sample("recompiles")[1], "view=steps")
    usual, other = page.locator(".pattern").all_inner_texts()
    assert "Steps 0-17, 26-29" in usual
    assert "Steps 18-25" in other
    assert "Lacks block ▸, block ◂" in other
    times = rows(page)
    assert len(times) == 30
    compiling = page.locator("#view th").all_inner_texts().index("Compiling")
    assert [bool(row[compiling]) for row in times[2:7]] == [False, False, True, False, True]


def test_no_step_is_numbered_past_a_gap(report_of, open_report):
    rank = training_rank(steps=20)
    rank.gaps = [Gap(50, 35)]
    page = open_report(report_of(trace_of(rank)), "axis=order&from=45&to=55")
    expect_seen(page.locator(".verdict"), "The trace is not whole")
    expect_seen(click_lane(page, 0.45).locator(".execution"), "Step 9 · execution 49")
    expect_seen(click_lane(page, 0.55).locator(".execution"), "Step unknown · execution 50")
    assert rows(visit(page, "view=steps"))[-1][0] == "step 9"


def test_gpu_times_are_labelled_as_launch_times(report_of, open_report):
    page = open_report(report_of(trace_of(training_rank(device="cuda"))), "graph=graph_0&at=5")
    expect(page.get_by_text("GPU graphs show launch times")).to_be_in_viewport()
    expect_seen(page.locator("#detail header"), "launch took")
    expect(visit(page, "view=graphs").locator("#view")).to_contain_text("* Launch time")


def test_marks_nested_calls_and_orders_without_times(report_of, open_report):
    nested, untimed = training_rank(0), training_rank(1)
    nested.executions.duration_ns[0] = 800_000
    nested.marks = [Mark("eval", int(nested.executions.start_ns[10]), 10)]
    unknown = np.full(50, -1)
    untimed.executions = Executions(
        untimed.graphs, untimed.executions.graph_index, unknown, unknown, np.full(50, 3, np.uint8), unknown
    )
    untimed.order_source = "pytorch"
    trace = trace_of(nested, untimed)
    inner = nested.executions[1].start_ns - trace.start_ns
    page = open_report(report_of(trace), f"axis=time&from={inner}&to={inner + 400_000}")
    assert route_of(click_lane(page, 0.5))["at"] == "1"
    expect_seen(page.locator(".timeline"), "The order on rank 1 is PyTorch's own record")
    assert route_of(click_lane(visit(page, "axis=order&from=5&to=15"), 0.25, lane=1))["graph"] == "graph_2"
    x, y = point_at(page, 0.5)
    page.mouse.move(x, y - 12)
    expect_seen(page.get_by_role("tooltip"), "eval")


def test_a_clock_that_is_minutes_off_is_lined_up_and_named(report_of):
    ranks = [training_rank(0), training_rank(1)]
    ranks[1].executions.start_ns += 300 * 10**9
    main = ranks[1].processes[0]
    ranks[1].processes = [type(main)(**vars(main) | {"start_ns": main.start_ns + 300 * 10**9})]
    report = report_of(trace_of(*ranks))
    assert abs(rank_data(report, 1)["lane"]["times"]["start"] - rank_data(report, 0)["lane"]["times"]["start"]) < 10**6
    assert "differ by up to 5 min 0 s, so the times of rank 1 were moved" in run_data(report)["timelineNotes"][0]


@pytest.fixture
def many_ranks(monkeypatch):
    monkeypatch.setattr(lanes, "TIMES_BUDGET", 10_000)
    return trace_of(*(training_rank(number, 200, skip=503 if number == 17 else None) for number in range(40)))


def test_ranks_that_agree_share_an_order_and_a_lane_that_opens(many_ranks, report_of, open_report):
    report = report_of(many_ranks)
    assert len({rank_data(report, number)["lane"]["order"] for number in (0, 16, 17, 39)}) == 2
    page = open_report(report, "axis=order&from=500&to=510")
    labels = page.locator(".lane-labels button")
    expect(labels).to_have_text(["39 ranks0–16, 18–39", "rank 17 !"])
    assert [route_of(click_lane(page, 0.45, lane))["at"] for lane in (0, 1)] == ["504", "503"]
    labels.first.click()
    expect(labels).to_have_count(41)


def test_the_report_opens_on_a_divergence_and_its_rank(many_ranks, report_of, open_report):
    page = open_report(report_of(many_ranks))
    expect(page.locator(".lane-labels .current")).to_have_text("rank 17 !")
    point_at(page, 0.5, lane=1)
    expect_seen(page.get_by_role("tooltip"), "rank 17 · before execution 503Finding: divergence")


def test_the_heat_maps_cross_is_hit_from_nearby_and_keeps_the_axis(many_ranks, report_of, open_report):
    page = open_report(report_of(many_ranks))
    box = page.locator(".heat canvas").bounding_box()
    page.mouse.click(box["x"] + box["width"] * 100.5 / 200 + 9, box["y"] + box["height"] * 17.5 / 40 - 9)
    assert route_of(settled(page)).items() >= {"view": "timeline", "rank": "17", "step": "100", "axis": "order"}.items()


def test_the_heat_map_shows_a_late_rank(report_of, open_report):
    trace = trace_of(*(training_rank(number, late_from=4 if number == 2 else None) for number in range(3)))
    page = open_report(report_of(trace), "view=steps")
    box = page.locator(".heat canvas").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.65, box["y"] + box["height"] * 0.85)
    expect_seen(page.get_by_role("tooltip"), "Rank 2, step 620 ms a step longer than the median rank")


def test_past_the_budget_times_stay_round_findings_and_at_the_ends(many_ranks, report_of, open_report):
    report = report_of(many_ranks)
    kept = {number: rank_data(report, number)["lane"]["kept"] for number in many_ranks.ranks}
    assert kept[0] == [{"first": 0, "end": 1000}]
    assert kept[17] == [{"first": 0, "end": 999}]
    assert sum(each["end"] - each["first"] for stretches in kept.values() for each in stretches) <= lanes.TIMES_BUDGET
    assert all(each["first"] <= index < each["end"] for each, index in zip(kept[30], (0, 503, 999), strict=True))
    page = open_report(report, "rank=30&graph=graph_1&at=251")
    expect_seen(page.locator(".timeline"), "summarised per step")
    expect(page.locator(".execution")).to_have_text("Step 50 · execution 251")
    point_at(page, 0.5, lane=1)
    expect_seen(page.get_by_role("tooltip"), "Summarised")

    page = open_report(report_of(many_ranks, ranks=[30], steps=slice(50, 52)), "rank=30&graph=graph_1&at=251")
    expect_seen(page.locator(".execution"), "Step 50 · execution 251 · at 3.")
    expect_seen(page.locator(".verdict"), "holds only rank 30 and steps 50, 51")
    assert [row[0] for row in rows(visit(page, "view=steps"))] == ["step 50", "step 51"]


def test_a_skipped_graph_leaves_a_gap_and_the_columns_match_again(sample, open_report):
    page = open_report(sample("two_ranks")[1])
    page.get_by_role("link", name="Show").click()
    expect(settled(page).locator("#detail h2")).to_have_text("encode")
    visit(page, "axis=order&from=0&to=10")

    def name_at(column, lane):
        point_at(page, (column + 0.5) / 10, lane)
        return page.get_by_role("tooltip").locator("b").first.inner_text()

    assert [name_at(column, 0) for column in range(5, 10)] == ["reduce", "encode", "reduce", "encode", "reduce"]
    assert [name_at(column, 1) for column in range(5, 10)] == ["reduce", "Not run", "reduce", "encode", "reduce"]


def test_a_hang_is_the_longest_step_and_has_its_own_name_in_the_whole_run(sample, open_report):
    page = open_report(sample("hang")[1])
    page.get_by_role("button", name="Whole run").click()
    assert settled(page).locator("canvas.ruler").get_attribute("aria-label") == "In sight: step 0, step 1, step 5"
    box = page.locator("canvas.overview").bounding_box()
    page.mouse.move(box["x"] + box["width"] - 20, box["y"] + 20)
    expect_seen(page.get_by_role("tooltip"), "Step 5 20 s, unfinished")


def test_the_usual_step_is_made_of_the_graphs_that_usually_ran(sample, open_report):
    trace, report = sample("example")
    executions = trace.ranks[0].executions
    calls = {graph.name: count for graph, count in zip(executions.graphs, executions.call_counts(), strict=True)}
    page = open_report(report, "view=steps")
    links = page.locator(".breakdown a, .timeline-row + .pattern a.chip")
    named = [dict(parse_qsl(href[1:]))["graph"] for href in links.evaluate_all("(all) => all.map((link) => link.hash)")]
    assert len(named) > 4 and min(map(calls.get, named)) > len(executions) / len(calls) / 2


@pytest.mark.parametrize("field", ["step=6", "step=x", "at=19", "event=3", "stall=7", "axis=order&from=50&to=60"])
def test_a_link_to_what_does_not_exist_says_so(sample, open_report, field):
    expect_seen(open_report(sample("hang")[1], f"rank=1&{field}").locator(".timeline .notice"), " has no ")


def test_zooming_keeps_the_selected_call_in_its_place(report_of, open_report):
    page = open_report(report_of(trace_of(training_rank(steps=40))), "axis=order&from=50&to=100")
    press(click_lane(page, 0.09), *"++++")
    assert route_of(page)["at"] == "54" and route_of(click_lane(page, 0.09))["at"] == "54"
    assert float(route_of(page)["to"]) - float(route_of(page)["from"]) < 7


def test_a_pinch_zooms(report_of, open_report):
    page = open_report(report_of(trace_of(training_rank(steps=40))), "axis=order&from=50&to=100", has_touch=True)
    (x, y), browser = point_at(page, 0.5), page.context.new_cdp_session(page)
    for kind, spread in (("touchStart", 50), ("touchMove", 75), ("touchMove", 100), ("touchEnd", 0)):
        fingers = [{"x": x + side * spread, "y": y, "id": side + 1} for side in (-1, 1) if spread]
        browser.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        settled(page)
    assert window(page) == pytest.approx((62.5, 87.5), abs=1)
    point_at(page, 0.5)
    page.keyboard.down("Control")
    page.mouse.wheel(80, -69)  # a touchpad's, with the fingers drifting sideways
    page.keyboard.up("Control")
    assert window(settled(page)) == pytest.approx((68.75, 81.25), abs=1)
