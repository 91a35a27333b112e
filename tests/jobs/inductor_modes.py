"""Two ways of using Inductor that change what its graphs look like: overlap scheduling, and regional compiles."""

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as collectives
from torch._dynamo.backends.common import aot_autograd
from torch._inductor.fx_passes import overlap_scheduling
from torch.fx.passes.regional_inductor import regional_inductor
from torch.testing._internal.distributed.fake_pg import FakeStore


def overlapped(x, weight):
    total = collectives.all_reduce(x @ weight, "sum", dist.group.WORLD)
    product = weight @ weight
    gathered = collectives.all_gather_tensor(product, 0, dist.group.WORLD)
    return (total @ (product @ weight)), gathered @ weight


def regional(x, weight):
    with torch.fx.traceback.annotate({"compile_with_inductor": 0}):
        product = x @ weight
    return product.tanh()


dist.init_process_group("fake", rank=0, world_size=2, store=FakeStore())
x, weight = torch.randn(8, 8), torch.randn(8, 8, requires_grad=True)
overlap_scheduling.estimate_roofline_runtime_ms = lambda node: 1.0  # it would ask a GPU
overlap = {"enable_overlap_scheduling": True, "custom_runtime_estimation": lambda node, size=None: 1.0}
with (
    torch.no_grad(),
    torch._inductor.config.patch({f"aten_distributed_optimizations.{k}": v for k, v in overlap.items()}),
):
    torch.compile(overlapped)(x, weight)
backend = aot_autograd(fw_compiler=regional_inductor, bw_compiler=regional_inductor)
compiled = torch.compile(regional, backend=backend)
for step in range(3):
    compiled(x, weight).sum().backward()
    with torch.no_grad():
        compiled(x, weight)
# With dynamic sizes the backward graph is compiled at once, and not when it is first needed.
torch.compile(lambda x: regional(x, x), backend=backend, dynamic=True)(weight).sum().backward()
dist.destroy_process_group()
