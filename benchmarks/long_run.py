"""A job of STEPS steps, five executions each. With two ranks, rank 1 skips `clip` once, three quarters through."""

import os

import torch
import torch.distributed as dist

STEPS = int(os.environ["STEPS"])
if "RANK" in os.environ:
    dist.init_process_group("gloo")
skipped_step = STEPS * 3 // 4 if os.environ.get("RANK") == "1" else None
layer = torch.nn.Linear(16, 16)


@torch.compile
def forward(x):
    return layer(x).relu()


@torch.compile
def loss_fn(y):
    return y.square().mean()


@torch.compile
def clip(grad):
    grad.clamp_(-1, 1)


batch = torch.randn(8, 16)
for step in range(STEPS):
    loss_fn(forward(batch)).backward()
    if step != skipped_step:
        clip(layer.weight.grad)
if dist.is_initialized():
    dist.destroy_process_group()
