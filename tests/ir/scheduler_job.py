"""Compiles many kinds of graph with provenance on, and writes the scheduler's own dependencies to $SCHEDULES.

Each function is one case, and `schedules[name]` has one schedule for each of its graphs.
"""

import json
import os

import torch
from torch._higher_order_ops import while_loop
from torch._inductor import config
from torch._inductor.scheduler import Scheduler
from torch._inductor.virtualized import V

torch.manual_seed(0)
config.fx_graph_cache = False
torch._functorch.config.enable_autograd_cache = False
torch._dynamo.config.capture_scalar_outputs = True
if hasattr(config.trace, "provenance_tracking_level"):
    config.trace.provenance_tracking_level = 1
schedules = {}
generate = Scheduler.codegen


def codegen(scheduler):
    """Notes, for each node of the main graph, the positions of those that it takes data from."""
    positions = {name: number for number, node in enumerate(scheduler.nodes) for name in node.get_buffer_names()}
    needs = [
        sorted({positions[dep.name] for dep in node.unmet_dependencies if type(dep).__name__ != "WeakDep"})
        for node in scheduler.nodes
    ]
    if V.graph.name is None:
        schedules[current].append(needs)
    return generate(scheduler)


Scheduler.codegen = codegen


@torch.library.custom_op("cases::bump", mutates_args=["second"])
def bump(first: torch.Tensor, second: torch.Tensor) -> None:
    second.add_(first)


encoder = torch.nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, batch_first=True)
convolution = torch.nn.Conv2d(4, 4, 3)


def transformer(x, w):
    return encoder((x @ w)[None]).square().mean()


def mutations(x, w):
    h = (x @ w).relu()
    bump(x.sin(), h)
    w.add_(h @ x)
    return torch.cat([h @ w, h.cos()]).softmax(0) @ w


def convolves(x, w):
    return convolution((x @ w).view(1, 4, 4, 4).relu()).amax(1).detach().sort()[0] + 1


def loops(x, w):
    start = torch.zeros((), dtype=torch.int64)
    return while_loop(lambda i, h: i < 3, lambda i, h: (i + 1, (h @ w).tanh()), (start, x @ w))[1] + 1


@torch.compiler.nested_compile_region
def region(h, w):
    return (h @ w).sigmoid()


def regions(x, w):
    return region(region(x.exp(), w), w) + 1


def counts(x, w):
    h = x @ w
    return h * (h > 0).sum().item()


def planned(x, w):
    return (((x @ w).sin() @ w).cos() @ w).sum(0)


OPTIONS = {planned: {"memory_planning": True, "size_asserts": False}}
for function in (transformer, mutations, convolves, loops, regions, counts, planned):
    current = function.__name__
    schedules[current] = []
    with torch.set_grad_enabled(function is transformer):
        result = torch.compile(function, options=OPTIONS.get(function))(torch.randn(8, 8), torch.randn(8, 8))
        if result.requires_grad:
            result.backward()
with open(os.environ["SCHEDULES"], "w") as stream:
    json.dump(schedules, stream)
