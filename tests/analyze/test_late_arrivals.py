"""Stragglers from recorded collectives: on the simulator, and on a real DDP job."""

import random
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphtrace
from graphtrace.analyze.steps.intervals import Intervals
from tests.analyze.late_programs import CAUSES, CHORES, data_parallel, found, pipeline, sweep_case
from tests.analyze.simulated import simulate
from tests.analyze.simulated_actions import Call, Collect, Compiling, Fetch, Optimize, Run, Wait, Work
from tests.analyze.simulated_records import MS, PROBES, lose_events
from tests.support import JOB_TIMEOUT_S, ROOT, job_environment

# For each variant of late_ranks_job.py: the late ranks, the first late step, and the words for the cause.
REAL = {
    "loader": ([1], 6, "in the data loader, at Tokens.__getitem__ (late_ranks_job.py:"),
    "majority": ([0, 2], 6, "ms late, in the data loader"),
    "always": ([0], 1, "In every step, rank 0"),
    "line": ([2], 6, "outside any graph, at log_metrics (late_ranks_job.py:"),
    "gc": ([0, 1, 2], 4, "in pauses of the garbage collector"),
}


def slow(cause, numbers, steps=range(4, 12), ms=200):
    return {(number, step, cause): ms for number in numbers for step in steps}


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    home = tmp_path_factory.mktemp("late")
    command = [sys.executable, ROOT / "tests" / "analyze" / "late_ranks_job.py", *REAL, "checkpoint"]
    subprocess.run(command, cwd=home, env=job_environment("trace", PYTHONPATH=ROOT), check=True, timeout=JOB_TIMEOUT_S)
    return home


def test_a_real_job_with_each_fault(real):
    """One test, so that parallel workers do not each record the job."""
    for variant, (numbers, step, words) in REAL.items():
        (finding,) = found(graphtrace.load_trace(real / variant))
        assert (finding.ranks, words in finding.message) == (numbers, True), finding.message
        assert abs(finding.step - step) <= 1 and 200 <= float(re.search(r"about (\d+) ms", finding.message)[1]) <= 450
        assert variant == "gc" or "in all_reduce, from backward (late_ranks_job.py:" in finding.message
    diagnosis = graphtrace.diagnose(graphtrace.load_trace(real / "checkpoint"))
    assert [finding for finding in diagnosis.findings if finding.severity != "info"] == []
    assert "stragglers among ranks 0-2" in diagnosis.checked


def test_the_sentence():
    (finding,) = found(simulate(data_parallel(slow("loader", [1])), 3, jitter=0))
    assert finding.message == (
        "From step 4, rank 1 is about 200 ms late, in the data loader, at Tokens.__getitem__ (data.py:42), which costs "
        "85% of such a step and 1.6 s in all; ranks 0, 2 only wait, in all_reduce, from backward (train.py:61)."
    )
    assert (finding.ranks, finding.step, finding.index, finding.severity) == ([1], 4, 8, "warning")


@pytest.mark.parametrize("sync", ["ddp", "fsdp", "compiled"])
@pytest.mark.parametrize("cause", CAUSES)
@pytest.mark.parametrize(("size", "numbers", "skew_ms"), [(2, [0], 0), (4, [0, 1, 3], 60_000)])
def test_each_cause_is_named_also_in_every_step(size, numbers, cause, sync, skew_ms):
    (finding,) = found(simulate(data_parallel(slow(cause, numbers, range(12)), sync=sync), size, skew_ms=skew_ms))
    assert finding.ranks == numbers and finding.step == 1 and CAUSES[cause] in finding.message


def test_a_short_run_with_a_clear_delay_in_every_step():
    def program(rank):
        for step in range(5):
            yield from (Fetch(1 + 200 * rank), Run("model"), *[Call()] * (1 + (step == 1)), Optimize())

    assert [finding.ranks for finding in found(simulate(program, 2))] == [[1]]


def test_a_rank_that_is_slow_inside_the_graph_that_holds_the_collective():
    def program(rank):
        for _ in range(10):
            yield from (Fetch(), Run("average", 200 if rank == 1 else 5, holds=(Call(),)), Optimize())

    (finding,) = found(simulate(program, 2))
    assert finding.ranks == [1] and "late, inside average" in finding.message


def test_pauses_of_the_collector_on_one_rank_after_another():
    delays = {(step // 7 % 4, step, "gc"): 200 for step in range(3, 60, 7)}
    (finding,) = found(simulate(data_parallel(delays, 60), 4))
    assert finding.message.startswith("In 9 of steps 3-59, one or another of ranks 0-3 is about 200 ms late, in pauses")


def test_a_rank_that_waited_on_another_group_is_a_victim():
    def program(rank):
        for _ in range(10):
            yield from (Fetch(200 if rank == 3 else 1), Run("block"), Call(group=f"tp{rank // 2}", line=30))
            yield from (Run("head"), Call(group=f"dp{rank % 2}"), Optimize())

    groups = {"tp0": (0, 1), "tp1": (2, 3), "dp0": (0, 2), "dp1": (1, 3)}
    (finding,) = found(simulate(program, 4, groups=groups, skew_ms=5000))
    assert finding.ranks == [3] and "about 200 ms" in finding.message and "ranks 0-2 only wait" in finding.message
    assert "rank 2: in all_reduce (train.py:30)" in finding.details


def test_a_rank_that_waited_for_a_send_is_a_victim():
    def program(rank):
        for _ in range(10):
            yield from {2: [Work(200), Call("send", peer=1)], 1: [Call("recv", peer=2)], 0: []}[rank]
            yield from (Run("model"), Call(), Optimize())

    assert [finding.ranks for finding in found(simulate(program, 3))] == [[2]]


@pytest.mark.parametrize("replicas", [1, 2])
def test_stages_are_held_against_their_own_past(replicas):
    program, groups = pipeline({}, [10, 150, 40], replicas)
    diagnosis = graphtrace.diagnose(simulate(program, 3 * replicas, groups=groups))
    assert [finding for finding in diagnosis.findings if finding.severity != "info"] == []
    assert any("equally slow in every step" in line for line in diagnosis.not_checked)
    program, groups = pipeline(slow("line", [2], ms=400), [10, 150, 40], replicas)
    (finding,) = found(simulate(program, 3 * replicas, groups=groups))
    assert (finding.ranks, finding.step) == ([2], 4) and CAUSES["line"] in finding.message


@pytest.mark.parametrize("every", [2, 3, 5])
@pytest.mark.parametrize("chore", CHORES)
def test_a_regular_chore_is_no_straggler(chore, every):
    diagnosis = graphtrace.diagnose(simulate(data_parallel({}, 40, chore=chore, every=every), 3))
    assert "straggler" not in [finding.kind for finding in diagnosis.findings]
    assert "stragglers among ranks 0-2" in diagnosis.checked


def test_a_slow_line_now_and_then_is_no_chore_on_another_rank():
    (finding,) = found(simulate(data_parallel(slow("line", [2], range(3, 30, 3)), 30), 3))
    assert finding.ranks == [2] and finding.message.startswith("In 9 of steps 3-27")


def test_a_late_launch_that_nobody_waits_for_delays_nothing():
    def program(rank):
        for _ in range(12):
            launch, work = Call(wait=False), Run("model", 200)
            yield from (Fetch(), *((work, launch) if rank else (launch, work)), Wait(), Optimize())

    assert found(simulate(program, 2)) == []


def test_the_same_work_a_little_slower_counts_only_on_a_host_of_its_own():
    program = data_parallel(slow("backward", [1], ms=150), compute_ms=100)
    assert [finding.ranks for finding in found(simulate(program, 2, skew_ms=100))] == [[1]]
    diagnosis = graphtrace.diagnose(simulate(program, 2))
    assert diagnosis.findings == [] and any(
        "longer on rank 1: ranks that share" in line for line in diagnosis.not_checked
    )


def test_an_end_that_was_seen_late_hides_no_wait():
    """DDP waits in C++, so the recorder sees the end only at the next fetch or collective."""
    trace = simulate(data_parallel(slow("loader", [1])), 2, jitter=0)
    timeline = trace.ranks[0].timeline
    timeline.duration_ns[timeline.rows_of("optimizer") - 1] += 10 * MS
    (finding,) = found(trace)
    assert finding.message.startswith("From step 4, rank 1 is about 200 ms late")


def test_clocks_that_drift_or_differ_under_one_host_name():
    for delays, numbers in (({}, []), (slow("loader", [0], range(500, 600)), [[0]])):
        trace = simulate(data_parallel(delays, 600), 2)
        timeline = trace.ranks[1].timeline
        timeline.start_ns += 90 * MS + (timeline.start_ns - timeline.start_ns[0]) // 300
        assert [finding.ranks for finding in found(trace)] == numbers


def test_waits_that_a_gap_hides_are_not_taken_for_work():
    trace = simulate(data_parallel(slow("loader", [1], range(4, 30)), 30), 3)
    assert [finding.ranks for finding in found(lose_events(trace, 0, 50, 80))] == [[1]]


@pytest.mark.parametrize(
    ("steps", "record", "why"),
    [(12, {"backend": "nccl"}, "launched"), (12, {"missing": [2]}, "every member"), (3, {}, "three steps")],
)
def test_what_the_facts_do_not_allow_is_not_called_checked(steps, record, why):
    diagnosis = graphtrace.diagnose(simulate(data_parallel(slow("loader", [1]), steps), 3, **record))
    assert "straggler" not in [finding.kind for finding in diagnosis.findings]
    assert not any("stragglers" in line for line in diagnosis.checked)
    assert any(line.startswith("stragglers among") and why in line for line in diagnosis.not_checked)


def test_without_the_probe_the_graphs_times_are_used():
    (finding,) = found(simulate(data_parallel(slow("backward", [1])), 3, probes=PROBES - {"collectives"}))
    assert finding.ranks == [1] and "inside model backward" in finding.message


def test_the_wait_for_a_compile_is_told_once_and_charged_to_no_one_who_waited():
    def program(rank):
        for step in range(12):
            yield Fetch()
            if step == 0:
                yield Compiling("model", *((9000, "miss") if rank else (1000, "hit")))
            elif rank == 1 and step > 7:
                yield Compiling("model", 2000)
            yield from (Collect(20), Run("model"), Call(called="backward"), Optimize())

    trace = simulate(program, 2, jitter=0, skew_ms=1000)
    (finding,) = found(trace, "compile-wait")
    assert finding.message == (
        "At step 0, rank 1 compiled model (train.py:15) and missed the cache, while rank 0 hit the cache; "
        "rank 0 waited 8 s for that, in all_reduce, from backward (train.py:61)."
    )
    assert (finding.ranks, finding.severity, finding.details[-1]) == ([1], "info", "16 s in 5 such waits")
    assert found(trace) == [] and not any(0 in each.ranks for each in found(trace, "slow-step"))


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_a_sweep_names_the_planted_ranks_and_cause_and_no_others(first):
    for seed in range(first, first + 50):
        trace, planted, cause = sweep_case(random.Random(seed))
        findings = found(trace)
        assert sorted(number for finding in findings for number in finding.ranks) == planted, seed
        assert all(CAUSES[cause] in finding.message for finding in findings), seed


def test_a_sweep_with_gaps_blames_no_healthy_rank():
    for seed in range(60):
        chance = random.Random(seed)
        trace, planted, _ = sweep_case(chance)
        for number in chance.sample(list(trace.ranks), 2):
            first, end = sorted(chance.sample(range(len(trace.ranks[number].timeline) + 1), 2))
            lose_events(trace, number, first, end, renumbered=chance.random() < 0.8)
        assert {number for finding in found(trace) for number in finding.ranks} <= set(planted), seed


@given(*[st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=6)] * 2)
def test_intervals_are_sets(ours, theirs):
    a, b = (Intervals(*np.reshape(pairs, (-1, 2)).T) for pairs in (ours, theirs))
    in_a, in_b = ({time for pair in pairs for time in range(*pair)} for pairs in (ours, theirs))
    times = np.arange(32)
    for intervals, held in ((a, in_a), (a | b, in_a | in_b), (a - b, in_a - in_b)):
        assert set(times[intervals.holds(times)]) == held and intervals.total_ns == len(held)
        assert intervals.within(times, times + 5).tolist() == [len(held & {*range(t, t + 5)}) for t in times]
