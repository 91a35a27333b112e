"""Planted: 2 ranks have identical compile ids but different graphs, because rank 1's config selects tanh where rank
0's selects relu; 5 steps.
"""

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
ACT = "tanh" if dist.get_rank() == 1 else "relu"  # PLANTED config drift
torch.manual_seed(0)
lin = torch.nn.Linear(16, 16)
opt = torch.optim.SGD(lin.parameters(), lr=0.01)


@torch.compile
def forward(x):
    h = lin(x)
    return (h.tanh() if ACT == "tanh" else h.relu()).mean()


for step in range(5):
    forward(torch.randn(8, 16)).backward()
    for p in lin.parameters():
        dist.all_reduce(p.grad)
    opt.step()
    opt.zero_grad()
dist.destroy_process_group()
