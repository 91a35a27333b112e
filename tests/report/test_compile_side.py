import json

import pytest
from playwright.sync_api import expect

import graphtrace
from graphtrace.report.html import scope
from tests.browser import settled
from tests.report.models import dump, trace_of, training_rank
from tests.report.node import dump_texts
from tests.report.pages import VIEWS, choose, click, expect_seen, route_of, rows, shown_code, type_into, visit


def test_the_graph_table_has_exact_figures_and_sorts(report_of, open_report):
    ranks = [training_rank(0, steps=100), training_rank(1, steps=100)]
    for rank in ranks:
        rank.executions.duration_ns[::5] = [1000 * (step + 1 + 100 * rank.number) for step in range(100)]
    page = open_report(report_of(trace_of(*ranks)), "view=graphs")
    assert rows(page)[0][4:] == ["all", "200", "20.1 ms", "101 µs", "198 µs", "miss"]
    page.get_by_role("button", name="Total").click()
    assert [row[0] for row in rows(page)] == ["update", "encode", "loss", "loss", "encode"]
    choose(page.get_by_label("Rank", exact=True), "Rank 1")
    assert rows(settled(page))[-1][4:8] == ["100", "15.1 ms", "151 µs", "199 µs"]
    type_into(page.get_by_label("Filter graphs"), "backw")
    assert len(rows(page)) == 2


@pytest.mark.parametrize("script", [True, False])
def test_effects_stand_under_their_cause(sample, open_report, script):
    trace, report = sample("hang")
    cause, *effects = graphtrace.diagnose(trace).findings
    page = open_report(report, java_script_enabled=script)
    expect(page.locator(".sign.error")).to_have_count(1)
    expect_seen(page.locator(".finding > details > summary"), cause.message.replace("`", ""))
    assert len(effects) == 2
    for line, effect in zip(page.locator(".finding .effect").all(), effects, strict=True):
        expect_seen(line, effect.message.replace("`", ""))
        line.locator("summary").click()
        expect_seen(line.get_by_text(effect.details[0]))


def test_without_javascript_the_graphs_show_and_no_dead_button(sample, open_report):
    page = open_report(sample("hang")[1], java_script_enabled=False)
    expect_seen(page.get_by_role("cell", name="sync_loss"))
    expect(page.get_by_role("link", name="Show")).to_have_count(0)


def test_compiles_recompiles_guards_and_source(sample, open_report):
    page = open_report(sample("recompiles")[1], "view=compiles")
    assert [row[2] for row in rows(page) if row[0].startswith("block")] == ["✓ ok"] * 8 + ["! limit"]
    page.locator(".stack-tree").get_by_role("link", name="0/3").click()
    expect_seen(page.locator("#detail"), "tag == 'phase2'")
    page.get_by_role("tab", name="Guards").click()
    assert rows(settled(page), "#detail")[0][:2] == ["tag == 'phase3'", "EQUALS_MATCH"]

    first, *_, limit = rows(visit(page, "view=breaks"))
    assert first == ["recompile", "tag == 'phase0'", "recompile_storm.py:17", "block", "0/1", "1", "4"]
    assert limit[0] == "recompile limit"
    page.get_by_role("link", name="recompile_storm.py:17").first.click()
    expect_seen(page.locator("tr.marked"), 'if tag.startswith("phase")')
    expect_seen(page.locator("tr.marked"), "1 guard in 0/0")


def test_a_break_counts_the_calls_of_both_halves(sample, open_report):
    trace, report = sample("one_process")
    (row,) = rows(open_report(report, "view=breaks"))
    assert row[0] == "graph break"
    assert int(row[-1]) == sum(execution.graph.function == "forward" for execution in trace.ranks[0].executions)


def test_compare_starts_with_the_next_compile_of_the_function(sample, open_report):
    page = open_report(sample("recompiles")[1], "view=compiles&compile=0&dump=guards")
    page.locator("#detail").get_by_role("link", name="Compare").click()
    expect(page.locator(".removed mark").first).to_have_text("phase0")
    expect(page.locator(".added mark").first).to_have_text("phase1")


def test_compare_one_rank_with_another(report_of, open_report):
    report = report_of(trace_of(training_rank(0), training_rank(1)))
    page = open_report(report, "view=compare&left=0:graph_4:output_code")
    expect(page.locator(".diff .added")).to_have_text("# update inference on rank 1")
    click(page.get_by_label("Ignore comments"))
    expect(page.get_by_text("No difference")).to_be_in_viewport()


def test_search_covers_names_reasons_and_dump_text(sample, open_report):
    page = open_report(sample("hang")[1])
    page.keyboard.press("/")
    page.keyboard.type("gather_stats")
    expect(page.locator(".results h3").first).to_have_text("Graphs (1)")
    type_into(page.get_by_label("Search the report"), "all_gather_into_tensor")
    expect_seen(page.locator(".results h2"), "all_gather_into_tensor")
    expect(page.get_by_role("status")).to_contain_text("Found in")
    result = page.locator("a.result", has_text="Output code")
    expect(result).to_contain_text("ranks 0–2")
    result.click()
    expect(page.locator("#detail .line.marked mark").first).to_have_text("all_gather_into_tensor")
    expect(visit(page, "view=search&q=no such words").get_by_role("status")).to_have_text("Nothing matches.")


def test_long_dumps_are_built_only_where_they_are_seen(report_of, open_report):
    rank = training_rank()
    rank.graphs[0].dumps["output_code"] = dump("output_code", "".join(f"x{n} = {n}\n" for n in range(50_000)))
    rank.graphs[0].dumps["wide"] = dump("wide", "word " * 100_000 + "needle", "text")
    page = open_report(report_of(trace_of(rank)), "graph=graph_0&dump=output_code&line=40000")
    expect(page.locator(".line.marked")).to_have_text("x39999 = 39999")
    expect(page.locator(".line.marked")).to_be_in_viewport()
    assert page.locator(".line").count() < 2500
    type_into(page.get_by_label("Find in this text"), "x4999")
    expect(page.get_by_role("status")).to_have_text("1 of 11 lines")
    visit(page, "graph=graph_0&dump=wide&find=needle")
    assert len(shown_code(page)) < 3000
    expect(page.locator(".line mark")).to_have_text("needle")


def test_an_unknown_record_is_shown_as_it_is(report_of, open_report):
    rank = training_rank()
    text = json.dumps({"big": 2**70, "loss": float("nan"), "config": json.dumps({"a": [1, 2]})})
    rank.dumps["from_the_future"] = dump("from_the_future", text, "json")
    page = open_report(report_of(trace_of(rank)), "view=compiles")
    page.get_by_role("link", name="Logged outside any compile").click()
    page.get_by_role("link", name="from_the_future").click()
    assert shown_code(settled(page)).split("\n")[1:5] == [
        f'  "big": {2**70},',
        '  "loss": NaN,',
        '  "config": {',
        '    "a": [1, 2]',
    ]
    page.get_by_role("button", name="As logged").click()
    assert shown_code(page) == text


def test_past_the_dump_budget_the_ranks_in_findings_stay(monkeypatch, report_of, open_report):
    monkeypatch.setattr(scope, "DUMP_BUDGET_BYTES", 700)
    trace = trace_of(*(training_rank(number, skip=23 if number == 4 else None) for number in range(6)))
    page = open_report(report_of(trace), "rank=4&graph=graph_0")
    assert "on rank 4" in shown_code(page)
    expect(visit(page, "rank=2&graph=graph_0").locator("#detail .notice")).to_contain_text("--ranks 2")
    page.get_by_role("link", name="graph on rank 0").click()
    assert "on rank 0" in shown_code(settled(page))
    expect(visit(page, "view=run").locator("#view")).to_contain_text("ranks 1-3, 5 were left out")
    assert "on rank 2" in shown_code(open_report(report_of(trace, ranks=[2]), "rank=2&graph=graph_0"))


def test_every_public_log_renders_and_all_its_dumps_read_back(public_logs, report_of, open_report):
    logs = [path for path in sorted(public_logs.iterdir()) if path.name not in ("LICENSE", "README.md", "profiler")]
    for log in logs:
        trace = graphtrace.load_trace(log)
        report = report_of(trace)
        page = open_report(report)
        number, rank = next(iter(trace.ranks.items()))
        for view in VIEWS:
            expect(visit(page, f"view={view}").locator("#view .card").first).to_be_in_viewport()
        for tab in ("summary", "guards"):
            visit(page, f"compile=0&dump={tab}")
        owners = [*rank.compiles, *rank.graphs, rank]
        assert dump_texts(report, number) == [each.text for owner in owners for each in owner.dumps.values()], log
        page.close()


def test_what_a_cut_file_still_holds_is_shown(sample, open_report, tmp_path):
    page = sample("hang")[1].read_bytes()
    (tmp_path / "cut.html").write_bytes(page[: page.index(b'<template id="blob-pack-')])
    assert len(rows(open_report(tmp_path / "cut.html", "view=graphs"))) == 4


def test_an_export_log_opens_on_what_it_has(public_logs, report_of, open_report):
    page = open_report(report_of(graphtrace.load_trace(public_logs / "export.log")))
    expect_seen(page.locator(".notice").first, "TORCH_TRACE=")
    assert {"guard added", "data dependent"} <= {row[0] for row in rows(page)}
    assert shown_code(page).startswith("ExportedProgram")
    assert route_of(page)["compile"] == "outside"


@pytest.mark.parametrize("options", [{"viewport": {"width": 400, "height": 800}, "color_scheme": "dark"}, {}])
def test_no_view_is_wider_than_the_window(sample, open_report, options):
    page = open_report(sample("example")[1], **options)
    for route in (*(f"view={view}" for view in VIEWS), "graph=graph_0", "compile=0", "view=search&q=loss"):
        assert visit(page, route).evaluate("document.documentElement.scrollWidth <= innerWidth"), route
