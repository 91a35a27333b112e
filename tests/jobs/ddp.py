"""Planted: nothing wrong; 2-rank DDP whose small bucket_cap_mb makes DDPOptimizer split one frame into several
graphs; 5 steps.
"""

import torch
import torch.distributed as dist
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(64, 512), *(nn.Linear(512, 512) for _ in range(3))])

    def forward(self, x):
        for layer in self.layers:
            x = layer(x).relu()
        return x


dist.init_process_group("gloo")
torch.manual_seed(0)
net = Net()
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
