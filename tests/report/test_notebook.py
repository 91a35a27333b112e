"""`run.trace` in a real Jupyter kernel."""

import re
import sys

from jupyter_client import KernelManager

import graphtrace
from tests.support import JOB_TIMEOUT_S, SAMPLES, job_environment

CELLS = [
    """
import time, torch, graphtrace
weight = torch.ones(4, requires_grad=True)
optimizer = torch.optim.SGD([weight], lr=0.1)

@torch.compile(backend="aot_eager")
def loss_of(batch):
    return (batch @ weight).sum()

def train(steps, rows=2):
    for _ in range(steps):
        loss_of(torch.ones(rows, 4)).backward()
        optimizer.step()

train(2)
""",
    "with graphtrace.recording() as run:\n    train(5)\n    train(1, rows=3)\nrun.trace",
    "with graphtrace.recording() as run:\n    train(1)\n    1 / 0",
    "run = graphtrace.recording().__enter__()\ntrain(5)",
    "time.sleep(3)\nrun.__exit__(None, None, None)\nrun.trace",
]


def test_a_kernel_shows_the_verdict_and_the_timeline_of_each_recording(tmp_path):
    manager = KernelManager(transport="ipc", ip=str(tmp_path / "kernel"), connection_file=str(tmp_path / "kernel.json"))
    manager.kernel_spec.argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    manager.start_kernel(env=job_environment(IPYTHONDIR=tmp_path), cwd=tmp_path)
    client, messages = manager.client(), []
    try:
        client.start_channels()
        client.wait_for_ready(JOB_TIMEOUT_S)
        replies = [
            client.execute_interactive(cell, stop_on_error=False, output_hook=messages.append, timeout=JOB_TIMEOUT_S)
            for cell in CELLS
        ]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert [reply["content"].get("ename") for reply in replies] == [None, None, "ZeroDivisionError", None, None]
    recompiled, idle = (
        each["content"]["data"]["text/html"] for each in messages if each["msg_type"] == "execute_result"
    )
    assert "loss_of" in re.search(r"<li>.*recompiled.*</li>", recompiled)[0] and "6 steps (optimizer)" in recompiled
    assert {"compile", "loss_of", "loss_of backward", "optimizer"} == set(re.findall("<title>(.*?)<", recompiled))
    assert "No finding" in idle and "Timeline of steps 2-4" in idle and "<script" not in recompiled + idle


def test_the_timeline_of_a_hang_shows_the_stuck_rank_in_its_fetch_and_the_others_in_their_collective():
    whole = graphtrace.load_trace(SAMPLES / "stuck_loader")._repr_html_().partition("</svg>")[0]
    lanes = [re.findall(r'x="(\d+)" y="17" width="(\d+)".*?<title>(\w+)', lane)[-1] for lane in whole.split("<g ")[1:]]
    assert [kind for _, _, kind in lanes] == ["collective", "loader", "collective"]
    assert all(int(width) > 100 for _, width, _ in lanes)
