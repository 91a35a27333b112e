"""Signal handlers can do what they like. scripts/handlers.py says what each job does."""

import signal

import pytest

from tests.record.helpers import run_jobs, runs_of


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return run_jobs("handlers.py", tmp_path_factory.mktemp("handlers"))


def printed_by(job):
    assert job.went_on(warnings=0), job.output
    assert job.problems == [] and job.rank.ended and job.journals == []
    return [int(word) for word in job.output.split()]


@pytest.mark.parametrize("name", ["sleeps_and_runs_graphs", "joins_a_thread"])
def test_a_handler_that_takes_its_time_deadlocks_nothing(job, name):
    [calls] = printed_by(job(name))
    executions = job(name).rank.executions
    assert len(executions) == calls and {execution.outcome for execution in executions} == {"returned"}


@pytest.mark.parametrize(
    ("name", "raised"), [("callable_object", 100), ("restores_itself", 100), ("raises_while_the_recording_starts", 1)]
)
def test_a_handlers_exception_reaches_the_job_and_the_recording_goes_on(job, name, raised):
    assert printed_by(job(name)) == [raised]
    assert runs_of(job(name).rank) == [("square", "returned", 2)]
    assert all(mark.label.startswith("item ") for mark in job(name).rank.marks)


def test_a_handler_can_mark(job):
    calls, ticks = printed_by(job("marks"))
    rank = job("marks").rank
    assert runs_of(rank) == [("square", "returned", calls)] and len(rank.marks) == calls - 1 + ticks
    assert {mark.label for mark in rank.marks if "request" not in mark.label} == {f"tick {n}" for n in range(ticks)}


def test_a_signal_that_the_job_blocks_does_not_arrive_through_our_thread(job):
    assert printed_by(job("waits_for_a_blocked_signal")) == [signal.SIGTERM]
