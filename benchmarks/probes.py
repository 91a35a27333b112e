"""What the probes cost. Times are CPU times, taken in turns with and without the hooks in one process.

python benchmarks/probes.py events   time added to a span and to a collective
python benchmarks/probes.py steps    time added to a step of DDP and of FSDP2, on two ranks
python benchmarks/probes.py disk     bytes for each event of a busy job and of a slow one, and memory
"""

import gc
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

ENVIRONMENT = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "TORCHINDUCTOR_COMPILE_THREADS": "1"}


@contextmanager
def without_hooks():
    import torch
    from torch._inductor.output_code import CompiledFxGraph

    span = torch.autograd.profiler.record_function
    patched = [(span, "__enter__"), (span, "__exit__"), (torch.distributed.Work, "wait"), (CompiledFxGraph, "__call__")]
    hooks, callbacks = [vars(owner)[name] for owner, name in patched], gc.callbacks[:]
    for (owner, name), hook in zip(patched, hooks, strict=True):
        original = hook.__wrapped__
        # pybind11's methods bind themselves only as they stand in the class.
        setattr(owner, name, (lambda *args, f=original: f(*args)) if name == "wait" else original)
    gc.callbacks.clear()
    for library in collectives_probe().libraries:
        library._destroy()
    try:
        yield
    finally:
        gc.callbacks[:] = callbacks
        for (owner, name), hook in zip(patched, hooks, strict=True):
            setattr(owner, name, hook)
        collectives_probe().register_kernels()


def collectives_probe():
    from graphtrace.record import marks

    return next(probe for probe in marks._record.__self__.lifecycle.probes if probe.name == "collectives")


def worker_seconds():
    [worker] = [thread for thread in threading.enumerate() if thread.name == "graphtrace"]
    return time.clock_gettime(time.pthread_getcpuclockid(worker.ident))


def added(work, turns, repeats):
    """The bare time of `work`, what the hooks add to it, and all that the worker did meanwhile."""
    times = {False: [], True: []}
    in_worker = worker_seconds()
    for turn in range(2 * turns):
        is_bare = turn % 4 in (0, 3)
        with without_hooks() if is_bare else nullcontext():
            work()
            started = time.process_time() - worker_seconds()
            for _ in range(repeats):
                work()
            times[is_bare].append((time.process_time() - worker_seconds() - started) / repeats)
    # The worker's clock ticks through the bare turns too, and its drains serve only the others.
    in_worker = (worker_seconds() - in_worker) / (turns * (repeats + 1))
    differences = [hooked - bare for hooked, bare in zip(times[False], times[True], strict=True)]
    return statistics.median(times[True]), statistics.median(differences), in_worker


def run(job, *arguments, ranks=1):
    launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={ranks}"]
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, **ENVIRONMENT, "TORCH_TRACE": folder}
        subprocess.run([sys.executable, *launcher, __file__, job, *arguments], env=environment, check=True)


@click.group(help=__doc__)
def main():
    pass


@main.command()
def events():
    run("events-job")


@main.command(hidden=True)
def events_job():
    import torch
    import torch._inductor.output_code

    torch.distributed.init_process_group("gloo")
    x = torch.ones(8)

    def span():
        with torch.profiler.record_function("span"):
            pass

    for name, work, repeats in (("collective", lambda: torch.distributed.all_reduce(x), 300), ("span", span, 3000)):
        work()
        bare, in_hooks, in_worker = (seconds * 1e6 for seconds in added(work, 60, repeats))
        print(f"{name:12}{bare:6.1f} µs bare  {in_hooks + in_worker:+6.1f} µs, {in_worker:.1f} of them in the worker")


@main.command()
def steps():
    for layout in ("ddp", "fsdp"):
        run("steps-job", layout, ranks=2)


@main.command(hidden=True)
@click.argument("layout")
def steps_job(layout):
    import torch
    from torch import nn
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    class Block(nn.Sequential):
        def forward(self, x):
            return x + super().forward(x)

    torch.distributed.init_process_group("gloo")
    model = nn.Sequential(*(Block(nn.Linear(256, 1024), nn.ReLU(), nn.Linear(1024, 256)) for _ in range(4)))
    for block in model:
        block.compile()
    if layout == "ddp":
        model = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=2)
    else:
        mesh = init_device_mesh("cpu", (2,))
        for part in [*model, model]:
            fully_shard(part, mesh=mesh)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    batches = iter(torch.utils.data.DataLoader(torch.randn(1, 64, 256).expand(10_000, -1, -1), batch_size=3))

    def step():
        model(next(batches)).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()

    for _ in range(130):  # past the compiles and the single records
        step()
    bare, in_hooks, in_worker = (seconds * 1e3 for seconds in added(step, 100, 2))
    more = in_hooks + in_worker
    if torch.distributed.get_rank() == 0:
        print(f"{layout:6}{bare:5.1f} ms bare  {more / bare:+.1%}  {more:+5.2f} ms, {in_worker:.2f} in the worker")


@main.command()
def disk():
    run("disk-job")


@main.command(hidden=True)
def disk_job():
    import torch

    torch.distributed.init_process_group("gloo")
    weight = torch.ones(8, requires_grad=True)
    function, optimizer = torch.compile(lambda x: x + 1), torch.optim.SGD([weight])
    batches = iter(torch.utils.data.DataLoader(range(10**7)))

    def five_events(pause):
        for event in (batches.__next__, lambda: function(weight), torch.distributed.barrier, optimizer.step):
            event()
            pause()
        optimizer.zero_grad()
        pause()

    def written(steps, pause):
        time.sleep(3)
        [log] = Path(os.environ["TORCH_TRACE"]).glob("*.log")
        size, started = log.stat().st_size, time.monotonic()
        for _ in range(steps):
            five_events(pause)
        seconds = time.monotonic() - started
        time.sleep(1.3)
        return log.stat().st_size - size, seconds

    def memory():
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())]))

    written(20_000, int)
    before = memory()
    size, _ = written(100_000, int)
    print(f"busy    {size / 500_000:.1f} bytes an event; memory {memory() - before:+,} KiB in 500,000 events")
    size, seconds = written(600, lambda: time.sleep(random.uniform(0.009, 0.0105)))
    print(f"slow    {size / seconds:,.0f} bytes a second at {3000 / seconds:.0f} events a second")


if __name__ == "__main__":
    main()
