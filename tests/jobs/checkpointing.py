"""Planted: nothing wrong; activation checkpointing around a compiled block (its forward graph re-runs during
backward); CA=1 instead checkpoints inside the graph and uses compiled autograd; 4 steps.
"""

import os

import torch
from torch.utils.checkpoint import checkpoint

torch.manual_seed(0)
block = torch.nn.Sequential(torch.nn.Linear(16, 16), torch.nn.Tanh())
opt = torch.optim.SGD(block.parameters(), lr=0.01)
ca = os.environ.get("CA") == "1"
torch._dynamo.config.compiled_autograd = ca


@torch.compile
def run_block(x):
    return block(x)


@torch.compile
def train(x):
    checkpoint(block, x, use_reentrant=False).square().mean().backward()


for step in range(4):
    x = torch.randn(8, 16, requires_grad=True)
    if ca:
        train(x)
    else:
        checkpoint(run_block, x, use_reentrant=False).square().mean().backward()
    opt.step()
    opt.zero_grad()
