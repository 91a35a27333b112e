"""Reading on other cores and on a real Dask cluster."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import distributed
import pytest

import graphtrace
from graphtrace.read import cluster
from graphtrace.read import workers as parallel
from graphtrace.read.load import load_sparingly
from tests.read.logs import TWO_RANKS, contents
from tests.support import SAMPLES, graphtrace_cli

HANG = SAMPLES / "hang"


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as local, distributed.Client(local, set_as_default=False) as client:
        yield client


def test_any_executor():
    with ThreadPoolExecutor(2) as executor:
        assert contents(graphtrace.load_trace(HANG, executor=executor)) == contents(graphtrace.load_trace(HANG))


def test_own_workers_for_large_inputs(monkeypatch):
    alone = contents(graphtrace.load_trace(HANG))
    monkeypatch.setattr(parallel, "_PARALLEL_BYTES", 0)
    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)
    assert contents(graphtrace.load_trace(HANG)) == alone


def test_dask_gives_the_local_result(client):
    remote = graphtrace_cli("order", "--json", "hang", "--dask", client.scheduler.address, cwd=SAMPLES)
    assert (remote.returncode, remote.stdout) == (0, graphtrace_cli("order", "--json", HANG).stdout)


@pytest.mark.parametrize("sample", sorted(path.name for path in SAMPLES.iterdir() if path.is_dir()))
def test_the_verdicts_from_dask_are_those_of_diagnose(sample, client):
    with cluster.dask_executor(client.scheduler.address) as executor:
        remote = load_sparingly([str(SAMPLES / sample)], None, executor, None)
    assert (
        graphtrace.diagnose(remote).to_json() == graphtrace.diagnose(graphtrace.load_trace(SAMPLES / sample)).to_json()
    )


def test_a_worker_that_is_killed_while_it_reads(client, tmp_path):
    first, second = sorted(TWO_RANKS.glob("*.log"))
    slow = tmp_path / second.name
    os.mkfifo(slow)

    def kill_the_reader():
        with open(slow, "wb"):  # returns once a worker has opened it
            (tmp_path / "whole").write_bytes(second.read_bytes())
            os.replace(tmp_path / "whole", slow)
            while len(busy := [worker for worker, tasks in client.processing().items() if tasks]) != 1:
                time.sleep(0.05)
            os.kill(pids[busy[0]], signal.SIGKILL)

    pids = client.run(os.getpid)
    killer = threading.Thread(target=kill_the_reader, daemon=True)
    killer.start()
    with cluster.dask_executor(client.scheduler.address) as executor:
        trace = graphtrace.load_trace(first, slow, executor=executor)
    killer.join()
    assert contents(trace) == contents(graphtrace.load_trace(TWO_RANKS))


def test_an_unreachable_scheduler(monkeypatch):
    monkeypatch.setattr(cluster, "_WAIT_S", 1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with (
            pytest.raises(graphtrace.TraceError, match=r"^no Dask scheduler answers at [^\n]*$"),
            cluster.dask_executor(f"127.0.0.1:{silent.getsockname()[1]}"),
        ):
            pass


def heed_ctrl_c():
    """Tests that a shell runs in the background inherit that it is ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def stuck_on_a_cluster(folder):
    """A cluster in processes of its own, and the command, which waits for a worker that is reading a pipe."""
    os.mkfifo(pipe := folder / "slow.log")
    address_file = folder / "scheduler.json"
    dask = [Path(sys.executable).with_name("dask")]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", address_file]
    impatient = "import graphtrace.read.cluster as c, graphtrace.cli as cli; c._WAIT_S = 2; cli.main()"
    with ExitStack() as stack:

        def start(*command, stderr=subprocess.DEVNULL):
            process = stack.enter_context(subprocess.Popen(command, stderr=stderr, text=True, preexec_fn=heed_ctrl_c))
            stack.callback(process.kill)
            return process

        scheduler = start(*dask, "scheduler", "--port", "0", *local)
        worker = start(*dask, "worker", "--no-nanny", "--nthreads", "1", *local)
        with distributed.Client(scheduler_file=str(address_file), set_as_default=False) as client:
            client.wait_for_workers(1)
            address = client.scheduler.address
        command = start(sys.executable, "-c", impatient, "check", pipe, HANG, "--dask", address, stderr=subprocess.PIPE)
        with open(pipe, "wb"):  # returns once the worker has opened it
            yield {"scheduler": scheduler, "worker": worker, "command": command}


@pytest.mark.parametrize(
    ("victim", "sent", "code", "words"),
    [
        ("worker", signal.SIGKILL, 2, "has lost all its workers"),
        ("scheduler", signal.SIGKILL, 2, "stopped answering"),
        ("scheduler", signal.SIGSTOP, 2, "stopped answering"),
        ("command", signal.SIGINT, 130, ""),
    ],
)
def test_waiting_for_a_cluster_ends_with_at_most_one_line(victim, sent, code, words, tmp_path):
    with stuck_on_a_cluster(tmp_path) as processes:
        processes[victim].send_signal(sent)
        _, said = processes["command"].communicate(timeout=60)
    assert processes["command"].returncode == code and words in said and len(said.strip().split("\n")) == 1, said
