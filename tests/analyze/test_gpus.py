"""Verdicts on GPUs, case by case. The traces come from the model in simulated_device.py, but for the last tests."""

from dataclasses import replace

import pytest

import graphtrace
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.graphs.launches import runs_on_device
from tests.analyze.made_up import brief, loop, made_up
from tests.analyze.simulated import simulate
from tests.analyze.simulated_actions import FOREVER, Call, Capture, Fetch, Optimize, Replay, Run, Work
from tests.analyze.simulated_device import simulate_on_gpus
from tests.analyze.simulated_device_jobs import Habit, Training
from tests.analyze.simulated_jobs import Layout
from tests.analyze.simulated_logs import through_logs
from tests.analyze.simulated_records import PROBES

HABITS = {"all read": (Habit(),), "none reads": (), "rank 0 reads": (Habit((0,)),)}
each_habit = pytest.mark.parametrize("habits", HABITS.values(), ids=HABITS)
each_format = pytest.mark.parametrize("probes", [PROBES, ()], ids=["with probes", "graphs only"])


def steps(count, size=4):
    return Layout(1, size, 1, 1, count, False, False, False)


def diagnosed(job, **options):
    return graphtrace.diagnose(job.simulate(**options))


def unchecked(diagnosis, start):
    return next((line for line in diagnosis.not_checked if line.startswith(start)), "")


@each_format
@pytest.mark.parametrize("habit", [Habit((0,)), Habit((0,), every=5), Habit((3,), after="forward"), Habit(every=10)])
def test_a_rank_that_reads_the_loss_is_no_straggler(habit, probes):
    assert diagnosed(Training(steps(60), (habit,)), probes=probes).findings == []


@each_format
@each_habit
def test_a_slow_gpu_is_not_seen_and_stragglers_are_not_listed_as_checked(habits, probes):
    diagnosis = diagnosed(Training(habits=habits, fault="slow gpu", at=15), probes=probes)
    assert [finding for finding in diagnosis.findings if finding.ranks] == []
    assert not any("stragglers" in line for line in diagnosis.checked)
    assert "slow GPU does not show" in unchecked(diagnosis, "stragglers") and "profile" in unchecked(diagnosis, "strag")


@pytest.mark.parametrize(
    ("fault", "probes", "phrase"),
    [
        ("slow loader", PROBES, "in the data loader (train.py:50), which makes such a step 150 ms longer"),
        ("slow loader", (), "outside any graph"),
        ("slow line", PROBES, "outside any graph"),
    ],
)
def test_a_slow_host_that_holds_up_the_others(fault, probes, phrase):
    finding = diagnosed(Training(fault=fault, at=15), probes=probes).findings[0]
    assert brief(finding) == ("straggler", "warning", [2], 15) and phrase in finding.message


def test_a_loader_that_is_slower_than_the_gpu_is_a_straggler_though_no_one_reads():
    finding = diagnosed(Training(habits=(), fault="slow loader", at=15, delay_ms=600)).findings[0]
    assert brief(finding) == ("straggler", "warning", [2], 15)


@each_format
@pytest.mark.parametrize("kernels", [1, 200])
def test_a_slow_loader_that_is_hidden_behind_the_gpu_is_no_finding(kernels, probes):
    healthy, slow = (Training(steps(60), (), kernels, fault=fault, at=15) for fault in (None, "slow loader"))
    assert slow.simulate().duration_ns == pytest.approx(healthy.simulate().duration_ns, rel=0.01)
    diagnosis = diagnosed(slow, probes=probes)
    assert diagnosis.findings == [] and ("on rank 2: it may be hidden" in unchecked(diagnosis, "the cost")) == bool(
        probes
    )


@pytest.mark.parametrize("habits", [HABITS["all read"], HABITS["rank 0 reads"]])
def test_a_wedged_gpu_blames_no_one_and_names_the_collective(habits):
    (hang,) = diagnosed(Training(habits=habits, fault="wedge")).findings
    assert (hang.kind, hang.ranks) == ("hang", []) and "cannot tell" in hang.message
    assert "TORCH_NCCL_ENABLE_TIMING=1" in hang.fix and hang.step == 20


def test_with_timed_collectives_the_wedged_gpu_is_named():
    (hang,) = diagnosed(Training(fault="wedge"), status="timed").findings
    assert brief(hang) == ("hang", "error", [2], 20)
    assert (
        "the GPU of rank 2 has not reached all_reduce, from backward (train.py:61), in which ranks 0, 1" in hang.message
    )
    assert "ranks 0-3: by Flight Recorder, 20 of 21 collectives of process group 0 had completed" in hang.details


def test_a_wedge_is_narrowed_to_the_group_whose_collective_is_the_oldest():
    layout = replace(steps(30, size=2), shards=2)
    (hang, *_) = diagnosed(Training(layout, fault="wedge", position=0)).findings
    assert hang.ranks == [] and "though ranks 2, 3 launched it" in hang.message


@pytest.mark.parametrize("record", [{"probes": ()}, {"status": None}], ids=["graphs only", "no status"])
def test_without_a_status_the_rank_that_is_behind_is_not_blamed(record):
    (hang,) = diagnosed(Training(habits=HABITS["rank 0 reads"], fault="wedge"), **record).findings
    assert (hang.kind, hang.ranks) == ("hang", []) and "cannot tell which rank is at fault" in hang.message


@each_habit
@pytest.mark.parametrize(("fault", "place"), [("loader", "Tokens.__getitem__"), ("python", "train.py:70")])
def test_a_rank_that_is_stuck_on_its_host_is_blamed_and_its_silent_victims_are_not(habits, fault, place):
    (hang,) = diagnosed(Training(habits=habits, fault=fault)).findings
    assert brief(hang) == ("hang", "error", [2], 20) and place in hang.message and "ranks 0, 1, 3 wait" in hang.message


@each_format
def test_a_job_in_which_every_launch_blocks_was_not_making_progress(probes):
    diagnosis = diagnosed(Training(habits=(), kernels=1500, fault="wedge"), probes=probes)
    (killed,) = diagnosis.findings
    assert (killed.kind, killed.ranks) == ("killed", []) and "making progress" not in killed.message
    assert "cannot tell whether the job was stuck" in killed.message and "launcher's output" in killed.fix
    assert unchecked(diagnosis, "hangs") and not any("hangs" in line for line in diagnosis.checked)


def test_a_rank_that_died_with_work_launched_is_no_sign_that_the_job_moved():
    (killed,) = diagnosed(Training(habits=(), fault="die")).findings
    assert "cannot tell whether the job was stuck" in killed.message


@pytest.mark.parametrize(
    ("habits", "phrase"), [((Habit(),), "has been in main"), ((), "its GPU takes no more launches")]
)
def test_a_lone_process_whose_gpu_stops(habits, phrase):
    job = Training(steps(30, size=1), habits, kernels=1500, fault="wedge", culprit=0, position=0.9 * bool(habits))
    (hang,) = diagnosed(job, ending="running", wait_s=100).findings
    assert hang.kind == "hang" and phrase in hang.message and "py-spy" in hang.fix


def test_while_its_processes_exist_that_job_hangs():
    (hang,) = diagnosed(Training(habits=(), kernels=1500, fault="wedge"), ending="running", wait_s=100).findings
    assert (hang.kind, hang.ranks) == ("hang", []) and "so far" in hang.message


@each_format
@each_habit
@pytest.mark.parametrize("shards", [1, 2])
def test_a_rank_that_runs_out_of_memory_is_the_only_one_blamed(shards, habits, probes):
    job = Training(replace(steps(30, 4 // shards), shards=shards), habits, fault="out of memory", position=0)
    errors = [f for f in diagnosed(job, ending="launcher", wait_s=5, probes=probes).findings if f.severity != "info"]
    assert list(map(brief, errors)) == [("raised", "error", [2], 20)]


def test_a_death_just_before_the_launcher_ends_the_rest_is_not_listed_as_checked():
    diagnosis = diagnosed(Training(fault="die"), ending="launcher", wait_s=0.1)
    assert [finding.kind for finding in diagnosis.findings] == ["killed"] and unchecked(diagnosis, "deaths")


@each_format
@pytest.mark.parametrize("ending", ["killed", "running"])
@pytest.mark.parametrize("tunes_ms", [(9000,), (9000,) * 4, (100, 9000, 100, 100)])
def test_tuning_in_a_first_call_is_no_hang(tunes_ms, ending, probes):
    job = Training(steps(9, len(tunes_ms)), tunes_ms=tunes_ms)
    (finding,) = diagnosed(job, at_ms=8000, ending=ending, probes=probes).findings
    assert (finding.kind, finding.ranks) == (ending, []) and "tunes kernels" in finding.message


@each_format
def test_a_read_every_50_steps_is_no_slow_step_and_no_hang(probes):
    job = Training(steps(110), (Habit(every=50),), kernels=1)
    assert diagnosed(job, probes=probes).findings == []
    assert [finding.kind for finding in diagnosed(job, probes=probes, at_ms=14_000).findings] == ["killed"]


def test_the_usual_step_holds_its_share_of_a_wait_that_comes_every_50_steps():
    trace = Training(steps(101), (Habit(every=50),), kernels=1).simulate()
    usual = Analysis(trace).step_timer(0).usual
    assert usual.is_mean and usual.launch_times and usual.ns == pytest.approx(trace.duration_ns / 101, rel=0.05)


@each_habit
def test_a_gpu_that_becomes_slow_late_in_a_run_is_a_slowdown_that_blames_no_one(habits):
    (finding,) = diagnosed(Training(steps(1300, size=3), habits, fault="slow gpu", at=1100)).findings
    assert (finding.kind, finding.ranks) == ("slowdown", []) and 1100 <= finding.step < 1105


def test_a_host_that_waits_while_its_collectives_complete_is_making_progress():
    job = Training(steps(60), (Habit(every=50),), kernels=1, scale=60)
    (killed,) = diagnosed(job, at_ms=40_000).findings
    assert "while it was making progress" in killed.message


@pytest.mark.parametrize(("pause", "blamed"), [(Fetch(9000), [1]), (Work(9000), None), (Work(400_000), [])])
def test_a_slow_step_is_told_if_no_backlog_explains_it(pause, blamed):
    step = [Fetch(), Run("block", 5, "forward"), Run("block", 9, "backward"), Call(), Optimize()]

    def program(rank):
        return [
            *step * 7,
            *(([pause] if isinstance(pause, Fetch) else [step[0], pause]) if rank else step[:1]),
            *step[1:],
            *step * 9,
        ]

    diagnosis = graphtrace.diagnose(simulate_on_gpus(program, 2))
    assert [(f.kind, f.ranks) for f in diagnosis.findings] == ([] if blamed is None else [("slow-step", blamed)])
    assert bool(unchecked(diagnosis, "why step 7")) == (blamed is None)


@pytest.mark.parametrize("ending", ["killed", "running"])
@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize("direction", ["inference", "backward"])
def test_a_job_that_replays_its_own_cuda_graphs_does_not_hang(direction, size, ending, tmp_path):
    model = Run("model", 5, direction)
    program = [model, Call(), model, Capture((model,)), Capture((model,)), Replay(5), Work(FOREVER, 42, "serve")]
    trace = through_logs(simulate_on_gpus(lambda _: program, size, ending=ending, wait_s=4000), tmp_path)
    findings = {finding.kind: finding for finding in graphtrace.diagnose(trace).findings}
    assert findings.keys() == {ending, "cudagraph-capture"} and "replays are not seen" in findings[ending].message
    assert "captured 2 CUDA graphs (train.py:40)" in findings["cudagraph-capture"].message


def test_without_a_record_of_captures_a_server_may_be_replaying():
    diagnosis = graphtrace.diagnose(made_up(f"{loop('model', 20)} KILLED:4000", device="cuda"))
    assert [finding.kind for finding in diagnosis.findings] == ["killed"]
    assert "replays are not seen" in unchecked(diagnosis, "hangs")


def test_a_lone_process_that_is_killed_in_a_launch_has_not_died_of_it():
    (killed,) = diagnosed(Training(steps(30, size=1), habits=()), at_ms=4000).findings
    assert killed.kind == "killed"


def test_a_job_without_graphs_runs_where_its_collectives_do():
    eager = [Fetch(), Call(), Optimize()] * 3
    assert runs_on_device(simulate_on_gpus(lambda _: eager, 2).ranks[0])
    assert not runs_on_device(simulate(lambda _: eager, 2).ranks[0])


@pytest.fixture
def blocked(recorded):
    """Real ranks, a real status and a GIL that is really held. Their graph is said to be on a GPU."""
    trace = graphtrace.load_trace(recorded("blocked_launch"))
    for rank in trace.ranks.values():
        for graph in rank.graphs:
            graph.devices = ("cuda",)
    return trace


def test_a_real_status_clears_the_way_to_the_stuck_rank(blocked):
    assert blocked.ranks[0].last_seen_ns - blocked.ranks[2].last_seen_ns > 10 * 10**9
    (hang,) = [finding for finding in graphtrace.diagnose(blocked).findings if finding.severity == "error"]
    assert (hang.kind, hang.ranks) == ("hang", [1]) and "ranks 0, 2 wait for it in all_reduce" in hang.message
    assert "rank 0: by Flight Recorder, 5 of 6 collectives of process group 0 had completed" in hang.details


def test_without_that_status_the_same_ranks_are_not_blamed(blocked):
    for rank in blocked.ranks.values():
        rank.group_statuses = []
    (hang,) = [finding for finding in graphtrace.diagnose(blocked).findings if finding.severity == "error"]
    assert (hang.kind, hang.ranks) == ("hang", []) and "rank 1 has launched the least" in hang.message
