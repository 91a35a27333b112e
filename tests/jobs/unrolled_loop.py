"""A cell is applied 400 times in a Python loop inside `scan`. Then `head` runs, which checks a thousand tensors."""

import torch

MASKS = [torch.ones(2) for _ in range(1000)]


@torch.compile(backend="aot_eager")
def scan(xs, h, w):
    for t in range(400):
        h = torch.tanh(h @ w + xs[t]) * 0.5
    return h


@torch.compile(backend="eager")
def head(h):
    return h * sum(mask.dim() for mask in MASKS)


state = scan(torch.randn(400, 2, 4), torch.zeros(2, 4), torch.randn(4, 4))
for _ in range(100):
    head(state)
