"""Trace text stays text, secrets are masked, and --no-dumps leaves out the model."""

import json

import pytest
from playwright.sync_api import expect

import graphtrace
from graphtrace.model import CompileEvent, Frame, Link, Mark, Problem, Process, Specialization
from graphtrace.report.notebook import summary_html
from tests.report.models import START_NS, dump, everything_in, trace_of, training_rank
from tests.report.pages import VIEWS, point_at, shown_code, visit


def markup(field):
    """With no slash, since the page shows file names without their folders."""
    return f"\"'><img src=x onerror=window.ran=1><script>window.ran=1<!--[{field}]"


FIELDS = (
    *("script", "host", "torch", "error", "log", "function", "file", "part", "device", "mark", "phase", "metric"),
    *("metric value", "reason", "detail", "frame", "code", "symbol", "size", "source", "why", "link", "url"),
    *("dump name", "dump text", "dump file", "guard", "problem", "problem file"),
)


def trace_full_of_markup():
    rank = training_rank()
    m = {field: markup(field) for field in FIELDS}
    facts = {"host": m["host"], "script": m["script"], "torch_version": m["torch"], "error": m["error"]}
    rank.processes = [Process(1, (m["log"],), True, True, START_NS, rank.last_seen_ns, **facts)]
    rank.marks = [Mark(m["mark"], int(rank.executions.start_ns[5]), 5)]
    compile, graph = rank.compiles[0], rank.graphs[0]
    for owner in (compile, *compile.graphs):
        owner.function, owner.filename = m["function"], m["file"]
    graph.part, graph.devices = m["part"], (m["device"],)
    frame = Frame(m["file"], 3, m["frame"], m["code"])
    compile.stack, compile.phases, compile.metrics = (frame,), {m["phase"]: 5}, {m["metric"]: m["metric value"]}
    compile.events = [CompileEvent("graph-break", m["reason"] + "</script>", m["detail"], frame, (frame,))]
    compile.specializations = [Specialization(m["symbol"], m["size"], (m["source"],), m["why"], frame, (frame,))]
    compile.links = [Link(m["link"], "javascript:window.ran=1//" + m["url"]), Link("web", "https://example.com/a")]
    compile.dumps["odd"] = dump(m["dump name"], m["dump text"] + "</script>\0\u202e", filename=m["dump file"])
    compile.dumps["guards"] = dump("guards", f"| +- EQUALS_MATCH: {m['guard']}  # x  # a.py:1 in f\n", "text")
    trace = trace_of(rank)
    trace.problems = [Problem("odd", m["problem"] + "\ud800", m["problem file"], 1)]
    return trace


def test_markup_in_each_field_is_shown_as_text(report_of, open_report):
    # Without the policy, so that this tests the page itself and not its second line of defence.
    page = open_report(report_of(trace_full_of_markup()), bypass_csp=True)
    routes = [f"view={view}" for view in VIEWS]
    routes += ["compile=0", "compile=0&dump=odd", "compile=0&dump=guards", "graph=graph_0&dump=summary"]
    routes += ["view=compare&left=0:0:odd", "view=search&q=<img", "axis=order&from=0&to=10"]
    seen = ""
    for route in routes:
        for summary in visit(page, route).locator(":is(#view, #detail) summary").all():
            summary.click()
        expect(page.locator(":is(#view, #detail) details:not(:has(> div))")).to_have_count(0)
        if "axis" in route:
            x, y = point_at(page, 0.5)
            page.mouse.move(x, y - 12)
        seen += page.locator("body").inner_text()
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
        links = page.locator("a").evaluate_all("(links) => links.map((link) => link.getAttribute('href'))")
        assert all(link.startswith("#") or link == "https://example.com/a" for link in links)
    assert [field for field in FIELDS if markup(field) not in seen] == []
    assert page.evaluate("window.ran") is None


def test_markup_stays_text_without_javascript_and_in_a_notebook(report_of, open_report, tmp_path):
    trace = trace_full_of_markup()
    (tmp_path / "cell.htm").write_text(summary_html(trace), "utf-8")
    for path in (report_of(trace), tmp_path / "cell.htm"):
        page = open_report(path, java_script_enabled=False)
        expect(page.get_by_role("table")).to_contain_text(markup("function"))
        expect(page.locator("img")).to_have_count(0)


def test_the_policy_allows_nothing_but_the_pages_own_script_and_style(sample, open_report):
    policy = open_report(sample("hang")[1]).locator("meta[http-equiv=Content-Security-Policy]").get_attribute("content")
    assert policy.startswith("default-src 'none'; script-src 'sha256-")
    assert "unsafe" not in policy


SECRETS = {
    "TORCH_HUB_TOKEN": "tok-3f9a1c77",
    "TORCHINDUCTOR_REDIS_PASSWORD": 'it\'s "odd9\\here", twice-over',
    "TRITON_API_KEY": "k3y",
    "torch_lower_secret": "lower-9c1d55",
    "TORCHINDUCTOR_REDIS_URL": "redis://me:pa55-in-url@cache:6379",
    "TORCH_JOB_NOTE": "hf_" + "aB3" * 11,
}
HARMLESS = {"TORCH_COMPILE_CACHE_KEY_TAG": "tag-1234567", "TORCH_USE_AUTH": "1", "TORCH_MAX_TOKENS": "1234567"}
FRAGMENTS = (
    "3f9a1c77",
    "odd9",
    "twice-over",
    "'k3y'",
    "9c1d55",
    "pa55-in-url",
    "aB3aB3",
    "only-in-config",
    "on-a-line",
)


def trace_with_secrets():
    rank = training_rank()
    compile = rank.compiles[0]
    script = "".join(f"os.environ[{name!r}] = {value!r}\n" for name, value in (SECRETS | HARMLESS).items())
    config = json.dumps({f"option{n}": value for n, value in enumerate(SECRETS.values())} | {"pad": "x" * 900})
    metrics = json.dumps({"inductor_config": config, "env": {"WANDB_API_KEY": "only-in-config"}})
    compile.dumps |= {"runnable": dump("runnable", script), "metrics": dump("metrics", metrics, "json")}
    compile.metrics = {"cache_url": SECRETS["TORCHINDUCTOR_REDIS_URL"]}
    compile.status = "failed"
    compile.events = [CompileEvent("failure", "refused tok-3f9a1c77", "ran: AWS_SECRET_ACCESS_KEY=on-a-line g++")]
    return trace_of(rank)


@pytest.mark.parametrize("dumps", [True, False])
def test_secrets_are_masked_wherever_they_occur(report_of, dumps):
    text = everything_in(report_of(trace_with_secrets(), dumps=dumps)) + summary_html(trace_with_secrets())
    assert [fragment for fragment in FRAGMENTS if fragment in text] == []


def test_masking_keeps_the_rest_and_can_be_turned_off(report_of, open_report):
    script = shown_code(open_report(report_of(trace_with_secrets()), "compile=0&dump=runnable"))
    assert "os.environ['TORCH_HUB_TOKEN'] = '<masked>'" in script
    assert "redis://me:<masked>@cache:6379" in script
    assert all(f"os.environ[{name!r}] = {value!r}" in script for name, value in HARMLESS.items())
    text = everything_in(report_of(trace_with_secrets(), mask_secrets=False))
    assert all(fragment in text for fragment in FRAGMENTS)


@pytest.mark.parametrize(
    ("name", "code"), [("one_process", ["isnan", "a(x).relu()"]), ("recompiles", ["tag.startswith", "lin(x)"])]
)
def test_no_dumps_holds_no_model_code(sample, report_of, open_report, name, code):
    trace, full = sample(name)
    report = report_of(trace, dumps=False, pictures=True)
    for text in (*code, "torch.ops.aten", "cpp_fused"):
        assert text in everything_in(full)
        assert text not in everything_in(report)
    page = open_report(report, "graph=graph_0&dump=output_code")
    expect(page.locator("#detail .notice")).to_contain_text("--no-dumps")
    for view in VIEWS:
        expect(visit(page, f"view={view}").locator("#view .card").first).to_be_visible()
    assert graphtrace.diagnose(trace).findings[0].functions[0] in page.locator(".verdict").inner_text()
