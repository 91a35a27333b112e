"""Functions and modules behind decorators, and recompiles of many causes. It installs a package of its own.

Right answer:
- The graphs are those of Encoder.forward, Decoder.forward, scale and so on, and never of `call` or `run`.
- `logs` breaks the graph on its own line, though the break is in the package.
- `pipeline` recompiles once, for a size, which touches three frames.
- `modal` recompiles for a mode, and then for a size, which is the guard that failed in its nearest compile.
- `frozen` recompiles for requires_grad, `reshaped` for a size that its code needs as a constant, and `static` for a
  size under dynamic=False.
- The optimizer hits the recompile limit because its learning rate is a number, and then runs eagerly.
"""

import functools
import sys
import tempfile
from pathlib import Path

import torch

PACKAGE = """
import functools

def traced(func):
    @functools.wraps(func)
    def call(*args, **kwargs):
        return func(*args, **kwargs)
    return call

def dispatched(original):
    def forward(self, *args):
        chosen = {"plain": original}["plain"]
        return chosen(self, *args)
    return forward

def report(x):
    print(x)
    print(x.shape)
"""
folder = tempfile.TemporaryDirectory()
Path(folder.name, "toolbox-1.0.dist-info").mkdir()
Path(folder.name, "toolbox.py").write_text(PACKAGE)
sys.path.append(folder.name)
toolbox = __import__("toolbox")
compiled = functools.partial(torch.compile, backend="eager")
x = torch.ones(4, 8)


def as_float(func):
    def run(self, x):
        return func(self, x.float())

    return run


class Encoder(torch.nn.Linear):
    @toolbox.traced
    @toolbox.traced
    def forward(self, x):
        return super().forward(x).sin()


class Decoder(torch.nn.Linear):
    @as_float
    def forward(self, x):
        return super().forward(x).cos()


class Experts(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.activation = torch.nn.SiLU()

    @toolbox.dispatched
    def forward(self, x):
        return self.activation(x) + 1


@compiled
@toolbox.traced
def scale(x):
    return x * 2


def make_step(model):
    def step(*batch):
        return model(*batch).sum()

    return step


compiled(Encoder(8, 8))(x)
compiled(Decoder(8, 8))(x)
scale(x)
compiled(make_step(Encoder(8, 8)))(x)
compiled(Experts())(x)


@compiled
def logs(x):
    toolbox.report(x + 1)
    return x


logs(x)


def head(x):
    torch._dynamo.graph_break()
    return x.flatten()[1:] * 2


@compiled
def pipeline(x):
    return head(x + 1).sum()


for rows in (4, 6):
    pipeline(torch.ones(rows, 8))


@compiled
def modal(x, mode):
    return x.sin() if mode == "sin" else x.cos()


for rows, mode in ((4, "sin"), (4, "cos"), (4, "sin"), (5, "cos")):
    modal(torch.ones(rows), mode)


@compiled
def frozen(x):
    return x * 3


frozen(x)
frozen(x.clone().requires_grad_())


@compiled
def reshaped(x):
    return x + sum(range(x.shape[0]))


@compiled(dynamic=False)
def static(x):
    return x - 1


for function in (reshaped, static):
    for rows in (2, 3, 4):
        function(torch.ones(rows))

torch._dynamo.config.recompile_limit = 2
weight = torch.nn.Parameter(torch.ones(3))
optimizer = torch.optim.SGD([weight], lr=0.1)
schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
update = compiled(optimizer.step, backend="aot_eager")
for _ in range(5):
    weight.grad = torch.ones(3)
    update()
    schedule.step()
