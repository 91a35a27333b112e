"""Search, Source and Compare lead to the right place, and that place is in the window."""

import pytest
from playwright.sync_api import expect

import graphtrace
from graphtrace.model import CompileEvent
from tests.report.models import dump, trace_of, training_rank
from tests.report.pages import click, expect_seen, press, reloaded, rows, shown_code, type_into, visit
from tests.support import SAMPLES


def searched(page, text):
    type_into(page.get_by_label("Search the report"), text)
    expect_seen(page.locator(".results h2"), text)
    expect(page.locator(".results [role=status]")).not_to_contain_text("Searching")
    return page.locator("a.result")


@pytest.mark.parametrize("text", ["isnan", "requires_grad=True", '"ndim": 2, "dtype"'])
def test_every_result_shows_its_match_in_the_window(sample, open_report, text):
    page = open_report(sample("one_process")[1])
    results = searched(page, text).filter(has_text="×").all() or pytest.fail("no dump has it")
    for result in results[:8]:
        expect_seen(click(result).locator("#detail .line.marked mark").first)
    expect_seen(reloaded(page).locator("#detail .line.marked mark").first)


def test_enter_goes_from_the_box_to_the_first_result(sample, open_report):
    page = open_report(sample("hang")[1])
    expect_seen(searched(page, "def call(").first)
    expect_seen(press(page, "Enter", "Enter").locator("#detail .line.marked"), "def call(")


def test_dumps_of_one_title_have_a_row_each(public_logs, report_of, open_report):
    page = open_report(report_of(graphtrace.load_trace(public_logs / "cache_hit_miss.log")))
    results = searched(page, "def call(")
    expect(results).to_have_count(3)
    assert len({link.get_attribute("href") for link in results.all()}) == len(set(results.all_inner_texts())) == 3


def test_ranks_share_a_row_only_where_their_matches_are_the_same(report_of, open_report):
    ranks = [training_rank(number) for number in range(3)]
    for rank in ranks:
        rank.graphs[0].dumps["sizes"] = dump("sizes", f"batch = {8 if rank.number < 2 else 5}", "text")
    first, second = searched(open_report(report_of(trace_of(*ranks))), "batch =").all()
    expect_seen(first, "ranks 0, 1batch = 8")
    expect_seen(second, "rank 2batch = 5")


def test_a_search_without_dumps_says_what_it_could_not_cover(sample, report_of, open_report):
    page = open_report(report_of(sample("hang")[0], dumps=False))
    searched(page, "def call(")
    expect_seen(page.get_by_role("status"), "Nothing matches. This report was made with --no-dumps")


def test_a_place_far_down_the_page_leads_to_its_line(sample, open_report):
    page = open_report(sample("recompiles")[1], "view=compiles&compile=2&dump=summary")
    page.locator("#detail .event-item a.place").evaluate("(link) => link.scrollIntoView()")
    expect_seen(click(page.locator("#detail .event-item a.place")).locator("tr.marked"), "tag.startswith")


def test_compare_goes_to_the_compile_whose_guard_failed(sample, open_report):
    page = open_report(sample("recompiles")[1])
    for route in ("compile=3&dump=guards", "graph=graph_6&dump=guards"):
        expect(visit(page, f"view=compiles&{route}").locator("#detail header")).to_contain_text("0/2")
        click(page.locator("#detail").get_by_role("link", name="Compare"))
        expect_seen(page.locator("#view .footnote"), "0/2 was compiled because this guard of 0/1 failed: tag == ")
        expect(page.locator(".removed mark").first).to_have_text("phase2")
        expect(page.locator(".added mark").first).to_have_text("phase1")


def test_the_failed_compile_need_not_be_the_one_before(report_of, open_report):
    trace = graphtrace.load_trace(SAMPLES / "recompiles")
    events = trace.ranks[0].compiles[4].events
    events[0] = CompileEvent("recompile", "tag == 'phase0'", "0/0: tag == 'phase0'\n0/2: other")
    page = open_report(report_of(trace), "view=compare&left=0:4:guards")
    expect(page.locator(".added mark").first).to_have_text("phase0")


def test_a_saved_dump_is_named_after_its_rank_and_function(sample, open_report):
    trace, report = sample("hang")
    graph = trace.ranks[1].graphs[0]
    page = open_report(report, f"view=graphs&rank=1&graph={graph.name}&dump=output_code")
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save").click()
    assert saved.value.suggested_filename == f"rank1-{graph.function}-{graph.name}-output_code.py"


def test_inductors_estimates_stand_by_rank(public_logs, report_of, open_report):
    page = open_report(report_of(graphtrace.load_trace(public_logs / "two_gpu_ranks")), "view=graphs")
    assert rows(page)[0][-1] == "13.8 ms – 14.5 ms"
    visit(page, "view=graphs&rank=0&graph=graph_0&dump=summary")
    assert rows(page, "#detail")[:2] == [["rank 1", "14.5 ms"], ["rank 0", "13.8 ms"]]
    assert rows(visit(page, "view=graphs&only=0"))[0][-1] == "13.8 ms"


def test_an_export_guard_has_its_line_its_locals_and_its_derivation(public_logs, report_of, open_report):
    page = open_report(report_of(graphtrace.load_trace(public_logs / "export.log")), "view=breaks")
    row = page.locator("#view tbody tr", has_text="data dependent")
    expect(row).to_contain_text("test_draft_export.py:279")
    said = click(row.locator("summary")).locator("#view pre.said")
    expect_seen(said, "s0 is L['args'][0][1].size()[0]")
    steps = [line.rpartition(": ")[2] for line in said.inner_text().partition("computed:\n")[2].split("\n")]
    assert steps[:4] == ["a = x.item()", "a = -a", "a = a // 3", "a = a + 5"]
    text = shown_code(visit(page, "view=breaks&compile=outside&dump=create_unbacked_symbol"))
    assert '/torch/nn/modules/module.py",' in text and '"filename": 21' not in text


def test_a_real_export_tells_how_its_expression_was_computed(recorded):
    events = graphtrace.load_trace(f"{recorded('symbolic_sizes')}-export").ranks[0].events
    (event,) = (event for event in events if event.kind == "data-dependent")
    assert "PLANTED" in event.location.code and "x.size()[0]" in event.detail.replace("L['x']", "x")
    steps = event.detail.partition("computed:\n")[2].split("\n")
    assert steps[0].endswith("count = number.item()") and steps[1].endswith("third = count // 3")
    assert "PLANTED" in steps[-1]


def test_a_size_guards_shortened_path_is_the_same_file(recorded, report_of, open_report):
    page = open_report(report_of(graphtrace.load_trace(recorded("symbolic_sizes"))), "view=breaks")
    line = click(page.locator("#view a.place").first).locator("tr.marked")
    for words in ("PLANTED guard on a size", "recompile", "specialization", "guards in 0/0"):
        expect_seen(line, words)
    expect(page.locator(".files a", has_text="symbolic_sizes.py")).to_have_count(1)


def test_a_stacks_library_frames_are_folded(public_logs, report_of, open_report):
    page = open_report(report_of(graphtrace.load_trace(public_logs / "export.log")), "view=breaks")
    stack = click(page.locator("#view summary").first).locator("#view ul.stack")
    expect(stack).to_contain_text("torch._check_is_size(a)")
    expect(stack).not_to_contain_text("unittest/suite.py")
    click(stack.get_by_role("button", name="library frames").first)
    expect(stack).to_contain_text("unittest/suite.py")
