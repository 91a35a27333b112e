"""Six steps. torch.profiler sees steps 2 and 3, and then step 5 with shapes, and writes into the trace folder."""

import os

import torch
import torch.distributed as dist
from torch.profiler import profile


def block(x, weight, bias):
    hidden = torch.addmm(bias, x, weight)
    hidden = hidden.sin()
    return hidden @ weight


def project(x):
    return (x @ x.T).tanh()


def step():
    compiled_block(x, weight, bias).sum().backward()
    compiled_project(weight).sum().backward()
    optimizer.step()
    optimizer.zero_grad()


if "RANK" in os.environ:
    dist.init_process_group("gloo")
x, weight, bias = torch.randn(256, 128), torch.randn(128, 128, requires_grad=True), torch.randn(128, requires_grad=True)
optimizer = torch.optim.SGD([weight, bias], lr=1e-6)
compiled_block = torch.compile(block, options={"cpp.enable_kernel_profile": True})
compiled_project = torch.compile(project, backend="aot_eager")
folder = os.path.join(os.environ["TORCH_TRACE"], "profiles")
os.makedirs(folder, exist_ok=True)
name = os.environ.get("RANK", "0")

step()
step()
with profile() as first:
    step()
    step()
first.export_chrome_trace(f"{folder}/first_{name}.json")
step()
with profile(record_shapes=True) as second:
    step()
second.export_chrome_trace(f"{folder}/second_{name}.json.gz")
if dist.is_initialized():
    dist.destroy_process_group()
