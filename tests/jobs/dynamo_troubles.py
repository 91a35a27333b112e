"""Planted: a recompile, the limit, a break, a specialization, two failures and two wrapped callables."""

import contextlib

import torch

torch._dynamo.config.recompile_limit = 2


@torch.compile(backend="aot_eager")
def tagged(x, tag):
    return x * 2 if tag.startswith("p") else x


@torch.compile(backend="aot_eager", dynamic=True)
def broken(x):
    if x.shape[0] == 4:
        x = x + 1
    torch._dynamo.graph_break()
    return x + 2


@torch.compile(backend="aot_eager", fullgraph=True)
def prints(x):
    print(x)


def bad_backend(graph, inputs):
    raise RuntimeError("no kernels today")


@torch.compile(backend=bad_backend)
def refused(x):
    return x + 1


for tag in ("p0", "p1", "p2"):
    tagged(torch.ones(3), tag)
broken(torch.ones(4, 5))
for failing in (prints, refused):
    with contextlib.suppress(Exception):
        failing(torch.ones(3))


@torch.compile(backend="eager")
@torch.no_grad()
def decorated(x):
    return x.cos()


decorated(torch.ones(3))
torch.compile(torch.nn.Sequential(torch.nn.ReLU()), backend="eager")(torch.ones(3))
