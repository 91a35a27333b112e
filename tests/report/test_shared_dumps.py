"""What leaves a report by Copy and Save, what it says of masked text, and what --no-dumps keeps of a compile."""

import pytest
from playwright.sync_api import expect

from graphtrace.model import CompileEvent, Frame, Specialization
from tests.report.models import dump, everything_in, trace_of, training_rank
from tests.report.pages import click, expect_seen, press, rows, visit

SCRIPT = "os.environ['TORCH_HUB_TOKEN'] = 'tok-3f9a1c77'\n"


@pytest.fixture
def trace():
    rank = training_rank()
    rank.compiles[0].dumps["runnable"] = dump("runnable", SCRIPT)
    return trace_of(rank)


def saved(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save").click()
    return download.value.suggested_filename, download.value.path().read_text()


def copied(page):
    page.get_by_role("button", name="Copy").click()
    expect_seen(page.get_by_role("button", name="Copied"))
    return page.evaluate("navigator.clipboard.readText()")


CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}


def test_a_masked_dump_says_so_wherever_it_goes(trace, report_of, open_report):
    page = open_report(report_of(trace), "compile=0&dump=runnable", **CLIPBOARD)
    expect_seen(page.locator("#detail .notice"), "--keep-secrets")
    name, text = saved(page)
    note, line = text.splitlines()
    assert name == "rank0-encode-0_0-runnable-masked.py"
    assert note.startswith("# ") and "--keep-secrets" in note
    assert line == "os.environ['TORCH_HUB_TOKEN'] = '<masked>'"
    assert copied(page) == text
    click(page.locator("#detail").get_by_role("link", name="Compare"))
    expect_seen(page.locator("#view .notice"), "--keep-secrets")
    expect(visit(page, "compile=0&dump=output_code").locator(".notice")).to_have_count(0)


def test_with_secrets_kept_a_dump_is_as_logged(trace, report_of, open_report):
    text = f"{SCRIPT}print('<masked>')\n"
    trace.ranks[0].compiles[0].dumps["runnable"] = dump("runnable", text)
    page = open_report(report_of(trace, mask_secrets=False), "compile=0&dump=runnable", **CLIPBOARD)
    expect(page.locator(".notice")).to_have_count(0)
    assert saved(page) == ("rank0-encode-0_0-runnable.py", text)
    assert copied(page) == text


def test_no_dumps_keeps_no_guard_constant_or_code_of_any_event(trace, report_of, open_report):
    frame = Frame("/home/me/train.py", 3, "encode", "y = `private_line`, private_rest: 1")
    compile = trace.ranks[0].compiles[0]
    headline = "Data-dependent branching"
    reasons = {
        "recompile": "tag == 'private_constant'",
        "recompile-limit": "private_size == 4",
        "graph-break": "call_function ConstantVariable(str: 'private_argument')",
        "failure": "ValueError: private_message",
        "restart": "private_restart()",
        "guard-added": "Eq(private_symbol, 4)",
    }
    compile.events = [CompileEvent(kind, reason, "private_detail", frame, (frame,)) for kind, reason in reasons.items()]
    compile.events.append(CompileEvent("graph-break", headline, f"{headline}\n  Explanation: private", frame))
    compile.specializations = [Specialization("s0", "private_value", ("private_source",), "private_why", frame)]
    compile.stack, compile.metrics = (frame,), {"fail_reason": "private_metric"}
    assert "private_constant" in everything_in(report_of(trace))
    report = report_of(trace, dumps=False)
    assert "private" not in everything_in(report)
    page = open_report(report, "view=breaks")
    assert {row[1] for row in rows(page)} == {"not in this report", "ValueError", headline}
    press(page, "/", *"private")
    expect_seen(page.get_by_role("status"), "--no-dumps")
