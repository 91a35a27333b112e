"""The follower on played jobs, whose clock the tests turn. test_real_jobs.py has real ones."""

import shutil
import tracemalloc

import numpy as np
import pytest

import graphtrace
from graphtrace.watch import schedule
from tests.support import count_lines_run
from tests.watch.played import SECOND, PlayedJob

EVERYTHING = {"slots", "heartbeat", "log"}


@pytest.fixture
def checks_every_second(monkeypatch):
    monkeypatch.setitem(schedule.SHARES, schedule.Work.ALL_CHECKS, 10**6)


@pytest.fixture
def checks_only_when_due(monkeypatch):
    """As with thousands of ranks."""
    monkeypatch.setattr(schedule, "SHARES", dict(zip(schedule.Work, (0, 10**6, 10**6), strict=True)))
    monkeypatch.setattr(schedule, "_QUICK_NS", 0)


def test_a_refresh_after_an_hour_takes_the_work_and_memory_of_one_after_two_minutes(tmp_path, checks_every_second):
    job, costs = PlayedJob(tmp_path), []
    for age_s in (120, 3600):
        job.run(age_s - job.seconds - 4, watched=False).run(2).run(2, watched=False)
        lines = count_lines_run(job.refresh)
        job.run(2, watched=False)
        tracemalloc.start()
        job.refresh()
        costs.append((lines, tracemalloc.get_traced_memory()[1], len_of_what_is_kept(job)))
        tracemalloc.stop()
        assert (job.status.step, job.status.step_ns) == (job.steps - 1, pytest.approx(SECOND / 10, rel=0.01))
    assert all(late < 1.3 * early for early, late in zip(*costs, strict=True)), costs
    assert job.errors() == []


def len_of_what_is_kept(job):
    segments = [window.snapshot() for each in job.follower._folder.runs[0].processes for window in each.windows]
    return sum(len(segment.items) + len(segment.entries) for segment in segments)


@pytest.mark.parametrize("is_here", [True, False])
def test_a_late_hang_is_named_once_in_time_and_as_check_names_it(tmp_path, is_here, checks_only_when_due):
    job = PlayedJob(tmp_path, 3, 50, is_here, patience_s=20).run(100, watched=False).run(3)
    assert job.status.step == job.steps - 1 and [(each.ranks, each.place) for each in job.status.places] == [
        ([0, 1, 2], "at work")
    ]
    began = job.stall(1).seconds
    [(second, hang)] = job.run(28).errors()
    assert 20 <= second - began <= 25
    [checked] = [each for each in graphtrace.diagnose(graphtrace.load_trace(tmp_path)).findings if each.kind == "hang"]
    assert (hang.kind, hang.ranks, hang.step) == ("hang", [1], job.steps) == (checked.kind, checked.ranks, checked.step)
    assert hang.index == checked.index > 10_000
    assert hang.message.partition(" for ")[0] == checked.message.partition(" for ")[0]
    assert hang.details[-1].rpartition("collective")[2] == checked.details[-1].rpartition("collective")[2]
    assert [(place.ranks, place.step) for place in job.status.places] == [([0, 2], job.steps), ([1], job.steps)]


def test_a_skipped_graph_has_the_step_and_the_index_that_check_gives_it(tmp_path, checks_every_second):
    job = PlayedJob(tmp_path, 3, 50).run(60, watched=False).run(1)
    for rank in job.ranks:
        rows = job.rows_of_steps(50)
        rank.add(np.delete(rows, job.kinds.index("graph"), axis=1) if rank is job.ranks[2] else rows)
    job.now += SECOND
    [(_, shown)] = job.run(4).errors()
    [checked] = [each for each in graphtrace.diagnose(graphtrace.load_trace(tmp_path)).findings if each.ranks == [2]]
    assert (shown.kind, shown.step) == ("divergence", 5 + 61 * 50)
    assert checked.message.startswith(shown.message[:-1]) and (shown.index, shown.details) == (
        checked.index,
        checked.details,
    )
    assert len(job.end().errors()) == 1


def test_the_default_patience_is_two_minutes(tmp_path, checks_only_when_due):
    job = PlayedJob(tmp_path).run(3)
    began = job.stall(0).seconds
    [(second, hang)] = job.run(130).errors()
    assert 120 <= second - began <= 125 and hang.ranks == [0]


@pytest.mark.parametrize("late_ranks", [[1], [0, 1]])
@pytest.mark.parametrize(
    "late", [{"slots"}, {"slots", "heartbeat"}, {"slots", "log"}, EVERYTHING], ids=lambda late: "+".join(sorted(late))
)
def test_files_that_another_host_shows_late_are_no_hang_and_no_end(tmp_path, late, late_ranks, checks_every_second):
    job = PlayedJob(tmp_path, steps_a_second=2, patience_s=4).run(3)
    for number in late_ranks:
        job.ranks[number].late = late.copy()
    for _ in range(8):
        job.run(8, watched=False).run(1)
        assert job.status.state == "running"
    assert job.end().status.state == "ended" and job.errors() == []


def test_a_hang_is_found_from_the_log_while_the_journal_is_late(tmp_path, checks_only_when_due):
    job = PlayedJob(tmp_path, patience_s=10).run(3)
    for rank in job.ranks:
        rank.late = {"slots", "heartbeat"}
    assert [(each.kind, each.ranks) for _, each in job.stall(1).run(18).errors()] == [("hang", [1])]


def test_a_job_on_another_host_that_falls_silent_for_good_was_killed(tmp_path, checks_only_when_due):
    job = PlayedJob(tmp_path).run(3)
    for rank in job.ranks:
        rank.late = EVERYTHING
    assert job.run(118).status.state == "running"
    assert job.run(3).status.state == "ended" and [each.kind for _, each in job.errors()] == ["killed"]


def test_a_clock_that_is_an_hour_off_changes_nothing(tmp_path, checks_every_second):
    job = PlayedJob(tmp_path, patience_s=4)
    job.offset += 3600 * SECOND
    assert job.run(8).status.state == "running" and job.errors() == []


def test_steps_that_only_a_loader_tells_are_counted_past_the_window(tmp_path, checks_every_second):
    job = PlayedJob(tmp_path, 1, steps_a_second=100)
    for rank in job.ranks:
        rank.log.write_text(rank.log.read_text().replace('"kind": "optimizer"', '"kind": "span"'))
    job.run(15)
    assert job.status.step == job.steps - 1 and job.status.step_ns == pytest.approx(SECOND / 100, rel=0.01)


def test_a_check_that_fails_is_told_and_tried_again(tmp_path, monkeypatch, checks_every_second):
    job = PlayedJob(tmp_path).run(1, watched=False)
    with monkeypatch.context() as broken:
        broken.setattr("graphtrace.watch.checker.diagnose_analysis", None)
        [problem] = job.follower.refresh(job.now + job.offset).problems
    assert "could not be checked" in problem.message and job.run(1).status.step == job.steps - 1


def test_a_folder_that_is_removed_ends_the_watch(tmp_path):
    job = PlayedJob(tmp_path / "trace").run(3)
    shutil.rmtree(tmp_path / "trace")
    job.refresh()
    assert job.status.state == "ended"
