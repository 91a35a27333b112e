"""Jobs that go wrong inside a compile, or because of one. The argument names a function below."""

import contextlib
import signal
import sys
import uuid
from datetime import timedelta
from types import SimpleNamespace

import torch
import torch._functorch.config
import torch._inductor.config
import torch.distributed as dist
import torch.distributed._functional_collectives as fc


def join():
    dist.init_process_group("gloo")
    return dist.get_rank(), dist.new_group()


def lose_patience(group):
    dist.barrier()
    for each in (None, group):
        dist.distributed_c10d._set_pg_timeout(timedelta(seconds=12), each)


def fill_cache(then_miss=False):
    torch._functorch.config._sync_decision_cross_ranks = True
    rank, group = join()
    if then_miss:
        torch.compiler.config.cache_key_tag += uuid.uuid4().hex * rank
        lose_patience(group)

    @torch.compile
    def averaged(x, weight):
        return (weight * fc.all_reduce(x, "sum", group)).cos().sum()

    averaged(torch.ones(4), torch.ones(4, requires_grad=True)).backward()


def hit_and_miss():
    """Rank 1 misses the cache and waits for rank 0 in the partitioner, which rank 0 skips."""
    fill_cache(then_miss=True)


def lone_recompile():
    """At step 4 only rank 1 recompiles, and waits in a compiler collective."""
    torch._dynamo.config.enable_compiler_collectives = True
    rank, group = join()
    # PyTorch wants an accelerator for these.
    torch._dynamo.distributed._COMPILE_PG = group
    type(group)._device_types = property(lambda _: [torch.device("cpu")])
    torch.accelerator.device_count = lambda: 1
    torch._dynamo.output_graph.get_interface_for_device = lambda _: SimpleNamespace(device=contextlib.nullcontext)

    @torch.compile
    def pool(x):
        return x.sum(0)

    @torch.compile
    def share(x):
        return fc.all_reduce(x, "sum", dist.group.WORLD)

    for step in range(6):
        share(pool(torch.ones(5 if (step, rank) == (4, 1) else 3, 2)))
        if step == 1:
            lose_patience(group)


def backward_gathers():
    """Only rank 1's partitioner puts the all_gather into the backward graph too."""
    rank, group = join()
    torch._functorch.config.unsafe_allow_optimization_of_collectives = True
    torch._functorch.config.force_non_lazy_backward_lowering = True
    torch._functorch.config.activation_memory_budget = 1.0 - rank

    @torch.compile
    def project(x, weight):
        return (fc.all_gather_tensor(x, 0, group) @ weight).sum()

    weight = torch.ones(3, 3, requires_grad=True)
    loss = project(torch.ones(2, 3), weight)
    lose_patience(group)
    loss.backward()
    dist.all_reduce(weight.grad)


def late_segfault():
    """The backend leaves Inductor's compile to the first call, where it dies in the scheduler."""
    torch._inductor.config._pre_fusion_custom_pass = lambda _: signal.raise_signal(signal.SIGSEGV)

    def deferred(graph, _):
        return lambda *inputs: torch._inductor.standalone_compile(
            graph, [*inputs], dynamic_shapes="from_example_inputs"
        )

    @torch.compile(backend=deferred)
    def scale(x):
        return x.cos() * x.sum()

    scale(torch.ones(4))


globals()[sys.argv[1]]()
