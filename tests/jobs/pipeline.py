"""Planted: nothing wrong; 2 ranks are the stages of a pipeline, with 2 micro-batches a step; 4 steps."""

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
torch.manual_seed(0)
lin = torch.nn.Linear(16, 16)


@torch.compile
def first_stage(x):
    return lin(x).relu()


@torch.compile
def last_stage(h):
    return lin(h).square().mean()


def receive(source):
    tensor = torch.empty(8, 16)
    dist.recv(tensor, source)
    return tensor


for step in range(4):
    if dist.get_rank() == 0:
        outputs = [first_stage(torch.randn(8, 16)) for _ in range(2)]
        for output in outputs:
            dist.send(output.detach(), 1)
        for output in outputs:
            output.backward(receive(1))
    else:
        inputs = [receive(0).requires_grad_() for _ in range(2)]
        losses = [last_stage(h) for h in inputs]
        for h, loss in zip(inputs, losses, strict=True):
            loss.backward()
            dist.send(h.grad, 0)
dist.destroy_process_group()
