"""Real gloo ranks that hang or die. Each job is read as if it had been killed, and after it has timed out."""

import pytest

import graphtrace
from tests.analyze.made_up import brief
from tests.support import JOBS

ENDINGS = ("killed", "ended")


@pytest.fixture(scope="module")
def diagnosed(recorded):
    return lambda name, ending="ended": graphtrace.diagnose(
        graphtrace.load_trace(recorded("forked_faults") / name / ending)
    )


@pytest.fixture(scope="module")
def cause(diagnosed):
    """The first finding, which must be the one error that is no effect."""

    def first(name, ending="ended"):
        findings = diagnosed(name, ending).findings
        assert [finding for finding in findings if finding.severity == "error" and not finding.cause] == findings[:1]
        return findings[0]

    return first


def line_of(fault):
    lines = (JOBS / "eager_faults.py").read_text().splitlines()
    return f"eager_faults.py:{next(n for n, line in enumerate(lines, 1) if fault in line.partition('  # ')[2].split())}"


@pytest.mark.parametrize("wrap", ["ddp", "fsdp"])
def test_a_healthy_job(diagnosed, wrap):
    found = diagnosed(f"{wrap}-none")
    assert [finding for finding in found.findings if finding.severity == "error"] == []
    assert not any(line.startswith(("eager", "hangs")) for line in found.not_checked)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("job", ["ddp-loader", "fsdp-loader", "ddp-loader-aot_eager"])
def test_a_rank_that_is_stuck_in_its_loader(cause, job, ending):
    hang = cause(job, ending)
    assert brief(hang) == ("hang", "error", [1], 7)
    assert f"Rows.__getitem__ ({line_of('loader')}) for " in hang.message
    assert f"ranks 0, 2 wait for it in {'all_gather' if 'fsdp' in job else 'all_reduce, from backward'}" in hang.message


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("wrap", ["ddp", "fsdp"])
@pytest.mark.parametrize(("fault", "odd", "step"), [("save", 0, 6), ("skip", 1, 7), ("uneven", 1, 9)])
def test_a_barrier_that_not_all_ranks_enter(cause, wrap, fault, odd, step, ending):
    hang = cause(f"{wrap}-{fault}", ending)
    assert brief(hang) == ("hang", "error", [odd], step) and f"barrier ({line_of(fault)})" in hang.message


@pytest.mark.parametrize(
    ("wrap", "ending", "kind"), [("ddp", "ended", "collective-mismatch"), *(("fsdp", each, "hang") for each in ENDINGS)]
)
def test_a_metric_that_one_rank_reduces(cause, wrap, ending, kind):
    """Under DDP it meets another all_reduce, and gloo aborts."""
    finding = cause(f"{wrap}-metric", ending)
    assert brief(finding) == (kind, "error", [0], 6) and line_of("metric") in finding.message


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_rank_that_is_frozen_with_the_gil(cause, ending):
    hang = cause("ddp-frozen-aot_eager", ending)
    assert brief(hang) == ("hang", "error", [1], 7) and "frozen" in hang.message


def test_a_rank_that_is_killed_alone(cause):
    assert brief(cause("ddp-dies-aot_eager")) == ("died", "error", [1], 7)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(
    ("job", "step", "phrases"),
    [
        ("hit_and_miss", 0, ["compile of averaged", "in the partitioner", "rank 1 missed", "rank 0 hit"]),
        ("lone_recompile", 4, ["recompile of pool", "a compiler collective", "waits in share", "expected 3, actual 5"]),
        ("backward_gathers", 0, ["on rank 0, project backward was compiled without that all_gather"]),
    ],
)
def test_a_hang_that_a_compile_causes(cause, job, step, phrases, ending):
    hang = cause(job, ending)
    assert brief(hang) == ("hang", "error", [1], step)
    assert [phrase for phrase in phrases if phrase not in hang.message] == []
    assert "expected" not in hang.without_code().message


def test_a_death_in_a_compile_outside_dynamo(diagnosed):
    (death,) = diagnosed("late_segfault").findings
    assert (death.kind, death.severity, death.functions) == ("died-in-compile", "error", ["scale"])
    assert "outside any Dynamo compile, in the scheduler" in death.message
