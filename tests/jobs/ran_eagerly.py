"""Much that is compiled here runs eagerly.

Right answer:
- The break in Sparse.forward is inside a checkpoint, so all of that block runs eagerly, and only Dense.forward is
  compiled. That is no recompile.
- `looped` is given up at a break in its loop.
- One missing compiler fails `first`, `second` and `third`, and suppress_errors hides it.
- Generator is never compiled, since `generate` runs the unwrapped forward: compile model.forward instead. Nor is
  `pick`, whose wrapper is dropped.
- Nothing is wrong with `spare`, which never runs, or with Inlined, which is compiled as a part of `outer`.
"""

import torch
from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper


class Dense(torch.nn.Linear):
    def forward(self, x):
        return super().forward(x).sin()


@torch.compiler.disable
def route(x):
    return x.flip(0)


class Sparse(torch.nn.Linear):
    def forward(self, x):
        x = super().forward(x).cos()
        x = route(x)
        return x.tanh() * 2


blocks = [torch.compile(checkpoint_wrapper(kind(8, 8)), backend="aot_eager") for kind in (Dense, Sparse)]
for step in range(3):
    x = torch.ones(4, 8, requires_grad=True)
    for block in blocks:
        x = block(x)
    x.sum().backward()
x = torch.ones(8)


@torch.compile(backend="eager")
def looped(x):
    for _ in range(3):
        x = x * 2 if x.sum() > 0 else x
    return x


looped(x)


def no_compiler(graph, inputs):
    raise RuntimeError("No working C++ compiler found")


def first(x):
    return x + 1


def second(x):
    return x + 2


def third(x):
    return x + 3


with torch._dynamo.config.patch(suppress_errors=True):
    for function in (first, second, third):
        torch.compile(function, backend=no_compiler)(x)


class Generator(torch.nn.Linear):
    def forward(self, x):
        return super().forward(x).tanh()

    def generate(self, x):
        return self(self(x))


def pick(x):
    return x.argmax()


model = torch.compile(Generator(8, 8), backend="eager")
torch.compile(pick, backend="eager")
pick(model.generate(x))


@torch.compile(backend="eager")
def spare(x):
    return -x


class Inlined(torch.nn.Module):
    def forward(self, x):
        return x.exp()


inlined = torch.compile(Inlined(), backend="eager")


@torch.compile(backend="eager")
def outer(x):
    return inlined(x) + 1


outer(x)
