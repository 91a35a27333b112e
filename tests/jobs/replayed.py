"""One small graph for each thing that replay must get right."""

import contextlib

import planted_ops
import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as collectives
import torch.nn.functional as F
from torch.testing._internal.distributed.fake_pg import FakeStore

dist.init_process_group("fake", rank=0, world_size=4, store=FakeStore())


@torch.compile(dynamic=True)
def dynamic(x, n):
    return (x.reshape(-1) * n).sin()


@torch.compile
def mutates(cache, position, x):
    cache.index_copy_(0, position, x)
    position.add_(1)


@torch.compile
def looks_up(table, ids):
    return F.embedding(ids, table).square().sum()


@torch.compile
def drops_out(x):
    return F.dropout(F.dropout(x) @ x) @ F.dropout(x @ x)


@torch.compile
def always_nan(x):
    return (-1 - x.abs()).sqrt()


@torch.compile
def branches(x):
    return torch.cond(x.sum() > 0, lambda a: a.sin(), lambda a: a.cos(), (x,))


@torch.compile
def reduces(x):
    return collectives.all_reduce(x * 2, "sum", dist.group.WORLD) + 1


@torch.compile
def scatters(x):
    return collectives.reduce_scatter_tensor(x, "sum", 0, dist.group.WORLD) + 1


@torch.compile
def rectifies(x):
    return x.relu()


@torch.compile
def custom(x):
    return planted_ops.twice(x)


@torch.compile
def custom_crashes(x):
    return planted_ops.crashes(x)


@torch.compile
def custom_hangs(x):
    return planted_ops.hangs(x)


@torch.compile(dynamic=False)
def wired(a, b, w):
    """Five kernels with the same two ops, parted by matrix products. Only the first and the last are duplicates."""
    a = ((a - b) * 2) @ w
    a = ((a - b) * 3) @ w
    a = (a * 2 - b) @ w
    a = (a - b * 2) @ w
    return ((a - b) * 2) @ w


@torch.compile
def uncompilable(x):
    return x.flip(0).tanh()


with torch._inductor.config.patch(post_grad_custom_post_pass=lambda graph: 1 / 0), contextlib.suppress(Exception):
    uncompilable(torch.randn(4))
dynamic(torch.randn(5, 7), 3)
mutates(torch.zeros(16, 4), torch.tensor([0, 1]), torch.randn(4, 2).t())
looks_up(torch.randn(10, 4, requires_grad=True), torch.randint(10, (6,))).backward()
for function in (drops_out, always_nan, branches, reduces, scatters, rectifies, custom, custom_crashes, custom_hangs):
    function(torch.randn(4, 4))
for rows in (4, 8):
    wired(torch.randn(rows, 4), torch.randn(rows, 4), torch.randn(4, 4))
