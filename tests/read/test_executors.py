"""Reading on other cores and on a real Dask cluster."""

import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import distributed
import pytest

import graphtrace
from graphtrace.read import cluster
from graphtrace.read import workers as parallel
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
