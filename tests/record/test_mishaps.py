"""Kills, faults and forks. scripts/mishaps.py says what each job does."""

import shutil
import signal
import sys

import pytest

import graphtrace
from tests.record.helpers import artifacts, run_jobs, runs_of


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return run_jobs("mishaps.py", tmp_path_factory.mktemp("mishaps"))


@pytest.mark.parametrize(
    ("name", "status", "calls"),
    [
        ("sigkill", -signal.SIGKILL, 70_000),
        ("sigterm", -signal.SIGTERM, 1200),
        ("segfault", -signal.SIGSEGV, 3),
        ("os_exit", 3, 3),
    ],
)
def test_a_sudden_death_loses_nothing(job, name, status, calls):
    dead = job(name)
    assert dead.status == status and dead.rank.ended is False and dead.problems == []
    assert runs_of(dead.rank) == [("square", "returned", calls), ("host", "open", 1)]
    assert dead.rank.executions[-1].duration_ns is None


def test_only_the_first_executions_are_single_records(job):
    [log] = job("sigkill").logs
    assert len(artifacts(log, "inductor_graph_execution")) == 1000
    assert artifacts(log, "graph_execution") == [{"graph_execution_order": [{"compile_id": "0/0"}] * 1000}]
    batches = [line for line in log.read_text().split("\n") if '{"inductor_graph_execution"' in line]
    assert sum(map(len, batches)) < 20 * 70_000


@pytest.mark.parametrize("name", ["kill_among_singles", "kill_in_a_batch"])
def test_a_kill_in_the_middle_of_a_drain_loses_and_repeats_nothing(job, name):
    dead = job(name)
    returned = int.from_bytes((dead.folder / "calls").read_bytes(), sys.byteorder)
    starts = dead.rank.executions.start_ns
    assert len(starts) - returned in (0, 1) and (starts[1:] > starts[:-1]).all()
    assert dead.rank.gaps == [] and dead.problems == ["truncated"]


def test_the_log_alone_shows_a_hang_and_for_how_long(job, tmp_path):
    rank = graphtrace.load_trace(shutil.copy(*job("hang").logs, tmp_path)).ranks[0]
    assert runs_of(rank) == [("square", "returned", 3), ("host", "open", 1)]
    assert rank.last_seen_ns - rank.executions[-1].start_ns >= 2e9


def test_an_execution_that_the_ring_overtook_still_ends(job):
    assert runs_of(job("overtaken").rank) == [
        ("square", "returned", 1),
        ("host", "returned", 1),
        ("square", "returned", 20_000),
    ]
    assert len(artifacts(*job("overtaken").logs, "inductor_graph_execution")) == 1000


def test_threads_lose_nothing_and_keep_start_order(job):
    rank = job("threads").rank
    threads, starts = rank.executions.thread.tolist(), rank.executions.start_ns
    assert runs_of(rank) == [("square", "returned", 20_001)] and rank.gaps == []
    assert sorted(map(threads.count, set(threads))) == [1, 5000, 5000, 5000, 5000]
    assert (starts[1:] >= starts[:-1]).all()


def test_an_uncaught_exception_is_named(job):
    failed = job("exception")
    assert runs_of(failed.rank)[-1] == ("host", "raised", 1)
    assert failed.rank.ended and failed.rank.processes[0].error == "ZeroDivisionError" and failed.journals == []


def test_a_job_that_dies_in_its_first_compile_is_known_to_have_been_recorded(job):
    [process] = job("dies_compiling").rank.processes
    assert process.recorded and process.ended is False


def test_graphs_that_run_in_a_later_exit_handler_are_recorded(job):
    assert runs_of(job("exit_handler").rank) == [("square", "returned", 3)]


def test_marks_and_steps_survive_a_kill(job):
    rank = job("marks").rank
    labels = [("before any graph", 0), ("é\n<0>", 2), ("é\n<1>", 4), ("é\n<0>", 6)]
    assert [(mark.label, mark.index) for mark in rank.marks] == labels
    assert [step.index for step in rank.step_marks] == [0, 2, 4]


def test_with_no_thread_to_be_had_the_callers_write(job):
    done = job("no_thread_can_start")
    assert done.went_on(warnings=0) and done.problems == [] and done.journals == []
    assert runs_of(done.rank) == [("square", "returned", 20_000)]


def test_the_recorders_thread_sets_off_no_collection(job):
    done = job("deep_in_a_wait")
    assert done.output == "True\n" and 200 in [len(stack.frames) for stack in done.rank.stacks]


def test_a_sample_keeps_no_variable_of_the_job_alive(job):
    done = job("counts_on_variables_dying")
    assert done.output == "0\n"
    assert "guarded" in [sample.location.function for sample in done.rank.samples if sample.location]


def test_a_busy_caller_makes_way_for_ticks_and_drains(job):
    done = job("keeps_the_gil")
    assert done.output.split() == ["True"] * 3 and done.problems == []


def test_a_changed_internal_stops_the_recorder_and_the_trace_says_so(job):
    changed = job("changed_internal")
    assert changed.went_on(warnings=1) and changed.problems == ["recorder-stopped"] and changed.rank.ended
    assert runs_of(changed.rank) == [("square", "returned", 1)]


def test_a_graph_that_missed_post_compile_is_registered_at_its_first_call(job):
    rank = job("no_post_compile").rank
    [graph] = rank.graphs
    assert [execution.graph for execution in rank.executions] == [graph, graph]
    assert "mm" in graph.dumps["output_code"].text


@pytest.mark.parametrize("name", ["dict_config", "dict_config_keeping_loggers"])
def test_order_and_dumps_outlast_dict_config(job, name):
    done = job(name)
    assert done.went_on(warnings=0) and done.problems == [] and len(done.logs) == 1
    assert runs_of(done.rank) == [("square", "returned", 3), ("host", "returned", 1)]
    assert "pause" in done.rank.executions[-1].graph.dumps["output_code"].text


def test_order_outlasts_a_dict_config_that_takes_pytorchs_handler_away(job):
    done = job("dict_config_of_torch")
    assert done.went_on(warnings=0) and done.problems == ["trace-logger-disabled"]
    assert [str(execution.graph.compile_id) for execution in done.rank.executions] == ["0/0"] * 3 + ["1/0"]


def test_order_outlasts_draft_export_which_swaps_in_a_handler_of_its_own(job):
    done = job("draft_export")
    assert done.went_on(warnings=0) and done.problems == [] and done.journals == []
    assert runs_of(done.rank) == [("square", "returned", 3)]


def test_children_record_for_themselves_and_an_idle_one_leaves_nothing(job):
    parent = job("children")
    assert parent.went_on(warnings=0) and parent.journals == [] and parent.problems == []
    assert runs_of(parent.rank) == [("square", "returned", 7)]
    processes = [(process.is_child, process.ended) for process in parent.rank.processes]
    assert processes == [(False, True), (True, True), (True, True)]
    assert all("mm" in execution.graph.dumps["output_code"].text for execution in parent.rank.executions)


def test_a_child_that_leaves_only_a_journal_is_no_run_of_its_own(job):
    done = job("child_only_marks")
    assert done.problems == [] and [mark.label for mark in done.rank.marks] == ["from the child"]


def test_a_fork_child_does_not_end_its_parents_execution(job):
    expected = [("square", "returned", 1), ("host", "open", 1), ("square", "returned", 2)]
    assert runs_of(job("fork_in_a_graph").rank) == expected


@pytest.mark.parametrize("name", ["sigterm", "hang", "marks", "children", "dict_config"])
def test_tlparse_accepts_the_logs(job, name, tmp_path):
    job(name).assert_tlparse_accepts_it(tmp_path)
