import shutil

import pytest

import graphtrace
from graphtrace.cli import main
from graphtrace.replay.results import Row, place, results_json
from graphtrace.report.notebook import summary_html
from tests.report.models import run_data
from tests.report.pages import expect_seen, rows
from tests.support import SAMPLES, graphtrace_cli


@pytest.fixture
def render(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*args):
        with pytest.raises(SystemExit) as exit:
            main(["render", "--no-pictures", *map(str, args)])
        return exit.value.code, capsys.readouterr().err

    return run


def test_the_command_writes_one_file_that_is_the_same_each_time(tmp_path):
    for name in ("a.html", "b.html"):
        result = graphtrace_cli("render", SAMPLES / "hang", "-o", tmp_path / name, "--no-pictures")
        assert (result.returncode, result.stdout) == (0, "")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.html", "b.html"]
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()


@pytest.mark.parametrize(
    ("options", "executions"),
    [("--ranks=0,2", {0: 19, 2: 19}), ("--ranks=1-9 --steps=2:4", {1: 6, 2: 6}), ("--ranks=1 --steps=-1:", {1: 3})],
)
def test_ranks_and_steps_choose_a_part(render, tmp_path, options, executions):
    assert render(SAMPLES / "hang", *options.split())[0] == 0
    assert {rank["number"]: rank["executions"] for rank in run_data(tmp_path / "report.html")["ranks"]} == executions


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--ranks=7", "choose from ranks 0-2"),
        ("--ranks=2-1", "such as 0,4-7"),
        ("--steps=9:12", "choose from 0:6"),
        ("--steps=0:0", "choose from 0:6"),
        ("--steps=a", "such as 100:200"),
        ("--bench=none.json", "cannot read none.json"),
    ],
)
def test_a_bad_option_gives_one_line_and_no_file(render, tmp_path, option, message):
    code, errors = render(SAMPLES / "hang", option)
    assert (code, errors.count("\n")) == (2, 1)
    assert message in errors
    assert not list(tmp_path.iterdir())


def test_no_input_is_overwritten(render, tmp_path):
    log = shutil.copy(next((SAMPLES / "one_process").glob("*.log")), tmp_path)
    (tmp_path / "results.json").write_text(results_json([]))
    for output in (log, "results.json"):
        code, errors = render(log, "--bench", "results.json", "-o", output)
        assert code == 2
        assert "is one of the inputs" in errors


def test_bench_results_are_in_the_graph_table(sample, render, tmp_path, open_report):
    graph = sample("one_process")[0].ranks[0].graphs[1]
    row = Row("f", 1, {"eager": 0.03, "inductor": 0.01}, True, speedup={"inductor": 3.0}, covers=[place(graph)])
    (tmp_path / "results.json").write_text(results_json([row]))
    assert render(SAMPLES / "one_process", "--bench", "results.json")[0] == 0
    table = rows(open_report(tmp_path / "report.html", "view=graphs"))
    assert [cells[-1] for cells in table[:3]] == ["", "10 µs, 3.00× eager's speed", ""]

    assert not any("--bench" in note for note in run_data(tmp_path / "report.html")["notes"])


@pytest.mark.parametrize("options", [(), ("--no-dumps",)])
def test_each_bench_file_that_matches_nothing_is_a_warning(sample, render, tmp_path, open_report, options):
    for name, covered in (("own", place(sample("hang")[0].ranks[0].graphs[0])), ("other", "f/forward//0")):
        (tmp_path / f"{name}.json").write_text(results_json([Row("f", 1, {"inductor": 0.01}, covers=[covered])]))
    code, errors = render(SAMPLES / "hang", "--bench", "own.json", "--bench", "other.json", *options)
    assert code == 0 and "warning: No result in other.json" in errors and "own.json" not in errors
    expect_seen(open_report(tmp_path / "report.html", "view=graphs").locator("#view .notice"), "other.json")


def test_the_notebook_summary_has_the_verdict_and_the_graphs(sample):
    trace = sample("hang")[0]
    html = summary_html(trace)
    assert "<b>hang.py</b> · 3 ranks · 6 steps" in html
    assert graphtrace.diagnose(trace).findings[0].message in html
    assert "<td>sync_loss</td>" in html
    assert "<script" not in html
