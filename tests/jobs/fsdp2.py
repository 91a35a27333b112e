"""Planted: nothing wrong; 2-rank FSDP2 on CPU with 3 identical per-block-compiled layers (one graph reused 3x;
collectives run eagerly between graphs); 4 steps.
"""

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.lin = nn.Linear(16, 16)

    def forward(self, x):
        return x + self.lin(x).relu()


dist.init_process_group("gloo")
mesh = init_device_mesh("cpu", (dist.get_world_size(),))
torch.manual_seed(0)
model = nn.Sequential(Block(), Block(), Block())
for blk in model:
    blk.compile()
    fully_shard(blk, mesh=mesh)
fully_shard(model, mesh=mesh)
opt = torch.optim.SGD(model.parameters(), lr=0.01)
for step in range(4):
    model(torch.randn(8, 16, requires_grad=True)).square().mean().backward()
    opt.step()
    opt.zero_grad()
dist.destroy_process_group()
