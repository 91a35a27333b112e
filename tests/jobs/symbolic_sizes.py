"""Guards on symbolic sizes: a recompile, and an export that branches on data."""

import os

import torch


def pick(x):
    if x.shape[0] > 8:  # PLANTED guard on a size
        return x.sin()
    return x.cos()


@torch.compile(dynamic=True, backend="eager")
def step(x):
    return pick(x) + 1


class Branching(torch.nn.Module):
    def forward(self, number, x):
        count = number.item()
        third = count // 3
        if third + x.shape[0] > 2:  # PLANTED branch on data
            return x.sin()
        return x.cos()


step(torch.randn(4, 6))
step(torch.randn(12, 6))
# draft_export keeps a log of its own.
os.environ["TORCH_DTRACE"] = f"{os.environ['TORCH_TRACE']}-export"
shapes = (None, {0: torch.export.Dim.AUTO})
torch.export.draft_export(Branching(), (torch.tensor(3), torch.randn(6)), dynamic_shapes=shapes)
