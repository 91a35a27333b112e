"""Planted: at step 3 the graph of check raises, which ends the job."""

import torch


@torch.compile
def encode(x):
    return x.sin() + 1


@torch.library.custom_op("planted::positive", mutates_args=())
def positive(x: torch.Tensor) -> torch.Tensor:
    if x.isnan().any():
        raise ValueError("NaN")
    return x.clone()


positive.register_fake(torch.empty_like)


@torch.compile
def check(x):
    return positive(x)


for step in range(6):
    check(encode(torch.full((8, 16), float("nan") if step == 3 else 1.0)))  # PLANTED
