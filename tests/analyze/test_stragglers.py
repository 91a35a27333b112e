import random

import pytest

import graphtrace
from graphtrace.model import Compile, CompileId, Span
from tests.analyze.made_up import MS, brief, compiled, findings, loop, made_up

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


@pytest.mark.parametrize(
    "script",
    [
        pytest.param(loop("f g", 9, s4="f g +9000 save"), id="other graphs than usual"),
        pytest.param(loop(". f", 9, s4=". +9000"), id="no graphs"),
        pytest.param(loop("f g", 9, s8="f +9000 g") + "KILLED:0", id="the last of a job that was killed"),
    ],
)
def test_a_step_that_explains_itself_is_not_slow(script):
    assert "slow-step" not in [finding.kind for finding in findings(script)]


@pytest.mark.parametrize("stall", [{"s4": "f +9000 g#8"}, {"s4": "f g#8", "s5": "f +9000 g"}])
def test_the_wait_for_a_compile_can_reach_into_the_next_step(stall):
    trace = made_up(loop("f g", 9, s4="f g#8"), loop("f g", 9, **stall))
    assert graphtrace.diagnose(compiled(trace)).findings == []


@pytest.mark.parametrize(("slow", "functions"), [("f+9000 sync@0", ["f"]), ("f +9000 sync@0", ["f", "sync"])])
def test_only_time_inside_a_collective_is_waiting(slow, functions):
    (finding,) = findings(loop("f sync@0", 9), loop("f sync@0", 9, s4=slow))
    assert (finding.ranks, finding.functions) == ([1], functions)


def test_on_a_gpu_times_are_those_of_the_launch():
    diagnosis = graphtrace.diagnose(made_up(loop("f g", 12), loop("f+80 g", 12), device="cuda"))
    assert diagnosis.findings == [] and any("time on the GPU" in line for line in diagnosis.not_checked)


def test_the_place_is_where_it_is_slower_than_the_others_not_where_it_is_slowest():
    step = "f+500 g sync@0"
    (finding,) = findings(loop(step, 12), loop(step, 4) + loop("f+500 g+200 sync@0", 8))
    assert "inside g" in finding.message


def test_a_collective_of_some_ranks_does_not_bring_all_together():
    trace = made_up(*(loop(f"f sync@{1 + rank // 2}", 12) for rank in range(4)))
    assert any("equally late" in line for line in graphtrace.diagnose(trace).not_checked)
    trace = made_up(*[loop("f unwaited@0", 12)] * 2)
    assert any("equally late" in line for line in graphtrace.diagnose(trace).not_checked)


def test_too_few_steps_are_not_called_checked():
    diagnosis = graphtrace.diagnose(made_up(*[loop("f g", 3) + "f KILLED:0"] * 2))
    assert "stragglers among ranks 0, 1" in diagnosis.checked
    diagnosis = graphtrace.diagnose(made_up(*["init " + loop("f g", 2) + "f KILLED:0"] * 2))
    assert any(line.startswith("stragglers: ") for line in diagnosis.not_checked)


def test_where_all_wait_in_one_gap_it_is_the_gap_that_grew():
    (finding,) = findings(loop("f g |", 12), loop("f g |", 4) + loop("+200 f g+40 |", 8))
    assert (finding.ranks, finding.index, finding.functions) == ([1], 8, ["f", "g"])


def test_a_graph_of_its_own_does_not_take_the_blame_for_time_inside_the_next():
    finding = findings(loop("f g sync@0", 12), loop("f own+150 g+200 sync@0", 12))[0]
    assert "inside g" in finding.message and finding.functions == ["g", "sync"]


def test_three_late_steps_count_wherever_they_fall():
    for first in range(2, 17):
        (finding,) = findings(*job("sync@0", 2, [1], "+200 model> model<", range(first, first + 3), steps=20))
        assert finding.step == first
