"""Graphs of other backends, and compiled optimizers. Prints what must not depend on graphtrace.

Each scenario follows a mark with its name.
"""

import gc
import json
import os
import signal
import sys
import weakref

import torch
import torch._inductor.compile_fx
import torch.distributed as dist
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.utils import counters
from torch._functorch.aot_autograd import aot_module_simplified, make_boxed_func
from torch.distributed import _functional_collectives as collectives

import graphtrace

# Dynamo counts the frames of finalizers too, so when they run must not be left to chance.
gc.disable()
torch.manual_seed(0)
x = torch.rand(4, 4)
results = {}


def scenario(function):
    graphtrace.mark(function.__name__)
    torch._dynamo.reset()
    result = function()
    counts = {group: dict(counters[group]) for group in ("frames", "stats", "aot_autograd")}
    counts["breaks"] = sum(counters["graph_break"].values())
    counters.clear()
    results[function.__name__] = [result.tolist() if isinstance(result, torch.Tensor) else result, counts]


def wave(x):
    return x.sin()


def product(x):
    return x @ x


def train_and_infer(backend, function=wave):
    compiled, weight = torch.compile(function, backend=backend), x.clone().requires_grad_()
    compiled(weight).sum().backward()
    with torch.no_grad():
        return compiled(weight) + weight.grad


def boxed(gm, inputs):
    return make_boxed_func(gm.forward)


def on_aot(gm, inputs):
    return aot_module_simplified(gm, inputs, boxed)


class Interpreting:
    def __call__(self, gm, inputs):
        return torch.fx.Interpreter(gm).run


def late(gm, inputs):
    compiled = []

    def run(*inputs):
        if not compiled:
            compiled.append(torch._inductor.standalone_compile(gm, list(inputs), dynamic_shapes="from_example_inputs"))
        return compiled[0](*inputs)

    return run


BACKENDS = {
    "eager": "eager",
    "aot_eager": "aot_eager",
    "decomposed": "aot_eager_decomp_partition",
    "cudagraphs": "cudagraphs",
    "module": lambda gm, inputs: gm,
    "disabled": lambda gm, inputs: torch._dynamo.disable(gm.forward),
    "compiled_again": lambda gm, inputs: torch.compile(gm.forward, backend="aot_eager"),
    "an_object": Interpreting(),
    "made_by_aot_autograd": aot_autograd(fw_compiler=boxed),
    "calls_aot": on_aot,
}
for name, backend in BACKENDS.items():

    def run(backend=backend):
        return train_and_infer(backend)

    run.__name__ = name
    scenario(run)


@scenario
def calls_inductor():
    return train_and_infer(lambda gm, inputs: torch._inductor.compile(gm, inputs), product)


@scenario
def calls_inductor_late():
    compiled = torch.compile(product, backend=late)
    return compiled(x) + compiled(x)


@scenario
def calls_torch_compile_late():
    compiled = torch.compile(product, backend=lambda gm, inputs: lambda *args: torch.compile(gm)(*args))
    return compiled(x) + compiled(x)


@torch.library.custom_op("backends::nest", mutates_args=())
def nest(x: torch.Tensor) -> torch.Tensor:
    return torch.compile(product)(x)


nest.register_fake(torch.empty_like)


@scenario
def nested():
    @torch.compile(backend="eager")
    def outer(x):
        return nest(x)

    return outer(x) + outer(x)


@scenario
def raises():
    @torch.compile(backend="aot_eager")
    def pick(x, index):
        return x[index]

    try:
        return pick(x, torch.tensor([9]))
    except IndexError as error:
        return str(error)


@scenario
def backward_under_dynamo():
    @torch.compile(backend="aot_eager", dynamic=True)
    def whole(weight, scale):
        (weight.sin() * scale).sum().backward()
        return weight.grad.tanh()

    return whole(x.clone().requires_grad_(), 0.5)


@scenario
def compiled_autograd():
    weight = x.clone().requires_grad_()
    for backend in ("eager", "aot_eager"):
        loss = weight.sin().sum()
        with torch._dynamo.compiled_autograd._enable(torch.compile(backend=backend)):
            loss.backward()
        torch._dynamo.reset()
    return weight.grad


@scenario
def overridden():
    can_override = hasattr(torch._dynamo.config, "debug_backend_override")
    with torch._dynamo.config.patch({"debug_backend_override": ">=0:aot_eager"} if can_override else {}):
        return torch.compile(wave, backend="inductor" if can_override else "aot_eager")(x)


@scenario
def left_alone():
    class Module(torch.nn.Module):
        def forward(self, x):
            return x.sin()

    exported = torch.export.export(Module(), (x,), strict=True).module()
    return torch.cond(x.sum() > 0, wave, product, (x,)) + exported(x)


@scenario
def nothing_is_kept_alive():
    made = []

    def remembering(gm, inputs):
        def run(args):
            tensor = weakref.ref(args[0])
            args.clear()
            made.append(tensor() is None)
            return [x]

        run._boxed_call = True
        made.append(weakref.ref(run))
        return run

    backend = aot_autograd(fw_compiler=boxed, bw_compiler=remembering)
    torch.compile(lambda x: x.exp().sin(), backend=backend)(x.clone().requires_grad_()).sum().backward()
    torch._dynamo.reset()
    gc.collect()
    return [made[0]() is None, made[1]]


class Halving(torch.optim.Optimizer):
    def __init__(self, parameters):
        super().__init__(parameters, {})

    @torch.no_grad()
    def step(self):
        [weight] = self.param_groups[0]["params"]
        weight.sub_(weight.grad)
        torch._dynamo.graph_break()
        weight.mul_(0.5)


@scenario
def optimizers():
    weight = torch.nn.Parameter(x.clone())
    built_in, own = torch.optim.AdamW([weight], lr=torch.tensor(0.1)), Halving([weight])
    scheduler = torch.optim.lr_scheduler.ExponentialLR(built_in, 0.5)

    @torch.compile(backend="aot_eager")
    def whole():
        weight.sin().sum().backward()
        own.step()

    whole()
    torch.compile(built_in.step, backend="eager")()
    torch.compile(lambda: own.zero_grad(set_to_none=False), backend="eager")()
    torch.compile(lambda: scheduler.step(), backend="eager")()
    # An eager step with a compiled closure.
    built_in.step(lambda: torch.compile(wave, backend="eager")(x))
    return weight.detach()


@scenario
def optimizer_cold_and_warm():
    weight = torch.nn.Parameter(x.clone())

    class Squaring(torch.optim.Optimizer):
        @torch.no_grad()
        def step(self):
            # A product needs no C++ compiler, which is slow with an empty cache.
            return weight @ weight @ weight

    optimizer = Squaring([weight], {})
    for _ in range(2):
        torch._dynamo.reset()
        result = torch.compile(optimizer.step)()
    return result


@scenario
def marks_inside():
    @torch.compile(fullgraph=True)
    def marked(x):
        graphtrace.mark("lost")
        graphtrace.step()
        return x @ x

    return marked(x)


class Layers(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = torch.nn.Linear(600, 600), torch.nn.Linear(600, 600)

    def forward(self, x):
        return self.second(self.first(x).sin()).tanh()


def die_in_a_late_compile():
    torch._inductor.config.force_disable_caches = True
    torch._inductor.config._pre_fusion_custom_pass = lambda nodes: os.kill(os.getpid(), signal.SIGKILL)
    torch.compile(wave, backend=late)(x)


dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)


@scenario
def ddp():
    model = torch.nn.parallel.DistributedDataParallel(Layers(), bucket_cap_mb=1)
    for backend in ("eager", "aot_eager"):
        torch._dynamo.reset()
        torch.compile(model, backend=backend)(torch.ones(2, 600)).sum().backward()
    return model.module.first.bias.grad[:4]


@scenario
def collective():
    def reduce(x):
        return collectives.all_reduce(x, "sum", dist.group.WORLD) + 1

    return sum(torch.compile(reduce, backend=backend)(x) for backend in ("eager", "aot_eager"))


print(json.dumps(results), flush=True)
if "die" in sys.argv:
    graphtrace.mark("dies")
    torch._dynamo.reset()
    die_in_a_late_compile()
