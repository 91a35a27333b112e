"""A DDP job in which one rank's dataset blocks at step 7. Start it with torchrun on three ranks, and kill it."""

import threading

import torch
import torch.distributed as dist
from torch import nn

dist.init_process_group("gloo")
torch.manual_seed(0)


class Tokens(torch.utils.data.Dataset):
    def __init__(self):
        self.shard_arrived = threading.Event()

    def __len__(self):
        return 80

    def __getitem__(self, index):
        if dist.get_rank() == 1 and index == 56:
            self.shard_arrived.wait()
        return torch.randint(100, (16,))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(64, 256), nn.Linear(256, 64)

    def forward(self, x):
        return x + self.down(self.up(x).relu())


blocks = [Block(), Block()]
for block in blocks:
    block.compile()
model = nn.parallel.DistributedDataParallel(nn.Sequential(nn.Embedding(100, 64), *blocks, nn.Linear(64, 100)))
optimizer = torch.optim.AdamW(model.parameters())

for step, tokens in enumerate(torch.utils.data.DataLoader(Tokens(), batch_size=8)):
    loss = nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    print(f"finished step {step}", flush=True)
dist.destroy_process_group()
