"""With SLOW=1, preparing a batch takes ten times as long from step 30 of 50."""

import os
import time

import torch

net = torch.compile(torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU()), backend="aot_eager")


def prepare(step):
    time.sleep(0.2 if os.environ.get("SLOW") and step >= 30 else 0.02)
    return torch.randn(4, 8)


optimizer = torch.optim.SGD(net.parameters())
for step in range(50):
    net(prepare(step)).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
