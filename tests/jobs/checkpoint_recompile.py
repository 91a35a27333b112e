"""Planted: at step 2 a checkpointed block also sees a second shape, so it is compiled again with a dynamic size, and
the recompute for the first call picks that newer graph; PyTorch may raise CheckpointError.
"""

import torch
from torch.utils.checkpoint import checkpoint

torch.manual_seed(0)
lin = torch.nn.Linear(16, 16)


@torch.compile
def block(x):
    return lin(x).tanh()


for step in range(4):
    sizes = [8, 12] if step == 2 else [8]
    outputs = [checkpoint(block, torch.randn(size, 16, requires_grad=True), use_reentrant=False) for size in sizes]
    sum(output.sum() for output in outputs).backward()
