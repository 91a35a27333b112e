"""Every finding's Show, on every sample and recorded job: what it names must be in the window, as `check` words it."""

import json
import re
from urllib.parse import parse_qsl

import pytest
from playwright.sync_api import expect

import graphtrace
from graphtrace import _text
from graphtrace.analyze.analysis import Analysis
from tests.browser import settled
from tests.report.pages import press, route_of
from tests.support import SAMPLES, graphtrace_cli

SAMPLE_NAMES = sorted(folder.name for folder in SAMPLES.iterdir() if folder.is_dir())
# Each is recorded for other tests too.
JOBS = {
    "checkpoint_recompile": {"check": False},
    "config_drift": {},
    "dynamo_troubles": {},
    "hang": {},
    "lone_recompile": {"ranks": 2},
    "raising": {"check": False},
    "skipped_graph": {},
    "slower_after_new_shape": {},
    "slows_down": {"SLOW": 1},
    "straggler": {},
    "trainer": {},
    "unrolled_loop": {},
}

# Points all the way down a lane at each share of its width, and gives the tooltips. It does not scroll.
TIPS = """([shares, lane]) => {
  const canvas = document.querySelector("canvas.lanes");
  const [box, label] = [canvas, document.querySelectorAll(".lane-labels button")[lane]].map((each) =>
    each.getBoundingClientRect());
  const tips = new Set();
  for (const clientX of shares.map((share) => box.left + share * box.width)) {
    for (let clientY = label.top + 8; clientY < label.bottom; clientY += 11) {
      document.elementFromPoint(clientX, clientY)?.dispatchEvent(new PointerEvent("pointermove", { clientX, clientY }));
      tips.add(document.querySelector(".tooltip:not([hidden])")?.textContent ?? "");
    }
  }
  canvas.dispatchEvent(new PointerEvent("pointerleave"));
  return [...tips];
}"""


def follow_every_show(trace, page):
    """Gives how many there were."""
    findings = [finding for finding in graphtrace.diagnose(trace).findings if finding.spot]
    page.evaluate("document.querySelectorAll('.verdict details[name]').forEach((part) => part.removeAttribute('name'))")
    page.evaluate("document.querySelectorAll('.verdict details:has(li a)').forEach((part) => (part.open = true))")
    for finding in findings:
        sentence = page.get_by_text(_text.printable(finding.message).replace("`", ""), exact=True)
        sentence.locator("xpath=ancestor::li[1]/a").first.click()
        assert_is_shown(trace, finding, settled(page))
    return len(findings)


def assert_is_shown(trace, finding, page):
    spot, route, rank = finding.spot, route_of(page), trace.ranks[finding.spot.rank]
    assert route["rank"] == str(spot.rank), finding
    if "graph" in route or "compile" in route:
        graph = next((graph for graph in rank.graphs if graph.name == spot.graph), None)
        heading = page.locator("#detail h2")
        assert (graph.label if graph else rank.compiles[spot.compile].function or "") in heading.inner_text(), finding
        expect(heading).to_be_in_viewport(timeout=5000)
    if route["view"] != "timeline":
        assert finding.step is None, finding
        return
    assert page.evaluate("document.activeElement.className") == "lanes"
    assert not page.locator(".timeline .notice").count(), finding
    labels = page.locator(".lane-labels button")
    lane = [text.split()[1] for text in labels.all_inner_texts()].index(str(spot.rank))
    for part in (labels.nth(lane), page.locator("canvas.ruler")):
        expect(part).to_be_in_viewport(ratio=0.99, timeout=5000)
    if finding.step is not None and len(Analysis(trace).steps[spot.rank]):
        assert re.search(rf"step {finding.step}\b", page.locator("canvas.ruler").get_attribute("aria-label")), finding
    words, events = what_it_names(trace, finding, route)
    if words:
        tips = page.evaluate(TIPS, [where_to_point(trace, events, route), lane])
        assert any(all(word in tip for word in words) for tip in tips), (finding, words, tips)


def what_it_names(trace, finding, route):
    """Words that a tooltip must have, and the events or spans to point at. All from the trace, and not the page."""
    spot, rank = finding.spot, trace.ranks[finding.spot.rank]
    if spot.row is not None:
        event = rank.timeline[spot.row]
        return [{"loader": "fetch", "gc": "collector"}.get(event.kind, event.name.rpartition("#")[2])], [event]
    if spot.skipped_before is not None:
        return [f"before execution {spot.skipped_before:,}"] * (spot.skipped_before < len(rank.executions)), []
    if "at" in route:
        execution = rank.executions[spot.index]
        return [execution.graph.label, f"execution {spot.index:,}"], [execution]
    if "compile" in route:
        return [str(rank.compiles[spot.compile].compile_id)], rank.compiles[spot.compile].spans
    return ["until the record ends"] * spot.at_end, []


def where_to_point(trace, events, route):
    low, high = float(route["from"]), float(route["to"])
    if route["axis"] == "order":
        return [(column + 0.5 - low) / (high - low) for column in range(max(int(low), 0), int(high))]
    starts = [(event.start_ns - trace.start_ns, event.duration_ns) for event in events]
    middles = [(start + (high if length is None else min(start + length, high))) / 2 for start, length in starts]
    places = [*middles, *(start for start, _ in starts)]
    return [(place - low) / (high - low) for place in places] or [share / 20 for share in range(1, 20)]


@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_on_a_sample(sample, open_report, name):
    trace, report = sample(name)
    page = open_report(report)
    shown = json.loads(graphtrace_cli("check", "--json", SAMPLES / name).stdout)
    assert_figures_are_those_of_check(shown, page)
    assert follow_every_show(trace, page)


def assert_figures_are_those_of_check(shown, page):
    text = page.locator(".verdict").text_content()
    assert [each["message"] for each in shown["findings"] if each["message"].replace("`", "") not in text] == []
    assert f"{shown['steps']['count']:,} steps ({shown['steps']['source']})" in page.locator(".masthead").inner_text()
    usual = shown["usual_step"]
    assert page.locator(".usual b").all_inner_texts() == [_text.duration(usual["ns"])]
    hints = page.locator(".breakdown .shares span").evaluate_all("(parts) => parts.map((part) => part.title)")
    assert [re.search(r": ([\d.]+ \S+) \(", hint)[1] for hint in hints] == [
        _text.duration(p["ns"]) for p in usual["parts"]
    ]


@pytest.mark.parametrize("job", JOBS)
def test_on_a_recorded_job(recorded, report_of, open_report, job):
    trace = graphtrace.load_trace(recorded(job, **JOBS[job]))
    assert follow_every_show(trace, open_report(report_of(trace)))


def test_on_real_ranks_that_hang_or_die(recorded, report_of, open_report):
    folders, followed = sorted(recorded("forked_faults").glob("*/*ed")), 0
    for folder in folders:
        trace = graphtrace.load_trace(folder)
        if any(finding.severity == "error" for finding in graphtrace.diagnose(trace).findings):
            page = open_report(report_of(trace))
            followed += follow_every_show(trace, page)
            page.close()
    assert followed >= len(folders) // 2


@pytest.mark.parametrize("name", ["hang", "two_ranks", "stuck_loader", "straggler"])
def test_show_then_escape_then_reload_stays_at_the_place(sample, open_report, name):
    page = open_report(sample(name)[1])
    show = page.get_by_role("link", name="Show").first
    step = dict(parse_qsl(show.get_attribute("href")[1:]))["step"]
    show.click()
    press(settled(page), "Escape")
    before = route_of(page), page.locator("canvas.ruler").get_attribute("aria-label")
    page.reload()
    assert (route_of(settled(page)), page.locator("canvas.ruler").get_attribute("aria-label")) == before
    assert f"step {step}" in before[1] and not page.locator("#detail h2").count()
