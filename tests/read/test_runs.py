"""Processes land in the right rank and run."""

import json
import shutil
import zlib

import pytest

import graphtrace
from graphtrace import schema
from tests.read.logs import ONE_PROCESS, TWO_RANKS, Log, causes
from tests.support import JOBS, graphtrace_cli, job_environment, run_job


def functions(trace):
    return {number: [compile.function for compile in rank.compiles] for number, rank in trace.ranks.items()}


def runs_in(folder):
    return [functions(trace) for trace in graphtrace.load_runs(folder)]


def test_runs_in_one_folder_stay_apart_and_the_latest_is_taken(tmp_path):
    for sample in (ONE_PROCESS, TWO_RANKS):
        shutil.copytree(sample, tmp_path, dirs_exist_ok=True)
    oldest, latest = graphtrace.load_runs(tmp_path)
    assert {oldest.script, latest.script} == {"after.py", "skipped_graph.py"} and oldest.start_ns < latest.start_ns
    assert graphtrace.load_trace(tmp_path).script == latest.script
    assert [graphtrace.load_trace(tmp_path, run=n).run for n in (1, 2, -1, -2)] == [1, 2, 2, 1]
    assert "found 2 runs and took the latest" in graphtrace_cli("order", tmp_path).stderr
    with pytest.raises(graphtrace.TraceError, match="no run 3"):
        graphtrace.load_trace(tmp_path, run=3)


def test_several_paths_and_missing_ranks():
    first, second = sorted(TWO_RANKS.glob("*.log"))
    assert (
        list(graphtrace.load_trace(first, second).ranks) == list(graphtrace.load_trace([first, second]).ranks) == [0, 1]
    )
    alone = graphtrace.load_trace(first)
    assert alone.missing_ranks == [1] and "rank 1" in alone.problems[0].message


def test_an_elastic_restart_is_a_run_of_its_own(tmp_path):
    run_job(JOBS / "restarts.py", job_environment(tmp_path, PET_MAX_RESTARTS=1), ranks=2)
    assert runs_in(tmp_path) == [{0: ["first_try"], 1: ["first_try"]}, {0: ["second_try"], 1: ["second_try"]}]


def test_rank_from_records_else_from_the_name(tmp_path):
    Log(1, rank=0).compile("a").write(tmp_path / "trace_rank_7_x.log")
    Log(2).compile("b").write(tmp_path / "trace_rank_1_x.log")
    trace = graphtrace.load_trace(tmp_path)
    assert (functions(trace), causes(trace)) == ({0: ["a"], 1: ["b"]}, ["rank-disagrees"])


def test_records_before_the_process_group_and_a_second_file(tmp_path):
    Log(1, rank=0).compile("zero").write(tmp_path / "a.log")
    early = Log(2).compile("early")
    early.rank = 1
    early.compile("late", frame=1).write(tmp_path / "b.log")
    Log(2, stamp="0301 10:05:00").compile("after_dict_config", frame=2).write(tmp_path / "c.log")
    assert runs_in(tmp_path) == [{0: ["zero"], 1: ["early", "late", "after_dict_config"]}]


def test_a_fork_child_in_its_parents_file(tmp_path):
    parent, child = Log(1).compile("parent"), Log(2, stamp="0301 10:00:05").start("child", frame=1)
    (tmp_path / "a.log").write_bytes(bytes(parent) + bytes(child))
    (trace,) = graphtrace.load_runs(tmp_path)
    assert [(c.function, c.filename) for c in trace.ranks[0].compiles] == [
        ("parent", "/src/train.py"),
        ("child", "/src/train.py"),
    ]


def test_the_journal_of_a_killed_parent_that_only_spawned_the_ranks_is_no_part_of_rank_0(tmp_path):
    for rank in (0, 1):
        log = Log(10 + rank, rank).recorded(f"child{rank}", parent="spawner", world_size=2)
        log.compile("f").write(tmp_path / f"{rank}.log")
    anchor = {"wall_ns": 1_772_359_200 * 10**9, "monotonic_ns": 0}
    record = json.dumps({"process": "spawner", "format": 1, "host": "a", "pid": 9} | anchor).encode()
    header = schema.JOURNAL_HEADER.pack(schema.JOURNAL_MAGIC, 1, 1, len(record), zlib.crc32(record))
    journal = header + schema.JOURNAL_STATUS.pack(60 * 10**9, -1, 0) + record
    size = schema.JOURNAL_SLOTS_AT + schema.JOURNAL_SLOT_BYTES
    (tmp_path / "graphtrace_spawner.journal").write_bytes(journal.ljust(size, b"\0"))
    (trace,) = graphtrace.load_runs(tmp_path)
    assert [process.pid for process in trace.ranks[0].processes] == [10]


def test_the_same_pid_in_every_container(tmp_path):
    logs = [Log(1, rank, f"0301 1{run}:00:00").compile(f"run{run}") for run in (0, 1) for rank in (0, 1)]
    (tmp_path / "all.log").write_bytes(b"".join(map(bytes, logs)))
    assert runs_in(tmp_path) == [{0: ["run0"], 1: ["run0"]}, {0: ["run1"], 1: ["run1"]}]


@pytest.mark.parametrize("stamps", [("0301 23:59:50", "0302 00:00:10"), ("1231 23:59:50", "0101 00:00:10")])
def test_midnight_and_new_year(stamps, tmp_path):
    Log(9, stamp=stamps[0]).compile("older").write(tmp_path / "runs" / "z.log")
    Log(1, stamp=stamps[1]).compile("newer").write(tmp_path / "runs" / "a.log")
    assert runs_in(tmp_path / "runs") == [{0: ["older"]}, {0: ["newer"]}]
    across = Log(stamp=stamps[0]).compile("before")
    across.stamp = stamps[1]
    trace = graphtrace.load_trace(across.compile("after", frame=1).write(tmp_path / "across.log"))
    assert functions(trace) == {0: ["before", "after"]} and round(trace.duration_ns / 1e9) == 20


def test_quick_reruns_on_hosts_whose_clocks_differ_by_minutes(tmp_path):
    for run in range(3):
        for rank, (host, skew_s) in enumerate([("a", 0), ("a", 0), ("b", 600), ("b", 600)]):
            seconds = 20 * run + skew_s
            log = Log(10 * run + rank, rank, f"0301 10:{seconds // 60:02}:{seconds % 60:02}")
            log.recorded(f"{run}-{rank}", seconds, host=host, launcher=f"{host}{run}", job="j", world_size=4)
            log.compile(f"run{run}").write(tmp_path / f"{run}{rank}.log")
    assert runs_in(tmp_path) == [{rank: [f"run{run}"] for rank in range(4)} for run in range(3)]


def test_a_run_with_a_lost_log_borrows_no_other_runs_rank(tmp_path):
    for run, rank in [(0, 0), (1, 0), (1, 1), (2, 1)]:
        log = Log(10 * run + rank, rank, f"0301 10:00:{run}0")
        log.recorded(f"{run}-{rank}", 10 * run, launcher=f"agent{run}", job="j", world_size=2)
        log.compile(f"run{run}").write(tmp_path / f"{run}{rank}.log")
    assert runs_in(tmp_path) == [{0: ["run0"]}, {0: ["run1"], 1: ["run1"]}, {1: ["run2"]}]


def test_two_jobs_at_once(tmp_path):
    for job in "xy":
        for rank in (0, 1):
            log = Log(ord(job) * 10 + rank, rank).recorded(f"{job}{rank}", rank, host=f"h{rank}", job=job, world_size=2)
            log.compile(job).write(tmp_path / f"{job}{rank}.log")
    assert sorted(runs_in(tmp_path), key=str) == [{0: [job], 1: [job]} for job in "xy"]


def test_a_problem_stays_with_its_run(tmp_path):
    (tmp_path / "old.log").write_bytes(bytes(Log(1).compile())[:-9])
    Log(2, stamp="0302 10:00:00").compile().write(tmp_path / "new.log")
    assert [causes(trace) for trace in graphtrace.load_runs(tmp_path)] == [["truncated"], []]
