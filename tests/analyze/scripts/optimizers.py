"""Small jobs of six steps, each with another way to step. Each runs in a fork, so that torch is imported only once."""

import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.optim import LBFGS, SGD, Adam, AdamW
from torch.utils.data import DataLoader, IterableDataset

from tests.record.scripts.forks import run_in_fork, warm_up

STEPS = 6
JOBS = {}
model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 1))


def job(function):
    JOBS[function.__name__] = function
    return function


def batches(count=STEPS):
    return DataLoader(torch.randn(2 * count, 4), batch_size=2)


@torch.compile(backend="eager")
def loss_of(x):
    return model(x).square().mean()


@torch.no_grad()
def evaluate(loader):
    for x in loader:
        loss_of(x)


def train(*steps, count=STEPS):
    for x in batches(count):
        loss_of(x).backward()
        for step in steps:
            step()


@job
def accumulation_and_evaluation():
    optimizer = SGD(model.parameters())
    for number, x in enumerate(batches(3 * STEPS), 1):
        loss_of(x).backward()
        if number % 3 == 0:
            optimizer.step()
        if number % 9 == 0:
            evaluate(batches(20))


@job
def two_together():
    train(SGD(model[0].parameters()).step, AdamW(model[1].parameters()).step)


@job
def wrapped():
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    train(ZeroRedundancyOptimizer(model.parameters(), SGD, lr=0.01).step)
    dist.destroy_process_group()


@job
def in_backward_hooks():
    many = nn.ParameterList(torch.ones(1) for _ in range(120))
    optimizers = {parameter: SGD([parameter]) for parameter in many}
    for parameter in many:
        parameter.register_post_accumulate_grad_hook(lambda parameter: optimizers[parameter].step())
    for _ in range(STEPS):
        sum(many).backward()


@job
def replaced():
    first, second = Adam(model.parameters()), SGD(model.parameters())
    train(first.step, count=4)
    train(second.step, count=2)


@job
def closure():
    optimizer = LBFGS(model.parameters(), max_iter=4)
    x = torch.randn(2, 4)

    def loss_with_gradients():
        optimizer.zero_grad()
        loss = loss_of(x)
        loss.backward()
        return loss

    for _ in range(STEPS):
        optimizer.step(loss_with_gradients)


@job
def skipped_by_the_scaler():
    optimizer, scaler = SGD(model.parameters()), torch.amp.GradScaler("cpu", init_scale=2)
    for step, x in enumerate(batches()):
        optimizer.zero_grad()
        scaler.scale(loss_of(x) * (torch.inf if step in (0, 3) else 1)).backward()
        scaler.step(optimizer)
        scaler.update()


@job
def compiled():
    train(torch.compile(AdamW(model.parameters()).step, backend="eager"))


@job
def compiled_until_the_limit():
    optimizer = SGD(model.parameters())

    def change_the_rate():
        optimizer.param_groups[0]["lr"] /= 2

    with torch._dynamo.config.patch(recompile_limit=2, specialize_float=True):
        train(torch.compile(optimizer.step, backend="eager"), change_the_rate)


@job
def no_graph():
    optimizer = SGD(model.parameters())
    for _ in range(STEPS):
        model(torch.randn(2, 4)).sum().backward()
        optimizer.step()


@job
def inference_after_a_warm_up():
    SGD(model.parameters()).step()
    evaluate(batches())


@job
def inference_read_ahead():
    def ahead(loader):
        rest = iter(loader)
        current = next(rest)
        for following in rest:
            yield current
            current = following
        yield current

    evaluate(ahead(batches()))


@job
def inference_with_nested_loaders():
    class Rows(IterableDataset):
        def __iter__(self):
            return iter(DataLoader(torch.randn(3 * STEPS, 4)))

    evaluate(DataLoader(Rows(), batch_size=3))


warm_up(lambda: torch.compile(lambda x: x + 1, backend="eager")(torch.ones(1)))
for name in sys.argv[1:] or JOBS:
    run_in_fork(name, JOBS[name])
