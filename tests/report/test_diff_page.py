"""The page of `diff` says which two runs it compares."""

import re
import shutil

import graphtrace
from graphtrace.report.diff_page import write_diff_page
from graphtrace.report.run_identity import short_names
from tests.report.pages import expect_seen
from tests.support import SAMPLES


def test_two_runs_of_one_script_go_by_their_paths_and_dates(tmp_path, open_report):
    folders = [shutil.copytree(SAMPLES / "one_process", tmp_path / day / "trace") for day in ("monday", "<i>friday")]
    before, after = map(graphtrace.load_trace, folders)
    write_diff_page(graphtrace.diff(before, after), before, after, tmp_path / "diff.html")
    page = open_report(tmp_path / "diff.html")
    expect_seen(page.locator("h1"), "after.py: monday/trace → <i>friday/trace")
    for run, folder in zip(page.locator(".runs > div").all(), folders, strict=True):
        expect_seen(run, str(folder))
        expect_seen(run, re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC"))


def test_runs_go_by_what_tells_them_apart(sample):
    one, again = sample("one_process")[0], graphtrace.load_trace(SAMPLES / "one_process")
    assert short_names(one, sample("hang")[0]) == ("after.py", "hang.py")
    assert short_names(one, again) == ("before", "after")
    again.run = 2
    assert short_names(one, again) == ("run 1", "run 2")
