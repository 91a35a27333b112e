import json

import click
import pytest

import graphtrace
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.diagnosis import diagnose_analysis
from graphtrace.report.terminal_check import format_check
from tests.analyze.made_up import loop, made_up
from tests.support import SAMPLES, graphtrace_cli


def test_check_gives_the_verdict_first_and_fails_on_an_error():
    result = graphtrace_cli("check", SAMPLES / "hang")
    assert result.returncode == 1
    assert result.stdout.splitlines()[2].startswith("error [hang] At step 5, rank 1 entered gather_stats")
    assert "step 1: forward → backward of forward → gather_stats → sync_loss" in result.stdout
    assert "between graphs" in result.stdout and "Not checked" in result.stdout


@pytest.mark.parametrize(("options", "code"), [([], 0), (["--fail-on", "warning"], 1)])
def test_check_as_json(recorded, options, code):
    result = graphtrace_cli("check", recorded("skipped_graph"), "--json", *options)
    assert result.returncode == code
    printed = json.loads(result.stdout)
    assert list(printed) == ["findings", "checked", "not_checked", "steps", "usual_step", "start_up"]
    expected = {"kind": "divergence", "severity": "warning", "ranks": [1], "step": 3, "index": 6}
    assert printed["findings"][0].items() >= expected.items()


def test_trace_text_cannot_steer_the_terminal():
    trace = made_up(loop("f g", 5), loop("f g", 5, s2="g"))
    for rank in trace.ranks.values():
        rank.graphs[0].function = "f\x1b[2J\nerror"
    analysis = Analysis(trace)
    text = click.unstyle(format_check(analysis, diagnose_analysis(analysis)))
    assert "skipped f\\x1b[2J\\nerror" in text and "\x1b" not in text


def test_diff_fails_on_a_change_of_structure(recorded, tmp_path):
    result = graphtrace_cli("diff", recorded("before"), recorded("after"), "-o", tmp_path / "diff.html")
    assert result.returncode == 1
    for text in (result.stdout, (tmp_path / "diff.html").read_text()):
        assert "New graph break in forward at after.py:15" in text and "from 4 executions to 6" in text


def test_diff_passes_when_only_caches_and_times_differ(recorded):
    result = graphtrace_cli("diff", recorded("after"), recorded("after", "warm"), "--json")
    printed = json.loads(result.stdout)
    assert (result.returncode, printed["differs"]) == (0, False)
    assert [(change["kind"], change["structural"]) for change in printed["changes"]] == [("cache", False)]


def test_diff_takes_two_runs_of_one_folder(recorded, tmp_path):
    for job in ("before", "after"):
        for log in recorded(job).glob("*.log"):
            (tmp_path / log.name).write_bytes(log.read_bytes())
    assert graphtrace_cli("diff", tmp_path, tmp_path, "--before-run", 1).returncode == 1


def test_diff_does_not_write_over_an_input(recorded, tmp_path):
    original = next(recorded("before").glob("*.log")).read_bytes()
    (log := tmp_path / "run.log").write_bytes(original)
    result = graphtrace_cli("diff", recorded("after"), log, "-o", log)
    assert result.returncode == 2 and "one of the inputs" in result.stderr
    assert log.read_bytes() == original


@pytest.mark.parametrize(
    ("options", "kinds", "causes", "code"),
    [
        ("--only divergence", ["divergence"], [None], 1),
        ("--only hang,collective-mismatch", ["hang", "collective-mismatch"], [None, 0], 1),
        ("--ignore hang --ignore divergence", ["collective-mismatch"], [None], 1),
        ("--only hang --only recompile --ignore hang", [], [], 0),
    ],
)
def test_the_choice_of_kinds_gives_the_findings_and_the_exit_code(options, kinds, causes, code):
    result = graphtrace_cli("check", SAMPLES / "hang", "--json", *options.split())
    printed = [(finding["kind"], finding["cause"]) for finding in json.loads(result.stdout)["findings"]]
    assert (printed, result.returncode) == (list(zip(kinds, causes, strict=True)), code)


def test_findings_that_are_left_out_do_not_read_as_a_healthy_run():
    text = graphtrace_cli("check", SAMPLES / "hang", "--only", "recompile").stdout
    assert "Left out as asked: 3 findings (hang, " in text and "No findings" not in text


@pytest.mark.parametrize("option", ["--only", "--ignore"])
def test_an_unknown_kind_is_an_error(option):
    result = graphtrace_cli("check", SAMPLES / "hang", option, "hang,recompiles")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "'recompiles' is no kind of finding. Did you mean 'recompile'? The kinds are cache-" in result.stderr


def test_an_effect_does_not_repeat_the_fix_of_its_cause():
    (limit,) = (f for f in graphtrace.diagnose(graphtrace.load_trace(SAMPLES / "recompiles")).findings if f.cause)
    printed = graphtrace_cli("check", SAMPLES / "recompiles").stdout
    assert limit.fix.startswith(limit.cause.fix) and printed.count(limit.cause.fix) == 1
    assert "Fix: If the variants are few and wanted" in printed
