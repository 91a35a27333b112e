"""Trace folders that fail the recorder. scripts/disks.py says what each job does."""

import signal

import pytest

import graphtrace
from tests.record.helpers import run_jobs, runs_of


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    # The tests count entries, and a pause of the collector can add one at any time.
    return run_jobs("disks.py", tmp_path_factory.mktemp("disks"), GRAPHTRACE_SKIP="gc")


def test_past_the_size_limit_the_newest_are_kept_and_the_gap_is_reported(job):
    limited = job("size_limit")
    [gap] = limited.rank.gaps
    assert limited.went_on(warnings=1) and limited.rank.ended and "size-limit" in limited.problems
    assert gap.index > 0 and len(limited.rank.executions) == gap.index + 16_384 == 20_000 - gap.count


@pytest.mark.parametrize(
    ("name", "warnings", "problems"),
    [
        ("bad_size_limit", 1, []),
        ("cannot_map", 0, ["journal-in-memory"]),
        ("no_room_for_the_journal", 0, ["journal-in-memory"]),
    ],
)
def test_a_small_fault_costs_no_execution(job, name, warnings, problems):
    done = job(name)
    assert done.went_on(warnings) and done.problems == problems and done.journals == []
    assert runs_of(done.rank) == [("square", "returned", 3)]


def test_on_a_full_disk_the_journal_keeps_the_newest(job):
    full = job("disk_fills")
    assert full.went_on(warnings=1) and len(full.rank.executions) == 5002


def test_recording_goes_on_when_the_disk_has_room_again(job):
    freed = job("disk_is_freed")
    assert freed.went_on(warnings=1) and freed.rank.ended and "dumps-lost" in freed.problems
    assert [str(execution.graph.compile_id) for execution in freed.rank.executions] == ["0/0", "1/0", "0/0"]


def test_an_unwritable_folder_gives_one_warning(job):
    assert job("unwritable_folder").went_on(warnings=1)


def test_what_runs_while_the_disk_is_full_is_written_afterwards(job):
    done = job("disk_is_full_for_a_while")
    assert done.went_on(warnings=1) and done.problems == [] and done.journals == []
    assert runs_of(done.rank) == [("square", "returned", 40_002)]
    assert [(mark.label, mark.index) for mark in done.rank.marks] == [(f"part {n}", n * 10_000 + 1) for n in range(4)]


def test_the_job_does_not_wait_for_a_disk_that_hangs(job):
    done = job("disk_hangs")
    assert done.went_on(warnings=0) and done.problems == []
    assert runs_of(done.rank) == [("square", "returned", 40_001)] and len(done.rank.marks) == 40


def test_after_the_folder_is_removed_a_new_log_describes_the_graphs_again(job):
    done = job("folder_is_removed")
    assert done.went_on(warnings=1) and done.rank.ended and done.journals == []
    [gap], [(*squares, kept), host] = done.rank.gaps, runs_of(done.rank)
    assert (squares, host) == (["square", "returned"], ("host", "returned", 1))
    assert gap.index == 0 and kept > 16_000 and gap.count + kept == 1 + 20_005
    assert done.problems == ["gap", "log-removed"] and [mark.label for mark in done.rank.marks] == ["again"]
    old, new = done.rank.executions[0].graph, done.rank.executions[-1].graph
    assert old.filename.endswith("forks.py") and "mm" in old.dumps["output_code"].text and old.fingerprint
    assert any(frame.filename.endswith("disks.py") for frame in new.compile.stack)
    assert any("gap" in line or "lost" in line for line in graphtrace.diagnose(done.trace).not_checked)


@pytest.mark.parametrize("name", ["size_limit_then_a_kill", "folder_is_removed_in_training"])
def test_steps_and_collectives_keep_their_numbers_past_a_gap(job, name):
    rank = job(name).rank
    assert len(rank.gaps) == 1 and rank.groups["0"].members == (0,)
    for kind in ("collective", "optimizer"):
        assert [event.number for event in rank.timeline if event.kind == kind][-5000:] == list(range(2000, 7000))


def test_the_new_log_has_a_new_journal(job):
    dead = job("folder_is_removed_before_a_kill")
    assert dead.status == -signal.SIGKILL and dead.problems == ["log-removed"]
    assert runs_of(dead.rank) == [("square", "returned", 10), ("host", "open", 1)]
    assert [mark.label for mark in dead.rank.marks] == ["again", "again", "last words"]


def test_a_job_that_ends_by_removing_the_folder_does_not_get_it_back(job):
    done = job("folder_is_cleared_away_at_the_end")
    assert done.went_on(warnings=0) and not (done.folder / "trace").exists()


def test_a_log_that_is_moved_goes_on(job):
    done = job("folder_is_moved")
    assert done.went_on(warnings=0) and done.problems == [] and len(done.logs) == 1
    assert runs_of(done.rank) == [("square", "returned", 3), ("host", "returned", 1)]


@pytest.mark.parametrize(("name", "problems"), [("log_is_emptied", ["log-removed"]), ("descriptors_are_closed", [])])
def test_a_log_that_is_lost_in_another_way_is_begun_again(job, name, problems):
    done = job(name)
    assert done.went_on(warnings=1) and done.problems == problems
    assert runs_of(done.rank) == [("square", "returned", 5)]


def test_no_record_goes_into_a_file_of_the_job(job):
    assert (job("descriptors_are_closed").folder / "own").read_text() == ""


@pytest.mark.parametrize("name", ["size_limit", "cannot_map", "disk_is_full_for_a_while", "folder_is_removed"])
def test_tlparse_accepts_the_logs(job, name, tmp_path):
    job(name).assert_tlparse_accepts_it(tmp_path)
