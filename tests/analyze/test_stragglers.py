import random

import pytest

import graphtrace
from graphtrace.model import Compile, CompileId, Span
from tests.analyze.made_up import MS, brief, findings, loop, made_up

SYNCS = ["sync@0", "|"]


def job(sync, size, culprits, slow, late=range(4, 12), steps=12):
    step = f"model> model< {sync} opt_step"
    odd = {f"s{number}": f"{slow} {sync} opt_step" for number in late}
    return [loop(step, steps, **odd if rank in culprits else {}) for rank in range(size)]


@pytest.mark.parametrize("sync", SYNCS)
@pytest.mark.parametrize(("size", "culprits"), [(2, [0]), (2, [1]), (3, [0]), (4, [2, 3]), (40, [17])])
@pytest.mark.parametrize(
    ("slow", "words"),
    [
        ("+200 model> model<", "between opt_step"),
        ("model> +200 model<", "between model ("),
        ("model> model<+200", "inside model backward"),
    ],
)
def test_the_late_rank_is_blamed_not_those_that_wait(sync, size, culprits, slow, words):
    (finding,) = findings(*job(sync, size, culprits, slow))
    assert brief(finding) == ("straggler", "warning", culprits, 4)
    assert "about 200 ms late" in finding.message and words in finding.message


def test_the_others_can_wait_in_the_very_gap_where_it_is_late():
    (finding,) = findings(loop("f g |", 12), loop("f g |", 4) + loop("+200 f g |", 8))
    assert (*brief(finding), finding.index) == ("straggler", "warning", [1], 4, 8)


def test_on_a_gpu_the_wait_shows_between_graphs():
    step = "f sync@0 | g"
    (finding,) = findings(loop(step, 12), loop(step, 4) + loop(f"+200 {step}", 8), device="cuda")
    assert brief(finding) == ("straggler", "warning", [1], 4)


@pytest.mark.parametrize(
    ("sync", "size", "slow"),
    [("sync@0", 2, "+80 model> model<"), ("|", 2, "model>+80 model<"), ("|", 3, "+80 model> model<")],
)
def test_a_rank_that_is_late_from_the_start(sync, size, slow):
    (finding,) = findings(*job(sync, size, [1], slow, range(12)))
    assert finding.ranks == [1] and finding.step <= 1


def test_two_ranks_that_could_each_be_waiting_are_not_blamed():
    diagnosis = graphtrace.diagnose(made_up(*job("|", 2, [1], "+80 model> model<", range(12))))
    assert diagnosis.findings == []
    assert any("equally late" in line for line in diagnosis.not_checked)


@pytest.mark.parametrize("sync", SYNCS)
def test_a_rank_that_is_late_now_and_then(sync):
    (finding,) = findings(*job(sync, 3, [2], "+100 model> model<", range(5, 60, 3), steps=60))
    assert brief(finding) == ("straggler", "warning", [2], 5)
    assert "19 of steps 5-59" in finding.message


@pytest.mark.parametrize("sync", SYNCS)
def test_noise_is_no_straggler(sync):
    for seed in range(20):
        chance = random.Random(seed)
        steps = chance.choice([12, 40, 300])

        def pause(chance=chance):
            return f"+{chance.expovariate(1 / 4) + 300 * (chance.random() < 0.01):.3f}"

        scripts = [" ".join(f"{pause()} f {pause()} g {sync}" for _ in range(steps)) for _ in range(3)]
        assert findings(*scripts) == [], seed


@pytest.mark.parametrize("sync", SYNCS)
def test_a_slowdown_of_all_ranks_is_no_straggler(sync):
    assert findings(*job(sync, 3, [0, 1, 2], "+200 model> model<")) == []


def test_compile_time_is_no_straggler():
    trace = made_up(*job("sync@0", 2, [1], "+200 model> model<", range(4, 9)))
    rank = trace.ranks[1]
    for step in range(4, 9):
        spans = [Span("compile", rank.executions[4 * step].start_ns - 199 * MS, 198 * MS)]
        rank.compiles.append(Compile(CompileId(0, step), "model", spans=spans))
    assert graphtrace.diagnose(trace).findings == []


def test_clocks_that_drift_apart_are_no_straggler():
    trace = made_up(*[loop("+1000 f g |", 200)] * 2)
    starts = trace.ranks[1].executions.start_ns
    starts += (starts - starts[0]) // 300
    assert graphtrace.diagnose(trace).findings == []


def test_one_long_stall_is_a_slow_step_not_a_straggler():
    (finding,) = findings(*job("sync@0", 3, [2], "model> +60000 model<", [7]))
    assert (*brief(finding), finding.index) == ("slow-step", "info", [2], 7, 29)
    assert "took 1 min 0 s" in finding.message and "by rank 2 outside any graph" in finding.message


def test_time_lost_in_a_graph_that_only_the_straggler_runs():
    finding = findings(loop("m> m< sync@0 summary+100", 12), loop("m> m< sync@0", 12))[0]
    assert (finding.kind, finding.ranks) == ("straggler", [0])
    assert "late, inside summary" in finding.message


def test_a_replica_that_is_late_before_its_backward_pass_is_no_pipeline_stage():
    (finding,) = findings(loop("m> m< sync@0", 12), loop("m> +200 m< sync@0", 12))
    assert (finding.kind, finding.ranks) == ("straggler", [1])
