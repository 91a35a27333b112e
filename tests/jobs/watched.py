"""Two ranks under torchrun --max-restarts 1. Files in the working folder say how far they are.

First try: they compile, rank 0 saves for 5 s while rank 1 waits, and later rank 1 raises.
Second try: rank 1 stays in a fetch until the file `go on` is there, and then enters a barrier that rank 0 does not.
"""

import os
import time
from pathlib import Path

import torch
import torch.distributed as dist

rank, restart = int(os.environ["RANK"]), int(os.environ["TORCHELASTIC_RESTART_COUNT"])
dist.init_process_group("gloo", f"file://{Path.cwd()}/store{restart}", rank=rank, world_size=2)


class Rows(torch.utils.data.Dataset):
    def __len__(self):
        return 1000

    def __getitem__(self, index):
        time.sleep(0.05)
        if (restart, rank, index) == (1, 1, 150):
            Path("stuck").touch()
            while not Path("go on").exists():
                time.sleep(0.1)
        return torch.ones(4)


@torch.compile(backend="aot_eager")
def loss_of(weight, batch):
    hidden = batch @ weight
    torch._dynamo.graph_break()
    return hidden.sum()


weight = torch.ones(4, requires_grad=True)
optimizer = torch.optim.SGD([weight], lr=0.1)
for step, batch in enumerate(torch.utils.data.DataLoader(Rows())):
    loss_of(weight, batch).backward()
    if (restart, rank, step) == (1, 1, 152):
        dist.barrier()
    dist.all_reduce(weight.grad)
    optimizer.step()
    if (restart, step) == (1, 5):
        Path("warm").touch()
    if (restart, rank, step) == (0, 0, 20):
        time.sleep(5)
        torch.save(weight, "checkpoint")
    if (restart, rank, step) == (0, 1, 40):
        raise ValueError("planted")
