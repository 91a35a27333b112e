"""Planted: 3 ranks; at step 5 rank 1 alone runs gather_stats (all_gather) while ranks 0 and 2 run sync_loss
(all_reduce), so the job hangs (PREWARM=0: gather_stats first compiles then).
"""

import os

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as fc

dist.init_process_group("gloo")
rank = dist.get_rank()
print(f"rank {rank} pid {os.getpid()}", flush=True)
torch.manual_seed(0)
lin = torch.nn.Linear(16, 16)
opt = torch.optim.SGD(lin.parameters(), lr=0.01)
stats_group = dist.new_group([0, 1, 2])  # a second group: a mismatch blocks instead of aborting


@torch.compile
def forward(x):
    return lin(x).relu().mean()


@torch.compile
def sync_loss(loss):
    return fc.all_reduce(loss * 2, "sum", dist.group.WORLD) + 1


@torch.compile
def gather_stats(loss):
    return fc.all_gather_tensor((loss * 3).reshape(1), 0, stats_group) + 1


for step in range(10):
    loss = forward(torch.randn(8, 16))
    loss.backward()
    opt.step()
    opt.zero_grad()
    if step == 1 and os.environ.get("PREWARM", "1") == "1":
        gather_stats(loss.detach())  # legitimate: every rank does it
    if step == 5 and rank == 1:  # PLANTED rank-dependent branch
        gather_stats(loss.detach())
    else:
        sync_loss(loss.detach())
    print(f"rank {rank} finished step {step}", flush=True)
dist.destroy_process_group()
