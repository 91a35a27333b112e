"""Three gloo ranks that run ahead of their collectives as hosts of GPUs do. At step 5 rank 1 stops in its own code.

Rank 0 reads each step's result. Rank 2 goes on until a launch blocks with the GIL held. Then all are killed.
What is faked: the recorder is told that the tensors are on a GPU, and the blocked launch is a sleep in C.
"""

import ctypes
import os
import signal
import tempfile
import threading
import time

import torch
import torch._dynamo
import torch.distributed as dist

from graphtrace.record import c10d

STALL_S = 18
os.environ["TORCH_FR_BUFFER_SIZE"] = "100"  # torch 2.8 has it off
read = c10d.Op.read
c10d.Op.read = lambda op, arguments: read(op, arguments)._replace(device="cuda")
stalled, announce = os.pipe()
step = 0


@torch.library.custom_op("blocked::launch", mutates_args=())
def launch(x: torch.Tensor) -> torch.Tensor:
    if step == 7:
        os.write(announce, b".")
        ctypes.PyDLL(None).sleep(600)
    return x.clone()


launch.register_fake(torch.empty_like)


@torch.compile(backend="eager")
def forward(x):
    return launch(x) + 1


def train(rank, store):
    global step
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=3)
    optimizer = torch.optim.SGD([torch.ones(1, requires_grad=True)])
    for step in range(10):
        if (rank, step) == (1, 5):
            os.write(announce, b".")
            threading.Event().wait()
        work = dist.all_reduce(forward(torch.ones(2)), async_op=True)
        optimizer.step()
        if rank == 0 or step < 5:
            work.wait()


with tempfile.TemporaryDirectory() as folder:
    ranks = []
    for number in range(3):
        ranks.append(os.fork() or train(number, f"{folder}/store"))
    os.close(announce)
    assert os.read(stalled, 1) + os.read(stalled, 1) == b".."
    time.sleep(STALL_S)
    for pid in ranks:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
os._exit(0)
