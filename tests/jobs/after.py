"""Planted: before.py plus a NaN check in forward, which adds one data-dependent graph break and shifts later
compile ids; 6 steps.
"""

import torch

torch.manual_seed(0)
a, b = torch.nn.Linear(16, 16), torch.nn.Linear(16, 16)
opt = torch.optim.SGD([*a.parameters(), *b.parameters()], lr=0.01)


@torch.compile
def forward(x):
    h = a(x).relu()
    if h.isnan().any():  # PLANTED graph break
        raise ValueError("NaN")
    return b(h).tanh()


@torch.compile
def loss_fn(y):
    return y.square().mean()


for step in range(6):
    loss_fn(forward(torch.randn(8, 16))).backward()
    opt.step()
    opt.zero_grad()
