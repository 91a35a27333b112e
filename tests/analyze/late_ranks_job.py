"""A DDP job on three ranks, with a fault or a harmless habit for each name in the arguments.

Each rank is a fork, so that torch is imported only once. Each variant has a folder, and TORCH_TRACE is a relative path.
"""

import gc
import os
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, Dataset

from tests.record.scripts.forks import warm_up

RANKS, STEPS, DELAY_S = 3, 16, 0.3


class Tokens(Dataset):
    def __init__(self, slow_from):
        self.slow_from = slow_from

    def __len__(self):
        return STEPS

    def __getitem__(self, index):
        if index >= self.slow_from:
            time.sleep(DELAY_S)  # reads
        return torch.ones(4, 8)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.eye(8))

    def forward(self, x):
        return x @ self.weight


class SlowToFree:
    """Makes a pause of the collector as long on a busy machine as on an idle one."""

    def __init__(self):
        self.cycle = self

    def __del__(self):
        time.sleep(DELAY_S)


def log_metrics():
    time.sleep(DELAY_S)  # logs


def save(model):
    torch.save(model.state_dict(), "model.pt")
    time.sleep(DELAY_S)


def train(variant, rank):
    dist.init_process_group("gloo", init_method=Path("store").absolute().as_uri(), rank=rank, world_size=RANKS)
    model = DistributedDataParallel(Model())
    forward = torch.compile(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    slow_from = {("loader", 1): 6, ("always", 0): 0, ("majority", 0): 6, ("majority", 2): 6}.get((variant, rank), STEPS)
    for step, batch in enumerate(DataLoader(Tokens(slow_from), batch_size=None)):
        if variant == "gc" and step >= 4 and step % RANKS == rank:
            SlowToFree()
            gc.collect()
        forward(batch).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
        if variant == "line" and rank == 2 and step >= 5:
            log_metrics()
        if variant == "checkpoint" and rank == 0 and step % 3 == 2:
            save(model)


def start(variant, rank):
    if pid := os.fork():
        return pid
    os.chdir(variant)
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(RANKS))
    train(variant, rank)
    # Only now: if DDP's reducer is the last to hold a gloo group, PyTorch can deadlock as it frees the group.
    gc.collect()
    dist.destroy_process_group()
    sys.exit()


warm_up(lambda: torch.compile(Model())(torch.ones(4, 8)).sum().backward())
gc.freeze()
for variant in sys.argv[1:]:
    Path(variant).mkdir()
    for pid in [start(variant, rank) for rank in range(RANKS)]:
        assert os.waitpid(pid, 0)[1] == 0
