"""A DDP job of STEPS steps, five events each. Rank 1 skips `clip` once, three quarters through.

With HANG=1 it skips nothing, and stands still for good in its last step.
"""

import os
import time

import torch
import torch.distributed as dist

STEPS = int(os.environ["STEPS"])
dist.init_process_group("gloo")
HANG = "HANG" in os.environ
skipped_step = STEPS * 3 // 4 if dist.get_rank() == 1 and not HANG else None
layer = torch.nn.Linear(16, 16)
model = torch.nn.parallel.DistributedDataParallel(torch.compile(layer))
optimizer = torch.optim.SGD(layer.parameters(), lr=1e-4)


@torch.compile
def clip(grad):
    grad.clamp_(-1, 1)


for step, batch in enumerate(torch.utils.data.DataLoader(torch.randn(STEPS, 16), batch_size=1)):
    if HANG and step == STEPS - 1:
        print("last step", flush=True)
        time.sleep(3600 * dist.get_rank())
    model(batch).sum().backward()
    if step != skipped_step:
        clip(layer.weight.grad)
    optimizer.step()
dist.destroy_process_group()
