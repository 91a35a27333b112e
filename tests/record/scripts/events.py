"""One process that does all that the probes see. Each part begins with a mark of its name."""

import gc
import json
import threading
import time
import warnings

import torch
from torch._dynamo.utils import counters
from torch.profiler import record_function
from torch.utils.data import DataLoader

import graphtrace

torch.manual_seed(0)
results = {}


def part(function):
    graphtrace.mark(function.__name__)
    results[function.__name__] = function()


def new_optimizer():
    return torch.optim.SGD([torch.ones(2, requires_grad=True)], lr=0.5)


@part
def loop():
    optimizers = new_optimizer(), new_optimizer()
    for batch in DataLoader(range(4), batch_size=2):  # fetch
        for optimizer in optimizers:
            (optimizer.param_groups[0]["params"][0] * batch).sum().backward()
            optimizer.step()  # step
    return optimizer.param_groups[0]["params"][0].tolist()


@part
def loader_with_workers():
    return list(DataLoader(range(2), num_workers=1, collate_fn=record_function("in a worker")(sum)))


@part
def scaler():
    optimizer, scaler = new_optimizer(), torch.amp.GradScaler("cpu")
    for factor in (1, float("inf"), 1):
        optimizer.param_groups[0]["params"][0].grad = None
        scaler.scale(optimizer.param_groups[0]["params"][0].sum() * factor).backward()
        scaler.step(optimizer)
        scaler.update()
    return scaler.get_scale()


@record_function("recursive")
def recurse(depth):
    if depth:
        recurse(depth - 1)


@part
def spans():
    try:
        with record_function("outer"):
            recurse(1)
            raise KeyError("planted")
    except KeyError as error:
        return [error.args, error.__context__]


@part
def profiled():
    with torch.profiler.profile() as profile, record_function("seen by both"):
        torch.ones(1).sin()
    return sorted({event.name for event in profile.events()})


@part
def scripted():
    def labelled(x):
        with record_function("in TorchScript"):
            return x + 1

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # torch 2.16 has no TorchScript.
        return getattr(torch.jit, "script", lambda function: function)(labelled)(torch.ones(1)).item()


@part
def compiled():
    @record_function("decorated")
    def decorated(x):
        return x.cos()

    @torch.compile(backend="aot_eager")
    def forward(x):
        with record_function("inside"):
            x = decorated(x.sin())
            torch._dynamo.graph_break()
            return x.sum()

    weight = torch.ones(2, requires_grad=True)
    optimizer = torch.optim.Adam([weight])
    scaler = torch.amp.GradScaler("cpu")

    @torch.compile(backend="aot_eager")
    def whole_step(batches):
        scaler.scale(forward(weight * next(batches))).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()

    batches = iter(DataLoader(range(1, 4)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _ in range(3):
            whole_step(batches)
    return weight.tolist()


@part
def collector():
    garbage = [[] for _ in range(2_000_000)]
    gc.collect()
    return len(garbage), gc.isenabled()


class Reader:
    def wait_for_data(self, api_key):
        time.sleep(3.5)  # stall


@part
def stall():
    done = threading.Event()
    helper = threading.Thread(target=done.wait, name="helper")
    helper.start()
    Reader().wait_for_data("-".join(["a", "local", "value"]))
    done.set()


@part
def endless_names():
    for number in range(4100):
        with record_function(f"request {number}" if number < 2100 else f"user {chr(0x4E00 + number)}"):
            pass


breaks = sorted(counters["graph_break"].values())
print(json.dumps({"results": results, "frames": counters["frames"], "stats": counters["stats"], "breaks": breaks}))
graphtrace.mark("end")
raise ValueError("no such shard")  # raise
