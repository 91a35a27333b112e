"""Custom ops. With PLANT_FAULTS set, one crashes, one hangs, and Inductor computes relu wrongly."""

import os
import signal
import time

import torch
import torch._inductor.config

print("what an import prints must not reach the results")
FAULTY = "PLANT_FAULTS" in os.environ
if FAULTY:
    torch._inductor.config.cpp.inject_relu_bug_TESTING_ONLY = "accuracy"


@torch.library.custom_op("planted::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * 2


@torch.library.custom_op("planted::crashes", mutates_args=())
def crashes(x: torch.Tensor) -> torch.Tensor:
    if FAULTY:
        os.kill(os.getpid(), signal.SIGKILL)
    return x.clone()


@torch.library.custom_op("planted::hangs", mutates_args=())
def hangs(x: torch.Tensor) -> torch.Tensor:
    if FAULTY:
        time.sleep(3600)
    return x.clone()


for op in (twice, crashes, hangs):
    op.register_fake(lambda x: torch.empty_like(x))
