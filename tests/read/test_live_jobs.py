"""Reading a job while it writes."""

import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import graphtrace
from tests.read.logs import Log, causes, gaps
from tests.support import job_environment

needs_proc = pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="needs /proc to see whether a process runs")


class Eventful(ThreadPoolExecutor):
    """Something happens before each file is read."""

    def __init__(self, workers, event):
        super().__init__(workers)
        self.event = event

    def submit(self, read, file, *args):
        return super().submit(lambda: (self.event(file.name), read(file, *args))[1])


def live_log(pid=None, host=None, age_s=0):
    log = Log(pid or os.getpid())
    log.recorded("p", host=host or socket.gethostname(), wall_ns=time.time_ns() - age_s * 10**9)
    return log.graph()


def test_a_busy_job_has_no_gap(tmp_path):
    command = [sys.executable, Path(__file__).with_name("busy_job.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=job_environment(tmp_path), **pipes) as job:
        assert job.stdout.readline() == b"busy\n"
        while len(graphtrace.load_trace(tmp_path).ranks[0].timeline) < 20_000:
            time.sleep(0.1)
        for workers in (1, 2):
            # Long enough for the ring to go round between two files.
            with Eventful(workers, lambda name: time.sleep(1 if name.endswith(".journal") else 0.1)) as executor:
                trace = graphtrace.load_trace(tmp_path, executor=executor)
            assert (gaps(trace), trace.problems, trace.ranks[0].ended) == ([], [], False)
        assert [graphtrace.load_trace(tmp_path).problems for _ in range(5)] == [[]] * 5
        with Eventful(1, lambda name: (job.stdin.close(), job.wait())) as executor:
            trace = graphtrace.load_trace(tmp_path, executor=executor)
    assert (trace.problems, trace.ranks[0].ended, trace.ranks[0].processes[0].running) == ([], True, False)


@needs_proc
@pytest.mark.parametrize(
    ("facts", "running"),
    [({}, True), ({"pid": 2**30}, False), ({"age_s": 600}, None), ({"host": "elsewhere"}, None)],
    ids=["alive", "gone", "the pid may be another's", "another host"],
)
@pytest.mark.parametrize("journal", [True, False])
def test_whether_a_process_runs(facts, running, journal, tmp_path):
    log = live_log(**facts).entries(range(3))
    log.write(tmp_path / "a.log")
    if journal:
        log.write_journal(tmp_path, range(3))
    before = time.time_ns()
    trace = graphtrace.load_trace(tmp_path)
    assert trace.ranks[0].processes[0].running is running and before <= trace.read_at_ns <= time.time_ns()


@needs_proc
def test_a_job_that_ends_just_after_its_log_was_read_is_not_taken_for_killed(tmp_path):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as job:
        log = live_log(job.pid).entries(range(3))
        log.write(tmp_path / "a.log")
        log.write_journal(tmp_path, range(3))
        with Eventful(1, lambda name: name.endswith(".log") and job.communicate(b"\n")) as executor:
            assert graphtrace.load_trace(tmp_path, executor=executor).ranks[0].processes[0].running


@pytest.mark.parametrize("host", [None, "elsewhere"])
def test_a_half_written_last_line_is_no_problem_while_the_job_runs(host, tmp_path):
    log = live_log(host=host).entries(range(3))
    log.write_journal(tmp_path, range(5))
    whole = len(bytes(log))
    data = bytes(log.entries([3, 4]).artifact("note", "some\ntext"))
    for end in range(whole, len(data), 7):
        (tmp_path / "a.log").write_bytes(data[:end])
        trace = graphtrace.load_trace(tmp_path)
        assert (len(trace.ranks[0].executions), trace.problems) == (5, [])


def test_a_half_written_last_line_of_a_dead_job_is_reported(tmp_path):
    (tmp_path / "a.log").write_bytes(bytes(live_log(2**30, age_s=60).entries(range(3)))[:-9])
    assert causes(graphtrace.load_trace(tmp_path)) == ["truncated"]


@pytest.mark.parametrize("laps", [0, 3])
def test_a_journal_that_the_job_wrote_to_while_it_was_read(laps, tmp_path):
    """The first slots were read before 10 and 11 were stored, and the last ones later."""
    later = [seq + 8 * laps for seq in (12, 13, 14)]
    log = live_log().entries(range(9))
    log.write(tmp_path / "a.log")
    log.write_journal(tmp_path, [*range(10), *later])
    trace = graphtrace.load_trace(tmp_path)
    assert (len(trace.ranks[0].executions), gaps(trace), trace.problems) == (10, [], [])


def test_a_hole_in_the_journal_of_a_dead_job_is_a_gap(tmp_path):
    log = live_log(2**30, age_s=60).entries(range(9))
    log.write(tmp_path / "a.log")
    log.write_journal(tmp_path, [*range(10), 12, 13, 14])
    trace = graphtrace.load_trace(tmp_path)
    assert (len(trace.ranks[0].executions), gaps(trace)) == (13, [(10, 2)])


def test_what_a_running_job_has_really_lost_is_a_gap(tmp_path):
    log = live_log().entries([0, 1, 4])
    log.write(tmp_path / "a.log")
    log.write_journal(tmp_path, range(20, 28))
    assert gaps(graphtrace.load_trace(tmp_path)) == [(2, 2), (3, 15)]


def test_a_journal_that_is_removed_once_it_has_been_found(tmp_path):
    log = live_log().entries(range(3)).note("end", time_ns=5000, error=None)
    path, journal = log.write(tmp_path / "a.log"), log.write_journal(tmp_path, range(3))
    with Eventful(1, lambda name: journal.unlink(missing_ok=True)) as executor:
        assert graphtrace.load_trace(tmp_path, executor=executor).problems == []
    assert graphtrace.load_trace(path, journal).problems == []
