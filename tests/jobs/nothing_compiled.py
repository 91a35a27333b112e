"""Found, not planted: torch.compile(DDP(nn.Sequential)) on 2 ranks compiles zero graphs on torch 2.13, so
everything runs eagerly; 5 steps.
"""

import torch
import torch.distributed as dist
from torch import nn

dist.init_process_group("gloo")
torch.manual_seed(0)
net = nn.Sequential(
    nn.Linear(64, 512),
    nn.ReLU(),
    nn.Linear(512, 512),
    nn.ReLU(),
    nn.Linear(512, 512),
    nn.ReLU(),
    nn.Linear(512, 512),
    nn.ReLU(),
    nn.Linear(512, 8),
)
model = torch.compile(nn.parallel.DistributedDataParallel(net, bucket_cap_mb=1))
opt = torch.optim.SGD(net.parameters(), lr=0.01)
torch.manual_seed(dist.get_rank())
for step in range(5):
    loss = model(torch.randn(8, 64)).square().mean()
    loss.backward()
    opt.step()
    opt.zero_grad()
    print(f"rank {dist.get_rank()} step {step} {loss.item():.4f}", flush=True)
dist.destroy_process_group()
