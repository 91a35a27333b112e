"""Planted: 2 ranks; at step 3 rank 1 alone gets a shorter batch and recompiles encode, while rank 0 waits; 6 steps."""

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
rank = dist.get_rank()


@torch.compile
def encode(x):
    return (x.sin() + 1).sum(0)


for step in range(6):
    size = 5 if rank == 1 and step == 3 else 8  # PLANTED
    dist.all_reduce(encode(torch.randn(size, 16)))
dist.destroy_process_group()
