"""Two gloo ranks that stall with collectives outstanding, and then capture CUDA graphs.

There is no GPU, so the two methods that capture are replaced by fakes before the recorder starts.
"""

import contextlib
import os
import signal
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import torch
import torch.distributed as dist
from torch.cuda import CUDAGraph

import graphtrace

calls = []
assert {"capture_begin", "capture_end"} <= vars(CUDAGraph).keys()
CUDAGraph.capture_begin = lambda _, capture_error_mode="global": calls.append(["begin", capture_error_mode])
CUDAGraph.capture_end = lambda graph: calls.append("end") or 1 / graph.works
graphtrace.install()

rank = 0 if (child := os.fork()) else 1
dist.init_process_group("gloo", init_method=f"file://{Path.cwd() / 'store'}", rank=rank, world_size=2)
x = torch.ones(2)


def stall_until_status(count):
    deadline = time.monotonic() + 120
    while sum(log.read_text().count("graphtrace_status") for log in Path("trace").glob("*rank_0*.log")) < count:
        if time.monotonic() > deadline:
            os.kill(child, signal.SIGKILL)
            raise TimeoutError("no status was written")
        time.sleep(0.1)


only_1, gone, unused, pair = dist.new_group([1]), dist.new_group(), dist.new_group(), dist.new_group()
dist.all_reduce(x, group=gone)
dist.destroy_process_group(gone)
for group in (None, None, None, pair, pair):
    dist.all_reduce(x, group=group)
graphtrace.mark(f"pair is {pair.group_name}")
if rank == 1:
    while not Path("go").exists():
        time.sleep(0.1)
works = [dist.all_reduce(x.clone(), async_op=True) for _ in range(2)]
if rank == 0:
    written = sum(log.read_text().count("graphtrace_status") for log in Path("trace").glob("*rank_0*.log"))
    stall_until_status(written + 1)
    Path("go").touch()
    stall_until_status(written + 2)
for work in works:
    work.wait()
dist.barrier()
if rank == 1:
    sys.exit()
os.waitpid(child, 0)


@contextlib.contextmanager
def capture(works=True):
    graph = SimpleNamespace(works=works)
    CUDAGraph.capture_begin(graph, capture_error_mode="relaxed")  # capture
    yield
    CUDAGraph.capture_end(graph)


graphtrace.mark("captures")
with capture(), torch.profiler.record_function("captured"):
    pass
with contextlib.suppress(ZeroDivisionError), capture(works=False):
    pass
graphtrace.mark("by Inductor")
names = {"__name__": "torch._inductor.cudagraph_trees", "of": CUDAGraph, "graph": SimpleNamespace(works=True)}
exec("of.capture_begin(graph); of.capture_end(graph)", names)
print(calls)
