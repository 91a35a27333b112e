"""Planted: a str tag changes every 2 steps from step 4, so block() recompiles at steps 4,6,..,16, hits the limit
(8) at step 18, runs eager for new tags, and is compiled again at 26-29 (old tag).
"""

import time

import torch

torch.manual_seed(0)
lin = torch.nn.Linear(16, 16)
opt = torch.optim.SGD(lin.parameters(), lr=0.01)


@torch.compile
def block(x, tag):
    h = lin(x).relu()
    if tag.startswith("phase"):  # PLANTED guard on the value of tag
        h = h * 2
    return h


@torch.compile
def loss_fn(h):
    return h.square().mean()


for step in range(30):
    tag = "phase0" if step < 4 or step >= 26 else f"phase{step // 2 - 1}"
    t0 = time.perf_counter()
    loss_fn(block(torch.randn(8, 16), tag)).backward()
    opt.step()
    opt.zero_grad()
    print(f"step {step} {tag} {1e3 * (time.perf_counter() - t0):.1f} ms", flush=True)
