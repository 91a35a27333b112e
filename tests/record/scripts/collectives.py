"""Two gloo ranks that communicate in every way. Each part begins with a mark of its name."""

import datetime
import json
import time
import warnings
import weakref

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from torch._dynamo.utils import counters
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

import graphtrace

warnings.simplefilter("ignore")
dist.init_process_group("gloo")
torch.manual_seed(0)
rank, results = dist.get_rank(), {}


def part(function):
    graphtrace.mark(function.__name__)
    results[function.__name__] = function()


@part
def eager():
    x, gathered = torch.ones(2, 3) + rank, torch.empty(4, 3)
    with torch.inference_mode():
        dist.all_reduce(torch.ones(5, dtype=torch.int64), dist.ReduceOp.MAX)  # max
    dist.broadcast(x, src=1)
    dist.reduce(x.clone(), dst=0)
    dist.all_gather_into_tensor(gathered, x)
    dist.reduce_scatter_tensor(x, gathered)
    dist.all_to_all_single(gathered, gathered.clone())
    dist.gather(x, [x.clone(), x.clone()] if rank == 0 else None)
    dist.scatter(x, [x.clone(), x.clone()] if rank == 0 else None)
    dist.monitored_barrier()
    return x.tolist()


@part
def subgroup():
    group = dist.new_group([1])
    if rank == 1:
        dist.broadcast(torch.ones(1), src=1, group=group)


@part
def late():
    time.sleep(0.5 * rank)
    dist.all_reduce(torch.ones(1))


@part
def sends():
    x = torch.ones(2)
    if rank == 0:
        dist.send(x, 1, tag=7)
        dist.irecv(x).wait()  # wait
    else:
        dist.recv(x, 0, tag=7)
        time.sleep(1)
        dist.isend(x * 2, 0).wait()
    return x.tolist()


@part
def never_waited():
    x = torch.ones(1)
    dist.all_reduce(x, async_op=True)
    dist.barrier()
    x = weakref.ref(x)
    deadline = time.monotonic() + 60
    while x() is not None and time.monotonic() < deadline:
        time.sleep(0.05)
    return x() is None


@part
def compiled():
    @torch.compile
    def average(x):
        total = functional.all_reduce(x.sin(), "sum", dist.group.WORLD)
        return functional.reduce_scatter_tensor(total, "sum", 0, dist.group.WORLD) / 2

    @torch.compile(backend="eager")
    def overlapped(x):
        x = x.cos()
        work = dist.all_reduce(x, async_op=True)
        y = x.new_ones(1) + 1
        work.wait()
        return x + y

    return [(average(torch.ones(2)) + overlapped(torch.ones(2))).tolist() for _ in range(2)]


def train(model):
    optimizer = torch.compile(torch.optim.SGD(model.parameters(), lr=0.1).step, backend="aot_eager")
    for _ in range(3):
        loss = model(torch.ones(2, 4) * rank).sum()
        loss.backward()  # backward
        optimizer()
    return loss.item()


@part
def ddp():
    return train(torch.compile(torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 4)), backend="aot_eager"))


@part
def fsdp():
    model = torch.nn.Sequential(torch.nn.Linear(4, 4))
    fully_shard(model, mesh=init_device_mesh("cpu", (2,)))
    return train(torch.compile(model, backend="aot_eager"))


@part
def timeouts():
    groups = [dist.new_group(timeout=datetime.timedelta(seconds=30)) for _ in range(2)]
    for group in groups:
        dist.distributed_c10d._set_pg_timeout(datetime.timedelta(seconds=0.3), group)
    errors = []
    if rank == 0:
        dist.all_reduce(torch.ones(1), group=groups[0], async_op=True)
        try:
            dist.all_reduce(torch.ones(1), group=groups[1])
        except Exception as error:
            errors.append(type(error).__name__)
        time.sleep(0.5)
    dist.barrier()
    return errors


if rank == 0:
    cache = {name: count for name, count in counters["inductor"].items() if name.startswith("fxgraph_cache")}
    breaks = sorted(counters["graph_break"].values())
    counts = {"frames": counters["frames"], "stats": counters["stats"], "breaks": breaks}
    print("printed:", json.dumps({"results": results, "counts": counts, "cache": cache}))
dist.destroy_process_group()
