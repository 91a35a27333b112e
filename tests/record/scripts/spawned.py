"""Two ranks without a launcher. They compile before they have a rank, and their group lives only briefly."""

import sys

import torch
import torch.distributed as dist


@torch.compile
def square(x):
    return x @ x


def work(rank, store):
    square(torch.eye(2))
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=2)
    for _ in range(rank + 1):
        square(torch.eye(2))
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    torch.multiprocessing.start_processes(work, (sys.argv[1],), nprocs=2, start_method=sys.argv[2])
