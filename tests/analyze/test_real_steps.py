"""Steps of real jobs: Hugging Face's Trainer, and many ways to step an optimizer."""

import json
import subprocess
import sys

import pytest

import graphtrace
from graphtrace.analyze.analysis import Analysis
from tests.analyze.made_up import step_sizes
from tests.support import JOB_TIMEOUT_S, ROOT, graphtrace_cli, job_environment

TRAINING = [
    *("accumulation_and_evaluation", "two_together", "wrapped", "in_backward_hooks", "replaced", "closure"),
    *("skipped_by_the_scaler", "compiled", "compiled_until_the_limit", "no_graph"),
]
INFERENCE = ["inference_after_a_warm_up", "inference_read_ahead", "inference_with_nested_loaders"]


@pytest.fixture(scope="module")
def forks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("optimizers")
    command = [sys.executable, ROOT / "tests" / "analyze" / "scripts" / "optimizers.py"]
    subprocess.run(
        command, cwd=folder, env=job_environment("trace", PYTHONPATH=ROOT), check=True, timeout=JOB_TIMEOUT_S
    )
    return folder


def test_six_steps_however_they_are_made(forks, tmp_path):
    """One test, so that only one worker runs the jobs."""
    found = {}
    for name in TRAINING + INFERENCE:
        assert (forks / name / "status").read_text() == "0", (forks / name / "output").read_text()
        trace = graphtrace.load_trace(forks / name / "trace")
        found[name] = str(Analysis(trace).step_count)
        assert found[name] in trace._repr_html_()
        assert not graphtrace.diff(trace, trace).differs
        graphtrace.render(trace, tmp_path / "report.html", pictures=False)
    assert found == dict.fromkeys(TRAINING, "6 steps (optimizer)") | dict.fromkeys(INFERENCE, "6 steps (loader)")


def test_the_trainer_has_twelve_steps_of_four_passes(recorded):
    trace = graphtrace.load_trace(recorded("trainer"))
    steps = Analysis(trace).steps[0]
    assert step_sizes(trace) == (0, [8] * 12)
    assert steps.follows_pause.nonzero()[0].tolist() == [4, 8]
    assert steps.start_ns[0] == trace.ranks[0].timeline.start_ns[trace.ranks[0].timeline.rows_of("loader")[0]]
    findings = graphtrace.diagnose(trace).findings
    assert {(each.kind, each.step) for each in findings if each.severity != "info"} == {("recompile", 0)}


def test_every_output_names_the_source(recorded, tmp_path):
    folder = recorded("trainer")
    assert "· 12 steps (optimizer) ·" in graphtrace_cli("check", folder).stdout
    assert json.loads(graphtrace_cli("check", folder, "--json").stdout)["steps"] == {"count": 12, "source": "optimizer"}
    graphtrace.render(graphtrace.load_trace(folder), tmp_path / "report.html", pictures=False)
    assert "· 12 steps (optimizer) ·" in (tmp_path / "report.html").read_text()
