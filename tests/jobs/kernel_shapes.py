"""Small graphs of many shapes, for the pictures: each function is one case."""

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as collectives
from torch.testing._internal.distributed.fake_pg import FakeStore

torch.manual_seed(0)
dist.init_process_group("fake", rank=0, world_size=2, store=FakeStore())


def in_place(x, total, index, rows):
    total.add_(x.sin())
    y = total @ x
    rows.index_put_((index,), y[:2], accumulate=True)
    x[0].mul_(2)
    return y.relu() @ rows


def branches(x, w):
    h = (x @ w).tanh()
    y = torch.cond(h.sum() > 0, lambda a, b: (a @ b).sin(), lambda a, b: a.cos() * b, (h, w))
    return y + 1


def dynamic(x, w):
    return torch.cat([(x @ w).relu(), x.exp()]).softmax(-1) @ w


def recomputed(x, w):
    scale = x * 3
    h = (scale + 1) @ w
    return (h - scale) @ w


def fallbacks(x, w):
    values, order = torch.linalg.eigh(x @ x.T)
    return (order * values).cumsum(0).topk(2)[0] + torch.rand(8, 2), torch.cat([x @ w, w @ x])


def communicates(x, w):
    total = collectives.all_reduce(x @ w, "sum", dist.group.WORLD)
    return collectives.all_gather_tensor(total.relu(), 0, dist.group.WORLD) + 1


class Layers(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = torch.nn.ModuleList(torch.nn.Linear(8, 8) for _ in range(12))

    def forward(self, x):
        mask = x.sum(0, keepdim=True).sigmoid()
        for block in self.blocks:
            x = x + block(x).relu() * mask
        return x.square().mean()


def square():
    return torch.randn(8, 8)


torch.compile(in_place)(square(), square(), torch.tensor([0, 3]), square())
torch.compile(dynamic, dynamic=True)(torch.randn(5, 8), square())
for function in (branches, recomputed, fallbacks, communicates):
    torch.compile(function)(square(), square())
torch.compile(Layers())(square()).backward()
dist.destroy_process_group()
