"""A service runs one shape for 30 requests, sees another shape once, and goes back to the first shape."""

import torch


@torch.compile
def blur(x):
    flat = x.permute(0, 2, 1).reshape(-1)
    return (flat + flat.roll(1)).reshape(-1, x.shape[2]).sum(1)


usual, other = torch.ones(100_000, 4, 2), torch.ones(1000, 5, 3)
for request in range(61):
    blur(other if request == 30 else usual)
