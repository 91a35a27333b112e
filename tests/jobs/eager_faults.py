"""Three ranks train compiled layers and go wrong outside them. Usage: eager_faults.py {ddp|fsdp} FAULT [BACKEND]

The line of each fault ends in its name.
"""

import ctypes
import os
import signal
import sys
import threading
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

wrap, fault, backend = (*sys.argv[1:], "inductor")[:3]
dist.init_process_group("gloo")
rank = dist.get_rank()


class Rows(torch.utils.data.Dataset):
    def __len__(self):
        return 10 if (fault, rank) == ("uneven", 1) else 12

    def __getitem__(self, index):
        if (rank, index) == (1, 7):
            if fault == "loader":
                threading.Event().wait()  # loader
            elif fault == "frozen":
                ctypes.PyDLL(None).sleep(600)  # keeps the GIL
            elif fault == "dies":
                os.kill(os.getpid(), signal.SIGKILL)
        return torch.ones(8)


class Layer(nn.Linear):
    def forward(self, x):
        return super().forward(x).tanh()


model = nn.Sequential(nn.Linear(8, 8), Layer(8, 8), Layer(8, 8))
for layer in model[1:]:
    layer.compile(backend=backend)
if wrap == "fsdp":
    mesh = init_device_mesh("cpu", (3,))
    for part in (*model[1:], model):
        fully_shard(part, mesh=mesh)
else:
    model = nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

for step, batch in enumerate(torch.utils.data.DataLoader(Rows())):
    loss = model(batch).sum()
    loss.backward()
    optimizer.step()
    if step == 3 and fault != "none":
        dist.distributed_c10d._set_pg_timeout(timedelta(seconds=8))
    if step == 6 and (fault, rank) == ("metric", 0):
        dist.all_reduce(loss.detach())  # metric
    if step == 6 and (fault, rank) in (("save", 0), ("skip", 0), ("skip", 2)):
        dist.barrier()  # save skip
dist.barrier()  # uneven
dist.destroy_process_group()
