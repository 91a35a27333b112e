"""Planted: nothing wrong; 2 ranks warm up encode/reduce in opposite order so compile ids are swapped, then run the
same 5 steps.
"""

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
rank = dist.get_rank()


@torch.compile
def encode(x):
    return x.sin() + 1


@torch.compile
def reduce(x):
    return (x * x).sum(0)


def warm_up():
    for fn in (encode, reduce) if rank == 0 else (reduce, encode):  # PLANTED
        fn(torch.randn(8, 16))


warm_up()
for step in range(5):
    dist.all_reduce(reduce(encode(torch.randn(8, 16))))
dist.destroy_process_group()
