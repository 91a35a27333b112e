"""Planted: 2 ranks; from step 4 rank 1's data loading sleeps 200 ms between graphs, so rank 0 waits inside the
compiled all_reduce; 12 steps.
"""

import time

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as fc

dist.init_process_group("gloo")
rank = dist.get_rank()
torch.manual_seed(0)
lin = torch.nn.Linear(32, 32)
opt = torch.optim.SGD(lin.parameters(), lr=0.01)


def load_batch(step):
    if rank == 1 and step >= 4:
        time.sleep(0.2)  # PLANTED straggler
    return torch.randn(8, 32)


@torch.compile
def forward(x):
    return lin(x).relu().mean()


@torch.compile
def average(g):
    return fc.all_reduce(g, "sum", dist.group.WORLD) / 2


for step in range(12):
    t0 = time.perf_counter()
    forward(load_batch(step)).backward()
    lin.weight.grad = average(lin.weight.grad)
    opt.step()
    opt.zero_grad()
    print(f"rank {rank} step {step} {1e3 * (time.perf_counter() - t0):.1f} ms", flush=True)
dist.destroy_process_group()
